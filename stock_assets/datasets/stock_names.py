from stock_assets.datasets.common import SYMBOL
from stock_assets.datasets.declaration import Column, Dataset
from stock_assets.text.bundled import sql_text

DATASET = Dataset(
    name="stock_names",
    title="Stock names",
    description="Each name that a stock is known to have had, from name changes, dated lists and bar files.",
    columns=(
        SYMBOL,
        Column("first_day", "DATE", "The first day on which it is known to have had the name"),
        Column("name", "VARCHAR", "Short name"),
    ),
    key=("symbol", "first_day"),
    layer="view",
    history="records",
    inputs=("name_changes", "stock_history", "st_list"),
    query=sql_text("views/stock_names"),
)
