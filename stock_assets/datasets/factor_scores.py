from stock_assets.datasets.common import TRADE_DATE
from stock_assets.datasets.declaration import Column, Dataset

HORIZON = 5

DATASET = Dataset(
    name="factor_scores",
    title="Factor scores",
    description="How each candidate of `model_choice` did, filed under the day on which that became known. It covers "
    "the Shanghai and Shenzhen stocks that could be traded.",
    columns=(
        TRADE_DATE,
        Column("factor", "VARCHAR", "A column of `factors`. With a minus sign, its low values are the good ones"),
        Column("signal_day", "DATE", "The day at whose close the factor was read"),
        Column("ic", "DOUBLE", f"Its rank correlation with the {HORIZON}-day return from the next open to this day's"),
        Column("stocks", "BIGINT", "The stocks compared"),
    ),
    key=("trade_date", "factor"),
    layer="analysis",
    inputs=("kline", "reference_prices", "price_limits", "factors"),
    lookback=HORIZON + 1,
    settings=("model_choice",),
)
