from stock_assets.datasets.common import SYMBOL, TRADE_DATE
from stock_assets.datasets.declaration import Column, Dataset
from stock_assets.text.bundled import sql_text

DATASET = Dataset(
    name="adj_factor",
    title="Adjustment factors",
    description="Each bar's adjustment factor, by the ratio method. It is 1 at a stock's first stored bar.",
    columns=(
        SYMBOL,
        TRADE_DATE,
        Column("adj_factor", "DOUBLE", "The product of `reference_prices.step` up to the day"),
        Column("basis", "VARCHAR", "What the day's step rests on, as in `reference_prices`"),
    ),
    key=("symbol", "trade_date"),
    layer="view",
    inputs=("reference_prices",),
    query=sql_text("views/adj_factor"),
)
