from stock_assets.datasets.common import SYMBOL
from stock_assets.datasets.declaration import Column, Dataset
from stock_assets.datasets.industry_changes import CODE, LEVELS
from stock_assets.market.industries import LEVEL_1
from stock_assets.text.bundled import sql_text

DATASET = Dataset(
    name="industries",
    title="Industries",
    description="Each stock's periods in Shenwan's three levels of industry. The lower two have names only in periods "
    "that reach the scheme of 2021-07-30.",
    columns=(
        SYMBOL,
        Column("first_day", "DATE", "The first day in it"),
        Column("last_day", "DATE", "The last. Null if it has not ended"),
        CODE,
        *LEVELS,
    ),
    key=("symbol", "first_day"),
    layer="view",
    history="records",
    inputs=("industry_changes", "industry_names"),
    query=sql_text("views/industries").format(
        broadest=", ".join(f"('{digits}', '{name}')" for digits, name in LEVEL_1.items())
    ),
)
