from dataclasses import replace

from stock_assets.datasets.bars import PRICE_RULES, QUANTITIES, UNITS, bar_columns
from stock_assets.datasets.common import DAILY_RULES
from stock_assets.datasets.declaration import Column, Dataset, Rule

LEVELS = (5, 15, 30, 60)
_SYMBOL, _DAY, *_VALUES = bar_columns("CNY")

DATASET = Dataset(
    name="minute_kline",
    title="Minute bars",
    description="Bars of 5, 15, 30 and 60 minutes, or as imported, of stocks, funds and bonds, unadjusted. Filter on "
    "`level`. `pre_close` is the last bar's close.",
    columns=(
        _SYMBOL,
        _DAY,
        Column("level", "BIGINT", "The bar's length", "minutes"),
        Column("bar_time", "TIMESTAMP", "The bar's end, in Shanghai time"),
        *_VALUES,
    ),
    key=("symbol", "level", "trade_date", "bar_time"),
    span="month",
    other_instruments=("fund", "convertible"),
    rules=(
        *DAILY_RULES,
        Rule("timed", "missing(bar_time)", "reject", 75, "The bar has a time"),
        Rule("in_session", "off_session", "reject", 74, "It ends at a time when a bar of its length can end"),
        *PRICE_RULES,
        QUANTITIES,
        # Bars of a few shares are exempt, because rounding their volume to lots distorts their average price.
        replace(UNITS, when=f"amount > 200 * high and volume > 0 and ({UNITS.when})"),
    ),
    whole_market=True,
    inputs=("stock_list",),
)
