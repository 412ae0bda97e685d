from dataclasses import replace

from stock_assets.datasets.bars import AMOUNT, PRICE_RULES, QUANTITIES, TRADED, UNITS, VOLUME
from stock_assets.datasets.common import DAILY_RULES, SOURCE, SYMBOL, TRADE_DATE
from stock_assets.datasets.declaration import Column, Dataset, Rule

DATASET = Dataset(
    name="realtime",
    title="Quotes",
    description="Each day's closing quotes. Until a day's are stored, the poller's live quotes stand in for them.",
    columns=(
        SYMBOL,
        TRADE_DATE,
        Column("quote_time", "TIMESTAMP", "The exchange's time of the quote, in Shanghai", article_name="cjsj"),
        Column("price", "DOUBLE", "Last price", "CNY", article_name="cjjg"),
        Column("open", "DOUBLE", "First price", "CNY"),
        Column("high", "DOUBLE", "Highest price", "CNY"),
        Column("low", "DOUBLE", "Lowest price", "CNY"),
        Column("pre_close", "DOUBLE", "The exchange's reference price", "CNY"),
        replace(VOLUME, article_name="cjl"),
        AMOUNT,
        Column("turnover_pct", "DOUBLE", "Volume over the free float", "%"),
        Column("pb", "DOUBLE", "Price over book value"),
        Column("total_value", "DOUBLE", "Market value of all shares", "CNY"),
        Column("float_value", "DOUBLE", "Market value of the free float", "CNY"),
        Column("up_limit", "DOUBLE", "Upper price limit", "CNY", null_when="up_limit <= 0 or up_limit >= 99999"),
        Column("down_limit", "DOUBLE", "Lower price limit", "CNY", null_when="down_limit <= 0 or missing(up_limit)"),
        Column("is_live", "BOOLEAN", "From the poller, not a stored closing quote", derive="False"),
        Column("stale", "BOOLEAN", "A live quote older than `live.stale_seconds` when it is read", derive="False"),
        SOURCE,
    ),
    key=("symbol", "trade_date"),
    history="snapshot",
    is_live=True,
    rules=(
        *DAILY_RULES,
        Rule("timed", "missing(quote_time)", "reject", 75, "The quote has a time"),
        replace(TRADED, when=TRADED.when.replace("(close)", "(price)")),
        # A quote may come without the day's range.
        replace(
            PRICE_RULES[0],
            when="missing(price) or price <= 0 or open <= 0 or low <= 0 or pre_close < 0",
            description="The price is present, and no price is zero or less",
        ),
        replace(PRICE_RULES[1], when=PRICE_RULES[1].when.replace("close", "price")),
        QUANTITIES,
        UNITS,
    ),
    whole_market=True,
    inputs=("stock_list",),
)
