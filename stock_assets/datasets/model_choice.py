from stock_assets.datasets.common import TRADE_DATE
from stock_assets.datasets.declaration import ALL_HISTORY, Column, Dataset

DATASET = Dataset(
    name="model_choice",
    title="Model choice",
    description="The factor with the best record in the day's regime, counting only returns known by its close.",
    columns=(
        TRADE_DATE,
        Column("regime", "VARCHAR", "As in `market_regime`"),
        Column("factor", "VARCHAR", "The choice. Null until a candidate has a record"),
        Column("basis", "VARCHAR", "`regime`, or `all_days` while the record in this regime is too short"),
        Column("mean_ic", "DOUBLE", "Its record"),
        Column("days", "BIGINT", "The days in that record"),
        Column("reason", "VARCHAR", "Why, with the other candidates' records"),
    ),
    key=("trade_date",),
    layer="analysis",
    inputs=("market_regime", "factor_scores"),
    lookback=ALL_HISTORY,
    settings=("model_choice",),
)
