from stock_assets.datasets.common import DAILY_RULES, SOURCE, SYMBOL, TRADE_DATE
from stock_assets.datasets.declaration import Column, Dataset, Rule

DATASET = Dataset(
    name="suspensions",
    title="Suspensions",
    description="Stocks suspended for all or part of each day. From ig50, those whose closing quote has no volume.",
    columns=(
        SYMBOL,
        TRADE_DATE,
        Column("start_time", "TIMESTAMP", "When the suspension began"),
        Column("end_time", "TIMESTAMP", "When it ends, as known at collection. Null if it is open-ended"),
        Column("reason", "VARCHAR", "The source's reason"),
        SOURCE,
        Column("is_partial", "BOOLEAN", "The day was collected late, so suspensions that had ended may be absent"),
    ),
    key=("symbol", "trade_date", "start_time"),
    engine="sqlite",
    replace_by=("symbol", "trade_date"),
    rules=(*DAILY_RULES, Rule("complete_day", "is_partial", "warn", 20, "The day was collected in time")),
    inputs=("stock_list",),
)
