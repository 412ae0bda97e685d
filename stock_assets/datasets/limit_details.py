from stock_assets.datasets.common import IDENTITY_RULES, SOURCE, SYMBOL, TRADE_DATE, TRADING_DAY
from stock_assets.datasets.declaration import Column, Dataset, Rule

FIGURES = (
    Column("open_times", "BIGINT", "How often the price left the limit"),
    Column("sealed_amount", "DOUBLE", "Orders that waited at the limit at the close", "CNY"),
    Column("streak", "BIGINT", "Days in a row that it has closed at the limit"),
)

DATASET = Dataset(
    name="limit_details",
    title="Details of limit moves",
    description="How each stock that touched a price limit traded there. Tushare's list leaves out ST stocks.",
    columns=(
        SYMBOL,
        TRADE_DATE,
        Column("side", "VARCHAR", "`up` or `down` if it closed at that limit, or `broken` if it fell from the upper"),
        Column("first_time", "TIME", "When it first reached the limit"),
        Column("last_time", "TIME", "When it last did"),
        *FIGURES,
        SOURCE,
    ),
    key=("symbol", "trade_date", "side"),
    is_optional=True,
    rules=(
        *IDENTITY_RULES,
        TRADING_DAY,
        Rule("sided", "missing(side) or open_times < 0", "reject", 70, "It names its limit, and no count is negative"),
    ),
)
