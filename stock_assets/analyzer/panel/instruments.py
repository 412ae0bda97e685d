"""The kinds of security that formulas can run over, and where their bars and adjustments come from."""

from dataclasses import dataclass

from stock_assets.datasets.reference_prices import UNADJUSTED_BASES
from stock_assets.text.messages import Message


@dataclass(frozen=True)
class Instrument:
    plural: str
    bars: str
    # This query gives each bar's `step`, `follows_gap` and `is_unadjusted`, from the rows of its own day.
    steps: str
    # The query reads these tables.
    steps_from: tuple[str, ...] = ()
    # The steps follow from these stored tables.
    adjusted_by: tuple[str, ...] = ()
    # A backtest also reads these.
    traded_by: tuple[str, ...] = ()
    # A market of several kinds of security is made of these.
    kinds: tuple["Instrument", ...] = ()

    @property
    def parts(self) -> tuple["Instrument", ...]:
        return self.kinds or (self,)

    @property
    def tables(self) -> tuple[str, ...]:
        """Returns the tables of its bars and of their steps."""
        return tuple(table for part in self.parts for table in (part.bars, *part.steps_from))


def _never_adjusted(bars: str) -> str:
    return f"SELECT symbol, trade_date, 1::DOUBLE AS step, false AS follows_gap, false AS is_unadjusted FROM {bars}"


STOCKS = Instrument(
    Message("stocks"),
    "kline",
    f"""SELECT symbol, trade_date, step, previous_day IS NULL AS follows_gap,
    basis IN {UNADJUSTED_BASES} AS is_unadjusted FROM reference_prices""",
    ("reference_prices",),
    ("reference_prices",),
    ("price_limits", "corporate_actions"),
)
FUNDS = Instrument(
    Message("funds"),
    "fund_kline",
    _never_adjusted("fund_kline"),
    adjusted_by=("fund_actions", "published_fund_factors"),
)
# A fund's step follows from its earlier bars too, so these are laid over the bars once the blocks are joined.
FUND_STEPS = """SELECT symbol, trade_date,
    coalesce(round(adj_factor / lag(adj_factor) OVER (PARTITION BY symbol ORDER BY trade_date), 12), 1) AS step,
    basis IN ('previous_close', 'inferred') AS is_unadjusted
    FROM fund_adj_factor QUALIFY step != 1 OR is_unadjusted"""
BONDS = Instrument(
    Message("bonds"), "bond_kline", _never_adjusted("bond_kline"), traded_by=("bond_calls", "bond_terms")
)
_TRADED = (STOCKS, FUNDS, BONDS)
_BAR = "symbol, trade_date, open, high, low, close, pre_close, volume, amount"
INSTRUMENTS = {
    "stock": STOCKS,
    "fund": FUNDS,
    "bond": BONDS,
    "index": Instrument(Message("indices"), "index_kline", _never_adjusted("index_kline")),
    "mixed": Instrument(
        Message("securities"),
        f"({' UNION ALL '.join(f'SELECT {_BAR} FROM {kind.bars}' for kind in _TRADED)})",
        " UNION ALL ".join(f"({kind.steps})" for kind in _TRADED),
        kinds=_TRADED,
    ),
}
