from stock_assets.datasets.common import IDENTITY_RULES, SOURCE, SYMBOL
from stock_assets.datasets.declaration import Column, Dataset, Rule

DATASET = Dataset(
    name="stock_history",
    title="History of the stock list",
    description="What dated lists and bar files said of each stock, and over which days. `universe` is easier to use.",
    columns=(
        SYMBOL,
        Column("first_day", "DATE", "The first day on which it was seen so"),
        Column("last_day", "DATE", "The last of the unbroken run of such days"),
        Column("name", "VARCHAR", "Short name"),
        Column("is_st", "BOOLEAN", "Under a risk warning, where the source has a flag for it apart from the name"),
        Column("industry", "VARCHAR", "Industry, in the source's own classification"),
        SOURCE,
    ),
    key=("symbol", "first_day", "source"),
    history="records",
    day_column=None,
    is_imported=True,
    written_with="stock_list",
    rules=(*IDENTITY_RULES, Rule("dated", "missing(first_day) or missing(last_day)", "reject", 70, "It has its days")),
)
