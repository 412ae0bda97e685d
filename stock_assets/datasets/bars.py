"""Columns and rules of price bars, whatever the instrument."""

from dataclasses import replace

from stock_assets.datasets.common import DAILY_RULES, SOURCE, SYMBOL, TRADE_DATE
from stock_assets.datasets.declaration import SINGLE_PRECISION, Column, ColumnType, Dataset, Rule
from stock_assets.text.bundled import sql_text


def _rounded(name: str) -> str:
    """Returns SQL that is true where the new value is only the stored one rounded.

    Any source may round to a lot, to 100 yuan or to single precision. A different source may also round to a
    spreadsheet's 2.33E+11.
    """
    was = f"old.{name}"
    now = f"new.{name}"
    steps = " OR ".join(f"({now} % 1e{power} = 0 AND abs({now} - {was}) < 1e{power})" for power in range(3, 11))
    return (
        f"(({now} % 100 = 0 AND abs({now} - {was}) < 100) OR ({now} != {was} AND abs({now} - {was}::FLOAT) < 0.01)"
        f" OR (new.source != old.source AND {now} != {was} AND abs({now} - {was}) < {was} / 100 AND ({steps})))"
    )


def _quantity(name: str, type_name: ColumnType, description: str, unit: str) -> Column:
    return Column(
        name, type_name, description, unit, tolerance=0.01, noise=SINGLE_PRECISION, coarser_when=_rounded(name)
    )


VOLUME = _quantity("volume", "BIGINT", "Volume traded", "shares")
AMOUNT = _quantity("amount", "DOUBLE", "Value traded", "CNY")
_FROM_ROUNDED_PERCENTAGE = (
    "abs(new.pre_close - new.close / (1 + round((new.close / old.pre_close - 1) * 100, 2) / 100)) < 0.00501"
    " AND old.pre_close > 100"
)


# A new bar that shares no price with the stored one is not a correction of it, and keeps none of its values.
_IS_CORRECTED = " OR ".join(f"abs(new.{name} - old.{name}) < 0.00501" for name in ("open", "high", "low", "close"))
_SAME = "abs(new.{0} - old.{0}) <= 0.01 * old.{0} AND (" + _IS_CORRECTED + ")"


def bar_columns(price_unit: str) -> tuple[Column, ...]:
    def price(name: str, description: str) -> Column:
        if price_unit == "CNY":
            return Column(name, "DOUBLE", description, price_unit)
        # Vendors give an index to two, three or four decimals.
        is_rounded = f"new.{name} = round(new.{name}, 2) AND abs(new.{name} - old.{name}) < 0.00501"
        return Column(name, "DOUBLE", description, price_unit, noise=1e-5, coarser_when=is_rounded)

    return (
        SYMBOL,
        TRADE_DATE,
        price("open", "First price"),
        price("high", "Highest price"),
        price("low", "Lowest price"),
        price("close", "Last price"),
        Column(
            "pre_close",
            "DOUBLE",
            "The exchange's reference price: the previous close, adjusted on an ex-date. Null if the source has none",
            price_unit,
            noise=price("pre_close", "").noise,
            coarser_when=_FROM_ROUNDED_PERCENTAGE,
            kept_when=_IS_CORRECTED,
        ),
        replace(VOLUME, kept_when=_SAME.format("amount")),
        replace(AMOUNT, kept_when=_SAME.format("volume")),
        SOURCE,
    )


TRADED = Rule(
    "traded",
    # An odd lot rounds to no volume yet leaves a few yuan of amount.
    "(volume == 0 and (high == low or missing(amount) or amount <= 100 * high))"
    " or (missing(volume) and not volume_unknown and (missing(amount) or amount == 0)"
    " and (missing(close) or high == low))",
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
    "(missing(volume) and not volume_unknown) or volume < 0 or amount < 0 or volume > 1e14",
    "reject",
    50,
    "Volume is present and believable, and neither it nor the amount is negative",
)
UNITS = Rule(
    "units",
    # The threshold is five times the high or a fifth of the low, because a tenfold error can start anywhere in the
    # day's range.
    "average_price > 5 * high or average_price < low / 5",
    "reject",
    40,
    "Amount / volume is not about tenfold or more off the price, as it is when a unit is wrong",
)

NOT_SUPERSEDED = Rule(
    "not_superseded",
    "superseded",
    "reject",
    88,
    "No better bar contradicts one that may have been saved during trading, or that nothing vouches for",
    counts_against_day=False,
)

BAR_RULES = (
    *DAILY_RULES,
    TRADED,
    NOT_SUPERSEDED,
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
)


def period_bars(period: str, title: str) -> Dataset:
    """Declares a view that sums `kline` by calendar week or month."""
    return Dataset(
        name=f"kline_{period}",
        title=title,
        description=f"Bars of each {period}, summed from the days in `kline`, unadjusted. `trade_date` is the stock's "
        f"last traded day in the {period}, and `pre_close` that of its first. The newest may be unfinished.",
        columns=(*bar_columns("CNY")[:-1], Column("days", "BIGINT", "Daily bars summed")),
        key=("symbol", "trade_date"),
        layer="view",
        inputs=("kline",),
        query=sql_text("views/period_bars").format(period=period),
    )


FACTORS_OF = {"kline": "adj_factor", "fund_kline": "fund_adj_factor"}


def adjusted_query(bars: str, anchor: str) -> str:
    """Returns a query for a table of bars at the price level of one day, which `anchor` gives in SQL."""
    return sql_text("views/adjusted_bars").format(bars=bars, factors=FACTORS_OF[bars], anchor=anchor)


def adjusted_bars(name: str, title: str, anchor: str, description: str) -> Dataset:
    """Declares a view of adjusted bars. Its name is that of the bars' table, with an ending."""
    bars = name.rpartition("_")[0]
    waiting = " Prices are null until `refresh` has seen the bar." if bars == "kline" else ""
    return Dataset(
        name=name,
        title=title,
        description=f"{description} Volume and amount are as traded.{waiting}",
        columns=bar_columns("CNY"),
        key=("symbol", "trade_date"),
        layer="view",
        instrument="stock" if bars == "kline" else "fund",
        inputs=(bars, FACTORS_OF[bars]),
        query=adjusted_query(bars, anchor),
    )
