"""Columns and rules of price bars, whatever the instrument."""

from stock_assets.datasets.common import IDENTITY_RULES, SOURCE, SYMBOL, TRADE_DATE, TRADING_DAY
from stock_assets.datasets.declaration import Column, Rule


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
        ),
        Column("volume", "BIGINT", "Volume traded", "shares", tolerance=0.01),
        Column("amount", "DOUBLE", "Value traded", "CNY", tolerance=0.01),
        SOURCE,
    )


BAR_RULES = (
    *IDENTITY_RULES,
    TRADING_DAY,
    Rule(
        "finished",
        "written_before_close",
        "reject",
        85,
        "The bar was not written while the day was still trading",
    ),
    Rule(
        "traded",
        # An odd lot rounds to no volume yet leaves a few yuan of amount.
        "(volume == 0 and (high == low or missing(amount) or amount <= 100 * high))"
        " or (missing(volume) and (missing(amount) or amount == 0) and (missing(close) or high == low))",
        "reject",
        90,
        "The row is a bar, not a zero-volume placeholder for a day without trades",
        counts_against_day=False,
    ),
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
    Rule(
        "quantities_not_negative",
        "missing(volume) or volume < 0 or amount < 0",
        "reject",
        50,
        "Volume is present, and neither it nor the amount is negative",
    ),
)

# An index's amount / volume is the average price of its members, so these do not apply to it.
TRADED_PRICE_RULES = (
    Rule(
        "units",
        # Fivefold beyond the range, because a tenfold error starts from inside it.
        "average_price > 5 * high or average_price < low / 5",
        "reject",
        40,
        "Amount / volume is not about tenfold or more off the price, as it is when a unit is wrong",
    ),
    Rule(
        "average_price_in_range",
        "average_price > 1.02 * high or average_price < 0.98 * low",
        "warn",
        30,
        "Amount / volume is within 2% of the day's range. Beijing block trades can put it outside",
    ),
    Rule("change_within_20pct", "abs(change_pct) > 20", "warn", 20, "The close is within 20% of the previous one"),
)
