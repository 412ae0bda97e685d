from stock_assets.datasets.common import IDENTITY_RULES, SOURCE, SYMBOL, TRADE_DATE, TRADING_DAY
from stock_assets.datasets.declaration import Column, Dataset, Rule

DATASET = Dataset(
    name="published_limits",
    title="Published price limits",
    description="Price limits as the exchanges published them. Query `price_limits`, which fills in the rest.",
    columns=(
        SYMBOL,
        TRADE_DATE,
        Column("has_limit", "BOOLEAN", "False where the source wrote 0 or 99999", derive="0 < up_limit < 99999"),
        Column("up_limit", "DOUBLE", "Upper limit", "CNY", null_when="not has_limit"),
        Column("down_limit", "DOUBLE", "Lower limit", "CNY", null_when="not has_limit"),
        SOURCE,
    ),
    key=("symbol", "trade_date"),
    replace_by=("symbol", "trade_date"),
    is_optional=True,
    rules=(
        *IDENTITY_RULES,
        TRADING_DAY,
        Rule(
            "limits_ordered",
            "missing(has_limit) or (has_limit and (missing(down_limit) or not 0 < down_limit < up_limit))",
            "reject",
            70,
            "Both limits are present, and the lower is below the upper",
        ),
    ),
)
