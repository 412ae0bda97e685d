"""Columns and rules of price bars, whatever the instrument."""

from stock_assets.bundled import sql_text
from stock_assets.datasets.common import DAILY_RULES, SOURCE, SYMBOL, TRADE_DATE
from stock_assets.datasets.declaration import Column, Dataset, Rule


def _in_hundreds(name: str) -> str:
    return f"new.{name} % 100 = 0 AND abs(new.{name} - old.{name}) < 100"


VOLUME = Column("volume", "BIGINT", "Volume traded", "shares", tolerance=0.01, coarser_when=_in_hundreds("volume"))
AMOUNT = Column("amount", "DOUBLE", "Value traded", "CNY", tolerance=0.01, coarser_when=_in_hundreds("amount"))
_FROM_ROUNDED_PERCENTAGE = (
    "abs(new.pre_close - new.close / (1 + round((new.close / old.pre_close - 1) * 100, 2) / 100)) < 0.00501"
    " AND old.pre_close > 100"
)


def bar_columns(price_unit: str) -> tuple[Column, ...]:
    return (
        SYMBOL,
        TRADE_DATE,
        Column("open", "DOUBLE", "First price", price_unit),
        Column("high", "DOUBLE", "Highest price", price_unit),
        Column("low", "DOUBLE", "Lowest price", price_unit),
        Column("close", "DOUBLE", "Last price", price_unit),
        Column(
            "pre_close",
            "DOUBLE",
            "The exchange's reference price: the previous close, adjusted on an ex-date. Null if the source has none",
            price_unit,
            coarser_when=_FROM_ROUNDED_PERCENTAGE,
        ),
        VOLUME,
        AMOUNT,
        SOURCE,
    )


TRADED = Rule(
    "traded",
    # An odd lot rounds to no volume yet leaves a few yuan of amount.
    "(volume == 0 and (high == low or missing(amount) or amount <= 100 * high))"
    " or (missing(volume) and (missing(amount) or amount == 0) and (missing(close) or high == low))",
    "reject",
    90,
    "The row is a bar, not a zero-volume placeholder for a day without trades",
    counts_against_day=False,
)
PRICE_RULES = (
    Rule(
        "prices_positive",
        "missing(open) or missing(high) or missing(low) or missing(close)"
        " or open <= 0 or high <= 0 or low <= 0 or close <= 0 or pre_close < 0",
        "reject",
        70,
        "Open, high, low and close are present and positive",
    ),
    Rule(
        "prices_ordered",
        "not (low <= open <= high and low <= close <= high)",
        "reject",
        60,
        "Open and close lie between low and high",
    ),
)
QUANTITIES = Rule(
    "quantities_not_negative",
    "missing(volume) or volume < 0 or amount < 0 or volume > 1e14",
    "reject",
    50,
    "Volume is present and believable, and neither it nor the amount is negative",
)
UNITS = Rule(
    "units",
    # Fivefold beyond the range, because a tenfold error starts from inside it.
    "average_price > 5 * high or average_price < low / 5",
    "reject",
    40,
    "Amount / volume is not about tenfold or more off the price, as it is when a unit is wrong",
)

BAR_RULES = (
    *DAILY_RULES,
    TRADED,
    *PRICE_RULES,
    QUANTITIES,
    UNITS,
    Rule(
        "average_price_in_range",
        "average_price > 1.02 * high or average_price < 0.98 * low",
        "warn",
        30,
        "Amount / volume is within 2% of the day's range. Beijing block trades can put it outside",
    ),
    Rule("change_within_20pct", "abs(change_pct) > 20", "warn", 20, "The close is within 20% of the previous one"),
)


def period_bars(period: str) -> Dataset:
    """A view that sums `kline` by calendar week or month."""
    return Dataset(
        name=f"kline_{period}",
        description=f"Bars of each {period}, summed from the days in `kline`, unadjusted. `trade_date` is the stock's "
        f"last traded day in the {period}, and `pre_close` that of its first. The newest may be unfinished.",
        columns=(*bar_columns("CNY")[:-1], Column("days", "BIGINT", "Daily bars summed")),
        key=("symbol", "trade_date"),
        layer="view",
        inputs=("kline",),
        query=sql_text("views/period_bars").format(period=period),
    )
