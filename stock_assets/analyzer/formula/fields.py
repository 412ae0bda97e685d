"""The stored values that a formula can name."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

from stock_assets.analyzer.formula.graph import Graph
from stock_assets.analyzer.formula.terms import FACTOR, STARTS_LATE, Term
from stock_assets.datasets import dataset_named, l2_sign, limit_details, margin
from stock_assets.datasets.finance import FIGURES, FLOWS, FURTHER
from stock_assets.datasets.flows import FLOW_COLUMNS
from stock_assets.datasets.published_valuation import RATIOS
from stock_assets.extensions.registry import Extensions, active_extensions

Origin = Literal[
    "bars",
    "steps",
    "returns",
    "limits",
    "flows",
    "reports",
    "shares",
    "dividends",
    "industry",
    "members",
    "weights",
    "column",
    "listing",
    "index",
    "board",
    "choice",
    "extension",
    "signal",
    "dates",
    "codes",
    "names",
    "longhubang",
    "given",
    "next_limits",
    "conversion",
    "calls",
    "bond_terms",
    "position",
]
OverPeriod = Literal["last", "first", "highest", "lowest", "sum", "compounded"]


@dataclass(frozen=True)
class Field:
    origin: Origin
    description: str
    # The power is 1 for a price or a figure per share, and -1 for a number of shares.
    power: int = 0
    is_condition: bool = False
    # A field of the origin `column`, `extension` or `signal` reads this table and column.
    table: str = ""
    column: str = ""
    # On any one day, it has the same value for all stocks.
    is_market_wide: bool = False
    # It came after the first release, so a user's own factor of the same name goes before it.
    gives_way: bool = False
    # A week or a month has this of its days' values.
    over_period: OverPeriod = "last"
    # The table `factors` does not follow changes to what it reads, so no stored factor may use it.
    is_for_studies: bool = False
    # Only some stocks can have it, so a null is no sign that data is lacking.
    is_sparse: bool = False
    # Other kinds of security can meet the condition too, and no table says when they do.
    is_unknown_for_others: bool = False

    @property
    def is_false_for_others(self) -> bool:
        """Tells whether it is a condition that no other kind of security can meet, as no fund is ST."""
        return self.is_condition and self.only_of is not None and not self.is_unknown_for_others

    @property
    def only_of(self) -> str | None:
        """Returns `stocks` or `bonds` if no other kind of security has the field."""
        return None if self.origin in _OF_ANY_SECURITY else "bonds" if self.origin in _OF_BONDS else "stocks"

    @property
    def tables(self) -> tuple[str, ...]:
        return (self.table,) if self.table else _TABLES[self.origin]


# These come from the bars of whichever kind of security a study runs over.
OF_OWN_BARS = ("bars", "steps", "returns")
_OF_ANY_SECURITY = (*OF_OWN_BARS, "index", "board", "dates", "codes", "extension", "signal", "given", "position")
_OF_BONDS = ("conversion", "calls", "bond_terms")
# The fields of each origin are read from these tables.
_TABLES: dict[Origin, tuple[str, ...]] = {
    "bars": ("kline",),
    "steps": ("reference_prices",),
    "returns": ("kline", "reference_prices"),
    "listing": ("stock_list", "name_changes"),
    "board": (),
    "limits": ("price_limits",),
    "flows": ("zjlrqs",),
    "reports": ("finance",),
    "shares": ("published_valuation", "share_changes", "finance", "realtime"),
    "dividends": ("published_valuation", "corporate_actions", "stock_list"),
    "industry": ("industry_changes", "industry_names", "stock_history"),
    "members": ("index_changes", "index_lists", "index_weights"),
    "weights": ("index_weights",),
    "index": ("index_kline",),
    "choice": ("model_choice",),
    "dates": (),
    "codes": (),
    "names": ("name_changes", "stock_history", "st_list"),
    "longhubang": ("longhubang",),
    "given": (),
    "next_limits": ("price_limits",),
    "conversion": ("conversion_prices", "bond_terms", "kline"),
    "calls": ("bond_calls",),
    "bond_terms": ("bond_terms", "kline"),
    "position": (),
}
BOARD_FIELDS = {
    "IS_MAIN_BOARD": ("sh_main", "sz_main"),
    "IS_CHINEXT": ("chinext",),
    "IS_STAR": ("star",),
    "IS_BEIJING": ("beijing",),
}
PER_SHARE = ("eps", "book_value_per_share", "cash_flow_per_share")
SHARE_COUNTS = ("total_shares", "float_shares")
INDUSTRIES = ("INDUSTRY", "INDUSTRY_2", "INDUSTRY_3")
# A study that is handed a frame knows its values by this name.
GIVEN = "GIVEN_SIGNAL"
_OF_A_BAR: dict[str, OverPeriod] = {
    "OPEN": "first",
    "HIGH": "highest",
    "LOW": "lowest",
    "CLOSE": "last",
    "VOLUME": "sum",
    "AMOUNT": "sum",
    "RETURNS": "compounded",
}
_INDEX_BAR = {
    f"INDEX_{name}": Field("index", f"The index's {name.lower()}", is_market_wide=True, over_period=over)
    for name, over in _OF_A_BAR.items()
}
OF_AN_INDEX = {
    **_INDEX_BAR,
    "IN_INDEX": Field("members", "It is in the index. Null on days of which that is not known", is_condition=True),
    "INDEX_WEIGHT": Field("weights", "Its last published weight, in percent. It is 0 for a stock that had none"),
}
_OF_NAME = Field("names", "", is_condition=True, is_for_studies=True, is_unknown_for_others=True)
OF_A_TEXT = OF_AN_INDEX | {
    "CODELIKE": Field("codes", "Its code starts with these digits", is_condition=True),
    "NAMELIKE": replace(_OF_NAME, description="Its name that day starts with this. Null if the name is not known"),
    "NAMEINCLUDE": replace(_OF_NAME, description="Its name that day has this in it"),
}
_ON_LIST = Field("longhubang", "", is_for_studies=True, over_period="sum")
_IN_INDUSTRY = Field("industry", "It is in the industry of this name", is_condition=True)


def _column(table: str, column: str, remark: str = "") -> Field:
    return Field("column", f"`{table}.{column}`{remark}", table=table, column=column, gives_way=True)


FIELDS = {
    **{name: Field("bars", f"The bar's {name.lower()}, in CNY", 1) for name in ("OPEN", "HIGH", "LOW", "CLOSE")},
    "VOLUME": Field("bars", "In shares, not lots", -1),
    "AMOUNT": Field("bars", "In CNY"),
    "RETURNS": Field("returns", "The close over the day's reference price, less 1. It is `return_pct` as a fraction"),
    FACTOR: Field("steps", "The adjustment factor"),
    "BARS": Field("steps", "The stock's stored bars so far, counting from the end of any long hole"),
    "BARS_SINCE_GAP": Field("steps", "Bars since the store may last have lacked one of the stock's. Null if never"),
    STARTS_LATE: Field("steps", "The stock's stored bars start after its listing, or may", is_condition=True),
    "LIST_DAYS": Field("listing", "Calendar days since its listing, with 0 on the first. Null if that is not known"),
    "IS_DELISTING": Field("listing", "It is in its delisting period. Null if that is not known", is_condition=True),
    "UP_LIMIT": Field("limits", "The upper limit. Null if there is none or it is unknown", 1),
    "DOWN_LIMIT": Field("limits", "The lower limit", 1),
    "LIMIT_UP": Field("limits", "It closed at the upper limit", is_condition=True),
    "LIMIT_DOWN": Field("limits", "It closed at the lower limit", is_condition=True),
    "LIMITS_KNOWN": Field("limits", "Its limits are known, or it is known to have none", is_condition=True),
    "IS_ST": Field("limits", "It is ST or *ST. Null if that is not known", is_condition=True),
    **{
        name: Field("board", f"Its board is {' or '.join(boards)}", is_condition=True)
        for name, boards in BOARD_FIELDS.items()
    },
    "INDUSTRY": Field("industry", "Shenwan's first level, or else a list's industry. It is no number"),
    **{f"INDUSTRY_{n}": Field("industry", f"Shenwan's level {n}", gives_way=True) for n in (2, 3)},
    **{c.name.upper(): _column("published_valuation", c.name) for c in RATIOS},
    "DIVIDEND_YIELD_PCT": Field("dividends", "`valuation.dividend_yield_pct`", gives_way=True),
    "PUBLISHED_TURNOVER_PCT": _column("published_valuation", "turnover_pct"),
    **{c.name.upper(): _column("margin", c.name, " of the trading day before") for c in margin.FIGURES},
    **{f"LIMIT_{c.name.upper()}": _column("limit_details", c.name) for c in limit_details.FIGURES},
    "MODEL_CHOICE": Field("choice", "The factor that `model_choice` has for the day, with its sign"),
    **{
        name: replace(field, description=f"{field.description}, for the setting `benchmark`")
        for name, field in _INDEX_BAR.items()
    },
    **{f"FLOW_{c.name.upper()}": Field("flows", f"`zjlrqs.{c.name}`") for c in FLOW_COLUMNS},
    **{c.name.upper(): Field("reports", f"`finance_pit.{c.name}`", int(c.name in PER_SHARE)) for c in FIGURES},
    **{
        f"{c.name}_{period}".upper(): Field("reports", f"`finance_pit.{c.name}_{period}`")
        for c in FLOWS
        for period in ("q", "ttm")
    },
    "REPORT_QUARTER": Field("reports", "The quarter of the newest report, 1 to 4"),
    **{
        name.upper(): Field("shares", "From `valuation`, or else the closing quotes or the report", -1)
        for name in SHARE_COUNTS
    },
}
_LATER_FIELDS = {
    "ON_LONGHUBANG": replace(
        _ON_LIST,
        description="It is on the day's dragon-tiger list, which comes out in the evening",
        is_condition=True,
        over_period="highest",
    ),
    **{
        f"LONGHUBANG_{side.upper()}": replace(
            _ON_LIST, description=f"`longhubang.{side}_amount`. It is 0 off the list, and null if it spans several days"
        )
        for side in ("buy", "sell", "net")
    },
    **{
        f"L2_{c.name.upper()}": replace(_column("l2_sign", c.name), is_for_studies=True)
        for c in l2_sign.DATASET.columns
        if c.type == "DOUBLE"
    },
    "YEAR": Field("dates", "The bar's year"),
    "MONTH": Field("dates", "Its month, from 1"),
    "DAY": Field("dates", "Its day of the month"),
    "WEEKDAY": Field("dates", "Its day of the week, with 1 for Monday"),
    "DAY_NUMBER": Field("dates", "Calendar days since 1970-01-01"),
    "IS_SHANGHAI": Field("codes", "It trades in Shanghai", is_condition=True),
    "IS_SHENZHEN": Field("codes", "It trades in Shenzhen", is_condition=True),
    "LOT": Field("codes", "The shares in a lot (手): 100, or 10 for a bond"),
    GIVEN: Field("given", "The values of a frame that is given in place of a formula", is_for_studies=True),
}
_OF_TRADING = {
    "NEXT_UP_LIMIT": Field("next_limits", "The next day's upper limit, if its ST status stays as it is", 1),
    "NEXT_DOWN_LIMIT": Field("next_limits", "The next day's lower limit", 1),
    "CONVERSION_PRICE": Field("conversion", "A bond's conversion price on the day"),
    "FIRST_CONVERSION_PRICE": Field("bond_terms", "Its conversion price at issue, which later ones are mostly below"),
    "STOCK_CLOSE": Field("bond_terms", "The close of the stock that it converts into, as traded"),
    "YEARS_TO_MATURITY": Field("bond_terms", "Years until it is to be repaid"),
    "IS_CALLED": Field("calls", "Its redemption has been announced. Null if no calls are stored", is_condition=True),
    "ENTRY_PRICE": Field("position", "In a backtest's `exit`: the mean price paid, adjusted for later ex-dates", 1),
    "HIGH_SINCE_ENTRY": Field("position", "In `exit`: the highest price since the purchase", 1),
    "DAYS_HELD": Field("position", "In `exit`: trading days held, with 1 at the close of the day of purchase"),
}
_LATER_FIELDS |= {name: replace(field, is_for_studies=True) for name, field in _OF_TRADING.items()}
_LATER_FIELDS |= {
    "CONVERSION_VALUE": Field("conversion", "What the shares for 100 of face value are worth", is_for_studies=True),
    "PREMIUM_PCT": Field("conversion", "How far its close is above that, in percent", is_for_studies=True),
}
FIELDS |= _LATER_FIELDS
_ADDING_UP = (
    "PUBLISHED_TURNOVER_PCT",
    "L2_MAIN_NET",
    *(f"FLOW_{c.name.upper()}" for c in FLOW_COLUMNS if c.unit == "CNY"),
)
FIELDS |= {name: replace(FIELDS[name], over_period=over) for name, over in _OF_A_BAR.items()}
FIELDS |= {name: replace(FIELDS[name], over_period="sum") for name in _ADDING_UP}
_SPARSE = (
    *("BARS_SINCE_GAP", "MODEL_CHOICE", GIVEN),
    *(name for name, field in FIELDS.items() if field.table in ("margin", "limit_details", "l2_sign")),
)
FIELDS |= {name: replace(FIELDS[name], is_sparse=True) for name in _SPARSE}
_AT_LIMIT = ("LIMIT_UP", "LIMIT_DOWN", "LIMITS_KNOWN")
FIELDS |= {name: replace(FIELDS[name], is_unknown_for_others=True) for name in _AT_LIMIT}
_LATER = (
    *_LATER_FIELDS,
    *(_INDEX_BAR.keys() - {"INDEX_CLOSE", "INDEX_RETURNS"}),
    "LIST_DAYS",
    "IS_DELISTING",
    STARTS_LATE,
    *(f"{c.name}{end}".upper() for c in FURTHER for end in ("", "_q", "_ttm")),
)
FIELDS |= {name: replace(FIELDS[name], gives_way=True) for name in _LATER if name in FIELDS}
# These are other spellings of the fields, and values that are computed from them.
SHORTHANDS = {
    "O": "OPEN",
    "H": "HIGH",
    "L": "LOW",
    "C": "CLOSE",
    "V": "VOLUME",
    "VOL": "VOLUME",
    "CAPITAL": "FLOAT_SHARES",
    "AMO": "AMOUNT",
    "INDEXC": "INDEX_CLOSE",
    "VWAP": "AMOUNT / VOLUME",
    "MARKET_VALUE": "RAW(CLOSE) * RAW(TOTAL_SHARES)",
    "FLOAT_VALUE": "RAW(CLOSE) * RAW(FLOAT_SHARES)",
    "TURNOVER_PCT": "FILL(PUBLISHED_TURNOVER_PCT, 100 * RAW(VOLUME) / RAW(FLOAT_SHARES))",
}


def with_text(name: str, text: str) -> str:
    """Returns the name of the field that a function or a comparison with a text stands for."""
    return f"{name}('{text}')" if name in OF_A_TEXT else f"{name} = '{text}'"


def text_of(name: str) -> tuple[str, str | None]:
    """Splits a field's name into its plain name and its text, if it has one."""
    plain, quote, rest = name.partition("'")
    return plain.rstrip("(= "), rest.rpartition("'")[0] if quote else None


