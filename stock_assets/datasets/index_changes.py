from stock_assets.datasets.common import IDENTITY_RULES, SOURCE, SYMBOL
from stock_assets.datasets.declaration import Column, Dataset, Rule

DATASET = Dataset(
    name="index_changes",
    title="Changes of index members",
    description="Stocks that entered or left an index. `index_members` gives the periods between.",
    columns=(
        Column("index_symbol", "VARCHAR", "The index, such as 000300.SH"),
        SYMBOL,
        Column("change_date", "DATE", "The first day in the index, or the first day out of it"),
        Column("action", "VARCHAR", "`in` or `out`"),
        Column("announce_date", "DATE", "When it was announced"),
        SOURCE,
    ),
    key=("index_symbol", "symbol", "change_date", "action"),
    engine="sqlite",
    history="records",
    day_column=None,
    is_imported=True,
    rules=(
        *IDENTITY_RULES,
        Rule(
            "complete",
            "missing(index_symbol) or missing(change_date) or missing(action)",
            "reject",
            70,
            "It has an index, a date and a direction",
        ),
    ),
)
