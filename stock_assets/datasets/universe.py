from stock_assets.datasets.common import SYMBOL
from stock_assets.datasets.declaration import Column, Dataset
from stock_assets.text.bundled import sql_text

DATASET = Dataset(
    name="universe",
    title="Listed stocks by day",
    description="The stocks listed on each calendar day, suspended and since delisted ones included. Filter on `day`.",
    columns=(
        Column("day", "DATE", "Any calendar day up to tomorrow"),
        SYMBOL,
        Column("name", "VARCHAR", "The newest name known for that day or earlier"),
        Column("is_st", "BOOLEAN", "Whether it was ST or *ST. Null if that is not known"),
        Column("industry", "VARCHAR", "The newest industry known for that day or earlier"),
        Column("list_date", "DATE", "Listing date. If it is null, the stock is here from its first bar or list"),
        Column("is_confirmed", "BOOLEAN", "False after its last bar or list, while no delisting date is known"),
    ),
    key=("day", "symbol"),
    layer="view",
    inputs=("stock_list", "kline", "stock_history", "stock_names", "st_periods", "st_list"),
    query=sql_text("views/universe"),
)
