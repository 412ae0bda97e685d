from stock_assets.datasets.common import IDENTITY_RULES, SOURCE, SYMBOL
from stock_assets.datasets.declaration import Column, Dataset, Rule

DATASET = Dataset(
    name="name_changes",
    title="Changes of name",
    description="Each short name that a stock took, and when. The name shows ST status and a delisting period.",
    columns=(
        SYMBOL,
        Column("start_date", "DATE", "The first day under the name"),
        Column("end_date", "DATE", "The last. Null if it had not ended when the source last gave it"),
        Column("name", "VARCHAR", "Short name", keeps_alternatives=True),
        SOURCE,
    ),
    key=("symbol", "start_date"),
    keeps_agreed=True,
    engine="sqlite",
    history="records",
    day_column=None,
    is_optional=True,
    rules=(
        *IDENTITY_RULES,
        Rule(
            "named_and_dated",
            "missing(name) or missing(start_date) or end_date < start_date",
            "reject",
            70,
            "It has a name and a start, and does not end before it",
        ),
    ),
)
