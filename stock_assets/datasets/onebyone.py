from stock_assets.datasets.common import DAILY_RULES, SOURCE, SYMBOL, TRADE_DATE
from stock_assets.datasets.declaration import Column, Dataset, Rule

DATASET = Dataset(
    name="onebyone",
    title="Ticks",
    description="Ticks. Each row sums about three seconds of trades, and is not a single trade.",
    columns=(
        SYMBOL,
        TRADE_DATE,
        Column("sequence", "BIGINT", "The row's place in the source's day, from 0"),
        Column("tick_time", "TIME", "Shanghai time. ig50 gives only the minute"),
        Column("price", "DOUBLE", "Price", "CNY"),
        Column("volume", "BIGINT", "Volume", "shares"),
        Column("trades", "BIGINT", "Trades summed"),
        Column("side", "VARCHAR", "Who initiated it: `buy`, `sell` or `neutral`", article_name="jyzd"),
        SOURCE,
    ),
    key=("symbol", "trade_date", "sequence"),
    history="snapshot",
    span="day",
    replace_by=("symbol", "trade_date"),
    rules=(
        *DAILY_RULES,
        Rule(
            "traded",
            "trades == 0 and tick_time < '09:25:30'",
            "reject",
            90,
            "It is a trade, not an indicative price of the opening auction",
            counts_against_day=False,
        ),
        Rule("timed", "missing(tick_time)", "reject", 75, "It has a time"),
        Rule("price_positive", "missing(price) or price <= 0", "reject", 70, "The price is present and positive"),
        Rule(
            "volume_not_negative",
            "(missing(volume) and not volume_unknown) or volume < 0",
            "reject",
            50,
            "Volume is present and not negative",
        ),
    ),
    whole_market=True,
    inputs=("stock_list",),
)
