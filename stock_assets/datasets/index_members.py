from stock_assets.bundled import sql_text
from stock_assets.datasets.common import SYMBOL
from stock_assets.datasets.declaration import Column, Dataset

DATASET = Dataset(
    name="index_members",
    description="Each stock's periods in an index, from `index_changes`. A member that no change names is absent.",
    columns=(
        Column("index_symbol", "VARCHAR", "The index"),
        SYMBOL,
        Column("first_day", "DATE", "The first day in it. If only its leaving is known, the index's first change"),
        Column("last_day", "DATE", "The last day in it. Null if it had not left by `known_through`"),
        Column("known_through", "DATE", "The index's newest stored change"),
    ),
    key=("index_symbol", "symbol", "first_day"),
    layer="view",
    history="records",
    inputs=("index_changes",),
    query=sql_text("views/index_members"),
)
