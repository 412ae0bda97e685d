from stock_assets.datasets.common import SYMBOL
from stock_assets.datasets.declaration import Column, Dataset
from stock_assets.text.bundled import sql_text

DATASET = Dataset(
    name="index_members",
    title="Index members",
    description="Each stock's periods in an index, from its changes, lists and weights. A member that none of them "
    "names is absent.",
    columns=(
        Column("index_symbol", "VARCHAR", "The index"),
        SYMBOL,
        Column("first_day", "DATE", "The first day in it. If only its leaving is known, the index's first record"),
        Column("last_day", "DATE", "The last day in it. Null if it had not left by `known_through`"),
        Column("known_through", "DATE", "The index's newest stored change, list or weights"),
    ),
    key=("index_symbol", "symbol", "first_day"),
    layer="view",
    history="records",
    inputs=("index_changes", "index_lists", "index_weights"),
    query=sql_text("views/index_members"),
)
