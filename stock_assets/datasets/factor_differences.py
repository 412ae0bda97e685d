from stock_assets.datasets.common import SOURCE, SYMBOL, TRADE_DATE
from stock_assets.datasets.declaration import Column, Dataset
from stock_assets.text.bundled import sql_text

DATASET = Dataset(
    name="factor_differences",
    title="Differences in adjustment",
    description="The bars on which `adj_factor` moves otherwise than a vendor's factor does. Either may be wrong.",
    columns=(
        SYMBOL,
        TRADE_DATE,
        Column("step", "DOUBLE", "By how much our factor grew since the vendor's row before"),
        Column("published_step", "DOUBLE", "By how much the vendor's did"),
        SOURCE,
    ),
    key=("symbol", "trade_date"),
    layer="view",
    inputs=("published_factors", "adj_factor"),
    query=sql_text("views/factor_differences"),
)
