"""The stored values that a formula can name."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Literal

from stock_assets.analyzer.formula.graph import Graph
from stock_assets.analyzer.formula.terms import FACTOR, STARTS_LATE, Term
from stock_assets.datasets import dataset_named, l2_sign, limit_details, margin, origins
from stock_assets.datasets.finance import FIGURES, FLOWS
from stock_assets.datasets.flows import FLOW_COLUMNS
from stock_assets.datasets.origins import Origin
from stock_assets.datasets.published_valuation import RATIOS
from stock_assets.extensions.registry import Extensions, active_extensions

OverPeriod = Literal["last", "first", "highest", "lowest", "sum", "compounded"]


@dataclass(frozen=True)
class Field:
    origin: Origin
    description: str
    # The power is 1 for a price or a figure per share, and -1 for a number of shares.
    power: int = 0
    is_condition: bool = False
    # A field that is one column of a table has their names.
    table: str = ""
    column: str = ""
    # On any one day, it has the same value for all stocks.
    is_market_wide: bool = False
    # A week or a month has this of its days' values.
    over_period: OverPeriod = "last"
    # Only some stocks can have it, so a null is no sign that data is lacking.
    is_sparse: bool = False
    # Other kinds of security can meet the condition too, and no table says when they do.
    is_unknown_for_others: bool = False

    @property
    def is_false_for_others(self) -> bool:
        """Tells whether it is a condition that no other kind of security can meet, as no fund is ST."""
        return self.is_condition and self.origin.only_of is not None and not self.is_unknown_for_others

    @property
    def tables(self) -> tuple[str, ...]:
        return (self.table,) if self.table else self.origin.tables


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
    f"INDEX_{name}": Field(origins.INDEX, f"The index's {name.lower()}", is_market_wide=True, over_period=over)
    for name, over in _OF_A_BAR.items()
}
OF_AN_INDEX = {
    **_INDEX_BAR,
    "IN_INDEX": Field(
        origins.MEMBERS, "It is in the index. Null on days of which that is not known", is_condition=True
    ),
    "INDEX_WEIGHT": Field(origins.WEIGHTS, "Its last published weight, in percent. It is 0 for a stock that had none"),
}
_OF_NAME = Field(origins.NAMES, "", is_condition=True, is_unknown_for_others=True)
OF_A_TEXT = OF_AN_INDEX | {
    "CODELIKE": Field(origins.CODES, "Its code starts with these digits", is_condition=True),
    "NAMELIKE": replace(_OF_NAME, description="Its name that day starts with this. Null if the name is not known"),
    "NAMEINCLUDE": replace(_OF_NAME, description="Its name that day has this in it"),
}
_IN_INDUSTRY = Field(origins.INDUSTRY, "It is in the industry of this name", is_condition=True)


def _column(origin: Origin, column: str, remark: str = "", **traits: Any) -> Field:
    (table,) = origin.tables
    return Field(origin, f"`{table}.{column}`{remark}", table=table, column=column, **traits)


def _price(name: str) -> Field:
    return Field(origins.BARS, f"The bar's {name.lower()}, in CNY", power=1, over_period=_OF_A_BAR[name])


def _at_limit(description: str) -> Field:
    return Field(origins.LIMITS, description, is_condition=True, is_unknown_for_others=True)


def _adding_up_if(is_sum: bool) -> OverPeriod:
    return "sum" if is_sum else "last"


_OF_BARS = {
    **{name: _price(name) for name in ("OPEN", "HIGH", "LOW", "CLOSE")},
    "VOLUME": Field(origins.BARS, "In shares, not lots", power=-1, over_period="sum"),
    "AMOUNT": Field(origins.BARS, "In CNY", over_period="sum"),
    "RETURNS": Field(
        origins.RETURNS,
        "The close over the day's reference price, less 1. It is `return_pct` as a fraction",
        over_period="compounded",
    ),
    FACTOR: Field(origins.STEPS, "The adjustment factor"),
    "BARS": Field(origins.STEPS, "The stock's stored bars so far, counting from the end of any long hole"),
    "BARS_SINCE_GAP": Field(
        origins.STEPS, "Bars since the store may last have lacked one of the stock's. Null if never", is_sparse=True
    ),
    STARTS_LATE: Field(origins.STEPS, "The stock's stored bars start after its listing, or may", is_condition=True),
}
_OF_STATUS = {
    "LIST_DAYS": Field(
        origins.LISTING, "Calendar days since its listing, with 0 on the first. Null if that is not known"
    ),
    "IS_DELISTING": Field(
        origins.LISTING, "It is in its delisting period. Null if that is not known", is_condition=True
    ),
    "UP_LIMIT": Field(origins.LIMITS, "The upper limit. Null if there is none or it is unknown", power=1),
    "DOWN_LIMIT": Field(origins.LIMITS, "The lower limit", power=1),
    "LIMIT_UP": _at_limit("It closed at the upper limit"),
    "LIMIT_DOWN": _at_limit("It closed at the lower limit"),
    "LIMITS_KNOWN": _at_limit("Its limits are known, or it is known to have none"),
    "IS_ST": Field(origins.LIMITS, "It is ST or *ST. Null if that is not known", is_condition=True),
    **{
        name: Field(origins.BOARD, f"Its board is {' or '.join(boards)}", is_condition=True)
        for name, boards in BOARD_FIELDS.items()
    },
    "INDUSTRY": Field(origins.INDUSTRY, "Shenwan's first level, or else a list's industry. It is no number"),
    **{f"INDUSTRY_{level}": Field(origins.INDUSTRY, f"Shenwan's level {level}") for level in (2, 3)},
}
_PUBLISHED = {
    **{ratio.name.upper(): _column(origins.PUBLISHED_VALUATION, ratio.name) for ratio in RATIOS},
    "DIVIDEND_YIELD_PCT": Field(origins.DIVIDENDS, "`valuation.dividend_yield_pct`"),
    "PUBLISHED_TURNOVER_PCT": _column(origins.PUBLISHED_VALUATION, "turnover_pct", over_period="sum"),
    **{
        figure.name.upper(): _column(origins.MARGIN, figure.name, " of the trading day before", is_sparse=True)
        for figure in margin.FIGURES
    },
    **{
        f"LIMIT_{figure.name.upper()}": _column(origins.LIMIT_DETAILS, figure.name, is_sparse=True)
        for figure in limit_details.FIGURES
    },
}
_OF_THE_MARKET = {
    "MODEL_CHOICE": Field(
        origins.CHOICE, "The factor that `model_choice` has for the day, with its sign", is_sparse=True
    ),
    **{
        name: replace(field, description=f"{field.description}, for the setting `benchmark`")
        for name, field in _INDEX_BAR.items()
    },
}
_OF_FLOWS = {
    f"FLOW_{flow.name.upper()}": Field(
        origins.FLOWS, f"`zjlrqs.{flow.name}`", over_period=_adding_up_if(flow.unit == "CNY")
    )
    for flow in FLOW_COLUMNS
}
_OF_REPORTS = {
    **{
        figure.name.upper(): Field(origins.REPORTS, f"`finance_pit.{figure.name}`", power=int(figure.name in PER_SHARE))
        for figure in FIGURES
    },
    **{
        f"{flow.name}_{period}".upper(): Field(origins.REPORTS, f"`finance_pit.{flow.name}_{period}`")
        for flow in FLOWS
        for period in ("q", "ttm")
    },
    "REPORT_QUARTER": Field(origins.REPORTS, "The quarter of the newest report, 1 to 4"),
    **{
        name.upper(): Field(origins.SHARES, "From `valuation`, or else the closing quotes or the report", power=-1)
        for name in SHARE_COUNTS
    },
}
_OF_LARGE_ORDERS = {
    "ON_LONGHUBANG": Field(
        origins.LONGHUBANG,
        "It is on the day's dragon-tiger list, which comes out in the evening",
        is_condition=True,
        over_period="highest",
    ),
    **{
        f"LONGHUBANG_{side.upper()}": Field(
            origins.LONGHUBANG,
            f"`longhubang.{side}_amount`. It is 0 off the list, and null if it spans several days",
            over_period="sum",
        )
        for side in ("buy", "sell", "net")
    },
    **{
        f"L2_{sign.name.upper()}": _column(
            origins.L2_SIGNS, sign.name, is_sparse=True, over_period=_adding_up_if(sign.name == "main_net")
        )
        for sign in l2_sign.DATASET.columns
        if sign.type == "DOUBLE"
    },
}
_OF_DATES_AND_CODES = {
    "YEAR": Field(origins.DATES, "The bar's year"),
    "MONTH": Field(origins.DATES, "Its month, from 1"),
    "DAY": Field(origins.DATES, "Its day of the month"),
    "WEEKDAY": Field(origins.DATES, "Its day of the week, with 1 for Monday"),
    "DAY_NUMBER": Field(origins.DATES, "Calendar days since 1970-01-01"),
    "IS_SHANGHAI": Field(origins.CODES, "It trades in Shanghai", is_condition=True),
    "IS_SHENZHEN": Field(origins.CODES, "It trades in Shenzhen", is_condition=True),
    "LOT": Field(origins.CODES, "The shares in a lot (手): 100, or 10 for a bond"),
}
_OF_TRADING = {
    GIVEN: Field(origins.FRAME, "The values of a frame that is given in place of a formula", is_sparse=True),
    "NEXT_UP_LIMIT": Field(origins.NEXT_LIMITS, "The next day's upper limit, if its ST status stays as it is", power=1),
    "NEXT_DOWN_LIMIT": Field(origins.NEXT_LIMITS, "The next day's lower limit", power=1),
    "CONVERSION_PRICE": Field(origins.CONVERSION, "A bond's conversion price on the day"),
    "FIRST_CONVERSION_PRICE": Field(
        origins.BOND_TERMS, "Its conversion price at issue, which later ones are mostly below"
    ),
    "STOCK_CLOSE": Field(origins.BOND_TERMS, "The close of the stock that it converts into, as traded"),
    "YEARS_TO_MATURITY": Field(origins.BOND_TERMS, "Years until it is to be repaid"),
    "IS_CALLED": Field(
        origins.CALLS, "Its redemption has been announced. Null if no calls are stored", is_condition=True
    ),
    "ENTRY_PRICE": Field(
        origins.POSITION, "In a backtest's `exit`: the mean price paid, adjusted for later ex-dates", power=1
    ),
    "HIGH_SINCE_ENTRY": Field(origins.POSITION, "In `exit`: the highest price since the purchase", power=1),
    "DAYS_HELD": Field(origins.POSITION, "In `exit`: trading days held, with 1 at the close of the day of purchase"),
    "CONVERSION_VALUE": Field(origins.CONVERSION, "What the shares for 100 of face value are worth"),
    "PREMIUM_PCT": Field(origins.CONVERSION, "How far its close is above that, in percent"),
}


FIELDS = {
    **_OF_BARS,
    **_OF_STATUS,
    **_PUBLISHED,
    **_OF_THE_MARKET,
    **_OF_FLOWS,
    **_OF_REPORTS,
    **_OF_LARGE_ORDERS,
    **_OF_DATES_AND_CODES,
    **_OF_TRADING,
}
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
    for declared_field in (field for extension in extensions for field in extension.declared.fields):
        table = dataset_named(declared_field.table)
        is_condition = {column.name: column.type for column in table.columns}[declared_field.column] == "BOOLEAN"
        fields[declared_field.name.upper()] = Field(
            origins.EXTENSION,
            declared_field.description,
            int(declared_field.is_price),
            is_condition,
            declared_field.table,
            declared_field.column,
            "symbol" not in table.key,
            is_sparse=True,
        )
    for name in (name for extension in extensions for name in extension.signals):
        fields[name.upper()] = Field(origins.SIGNAL, "Your signal", table=name, column="value", is_sparse=True)
    return fields
