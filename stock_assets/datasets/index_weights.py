from stock_assets.datasets.common import IDENTITY_RULES, SOURCE, SYMBOL
from stock_assets.datasets.declaration import Column, Dataset, Rule

DATASET = Dataset(
    name="index_weights",
    title="Index weights",
    description="The weight of each member of an index on some days, mostly the last of a month.",
    columns=(
        Column("index_symbol", "VARCHAR", "The index, such as 000300.SH"),
        SYMBOL,
        Column("weight_date", "DATE", "The day at whose close it had the weight"),
        Column("weight_pct", "DOUBLE", "Its share of the index", "%", noise=0.02),
        SOURCE,
    ),
    key=("index_symbol", "symbol", "weight_date"),
    history="records",
    day_column=None,
    is_optional=True,
    rules=(
        *IDENTITY_RULES,
        Rule(
            "complete",
            "missing(index_symbol) or missing(weight_date) or missing(weight_pct) or not 0 <= weight_pct <= 100",
            "reject",
            70,
            "It has an index, a date, and a weight between 0 and 100",
        ),
    ),
)