def field_named(name: str) -> Field:
    plain, text = text_of(name)
    if text is not None:
        return OF_A_TEXT.get(plain, _IN_INDUSTRY)
    return all_fields()[SHORTHANDS.get(name, name)]


def field_term(graph: Graph, name: str) -> Term:
    field = field_named(name)
    return Term(graph, graph.field(name, field.is_market_wide), is_condition=field.is_condition).at_power(field.power)


def all_fields() -> dict[str, Field]:
    """Returns the built-in fields, and those of the extensions that are in force."""
    return _with_extensions(active_extensions())


@lru_cache(maxsize=1)
def _with_extensions(extensions: Extensions) -> dict[str, Field]:
    fields = dict(FIELDS)
    for own in (field for extension in extensions for field in extension.declared.fields):
        table = dataset_named(own.table)
        is_condition = {column.name: column.type for column in table.columns}[own.column] == "BOOLEAN"
        fields[own.name.upper()] = Field(
            "extension",
            own.description,
            int(own.is_price),
            is_condition,
            own.table,
            own.column,
            "symbol" not in table.key,
            is_for_studies=True,
            is_sparse=True,
        )
    for name in (name for extension in extensions for name in extension.signals):
        fields[name.upper()] = Field(
            "signal", "Your signal", table=name, column="value", is_for_studies=True, is_sparse=True
        )
    return fields
