from stock_assets.datasets.common import SYMBOL
from stock_assets.datasets.declaration import Column, Dataset
from stock_assets.text.bundled import sql_text

DATASET = Dataset(
    name="st_periods",
    title="ST periods",
    description="The periods over which each stock's ST status is known. Outside them it is not.",
    columns=(
        SYMBOL,
        Column("first_day", "DATE", "The period's first day"),
        Column("last_day", "DATE", "Its last"),
        Column("is_st", "BOOLEAN", "Whether it was ST or *ST"),
    ),
    key=("symbol", "first_day"),
    layer="view",
    history="records",
    inputs=("name_changes", "stock_history", "st_list"),
    query=sql_text("views/st_periods"),
)
