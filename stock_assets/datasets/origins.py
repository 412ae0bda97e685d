"""Where the fields of formulas come from. What an origin reads is declared only here.

Lineage, staleness, cautions and the cache all follow from these declarations. `analyzer/panel/loaders.py` has a loader
for each.
"""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Origin:
    name: str
    # A field of an extension or a signal names its own table.
    tables: tuple[str, ...] = ()
    # With None, every kind of security has its fields.
    only_of: Literal["stocks", "bonds"] | None = "stocks"
    # It reads the bars of whichever kind of security a study runs over, and `tables` are those of stocks.
    is_of_own_bars: bool = False
    # Its fields are slow to work out, and a bar's value can follow from rows of other days. So they are cached for the
    # whole market, until any table changes.
    is_cached_whole: bool = False
    # Its fields have the same values on recent bars, whatever earlier ones are loaded.
    is_same_on_recent_bars: bool = True
    # One stock's row can change the other stocks' values, as by moving the last day on which an index is known.
    is_shared: bool = False
    # The user has computed its values, so they may have seen the future.
    may_leak: bool = False
    # It comes out after the close, too late for a trade at that close.
    is_published_late: bool = False
    # A day's values are not known during its session, and minute bars cannot stand in for them.
    needs_the_close: bool = False
    # The table `factors` does not follow changes to what it reads, so no stored factor may use it.
    is_for_studies: bool = False


def _of_bars(name: str, *tables: str) -> Origin:
    return Origin(name, tables, only_of=None, is_of_own_bars=True)


def _computed(name: str) -> Origin:
    """Declares an origin that reads no table."""
    return Origin(name, only_of=None)


def _of_bonds(name: str, *tables: str, needs_the_close: bool = False) -> Origin:
    return Origin(
        name,
        tables,
        only_of="bonds",
        needs_the_close=needs_the_close,
        is_same_on_recent_bars=False,
        is_for_studies=True,
    )


BARS = _of_bars("bars", "kline")
RETURNS = _of_bars("returns", "kline", "reference_prices")
STEPS = Origin("steps", ("reference_prices",), only_of=None, is_of_own_bars=True, is_same_on_recent_bars=False)
LIMITS = Origin("limits", ("price_limits",))
NEXT_LIMITS = Origin(
    "next limits",
    ("price_limits",),
    is_same_on_recent_bars=False,
    is_for_studies=True,
    needs_the_close=True,
)
LISTING = Origin("listing", ("stock_list", "name_changes"), is_shared=True)
NAMES = Origin("names", ("name_changes", "stock_history", "st_list"), is_for_studies=True)
FLOWS = Origin("flows", ("zjlrqs",), needs_the_close=True)
LONGHUBANG = Origin("longhubang", ("longhubang",), is_published_late=True, is_for_studies=True, needs_the_close=True)
REPORTS = Origin("reports", ("finance",))
SHARES = Origin(
    "shares",
    ("published_valuation", "share_changes", "finance", "realtime"),
    is_cached_whole=True,
)
DIVIDENDS = Origin(
    "dividends",
    ("published_valuation", "corporate_actions", "stock_list"),
    is_cached_whole=True,
    is_same_on_recent_bars=False,
    is_shared=True,
    needs_the_close=True,
)
INDUSTRY = Origin("industry", ("industry_changes", "industry_names", "stock_history"), is_shared=True)
MEMBERS = Origin("members", ("index_changes", "index_lists", "index_weights"), is_shared=True, is_cached_whole=True)
WEIGHTS = Origin("weights", ("index_weights",), is_shared=True, is_cached_whole=True)
INDEX = Origin("index", ("index_kline",), only_of=None, is_same_on_recent_bars=False, needs_the_close=True)
CHOICE = Origin("choice", ("model_choice",), is_same_on_recent_bars=False, needs_the_close=True)
PUBLISHED_VALUATION = Origin("published valuation", ("published_valuation",), needs_the_close=True)
MARGIN = Origin("margin", ("margin",), is_cached_whole=True)
LIMIT_DETAILS = Origin("limit details", ("limit_details",), needs_the_close=True)
L2_SIGNS = Origin("Level-2 signs", ("l2_sign",), is_for_studies=True, needs_the_close=True)
EXTENSION = Origin("extension", only_of=None, is_same_on_recent_bars=False, is_for_studies=True, needs_the_close=True)
SIGNAL = Origin(
    "signal", only_of=None, is_same_on_recent_bars=False, may_leak=True, is_for_studies=True, needs_the_close=True
)
FRAME = Origin(
    "frame",
    only_of=None,
    is_same_on_recent_bars=False,
    may_leak=True,
    is_for_studies=True,
    needs_the_close=True,
)
POSITION = Origin("position", only_of=None, is_same_on_recent_bars=False, is_for_studies=True, needs_the_close=True)
BOARD = _computed("board")
DATES = _computed("dates")
CODES = _computed("codes")
CONVERSION = _of_bonds("conversion", "conversion_prices", "bond_terms", "kline", needs_the_close=True)
CALLS = _of_bonds("calls", "bond_calls")
BOND_TERMS = _of_bonds("bond terms", "bond_terms", "kline", needs_the_close=True)

ALL = tuple(origin for origin in tuple(globals().values()) if isinstance(origin, Origin))


def tables_of_stored_factors() -> tuple[str, ...]:
    """Returns the tables that a stored factor's formula can read. `model_choice` is itself made from the factors."""
    readable = [origin for origin in ALL if not origin.is_for_studies and origin is not CHOICE]
    return tuple(dict.fromkeys(table for origin in readable for table in origin.tables))
