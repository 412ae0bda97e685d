from stock_assets.datasets.common import IDENTITY_RULES, SOURCE, SYMBOL
from stock_assets.datasets.declaration import Column, Dataset, Rule

DATASET = Dataset(
    name="index_lists",
    title="Lists of index members",
    description="All the members of an index on some days, from a source that has no weights.",
    columns=(
        Column("index_symbol", "VARCHAR", "The index, such as 000300.SH"),
        SYMBOL,
        Column("member_date", "DATE", "The day of the list. BaoStock's are weekly, so a change can show days late"),
        SOURCE,
    ),
    key=("index_symbol", "symbol", "member_date"),
    history="records",
    day_column=None,
    is_optional=True,
    rules=(
        *IDENTITY_RULES,
        Rule("complete", "missing(index_symbol) or missing(member_date)", "reject", 70, "It has an index and a date"),
    ),
)
