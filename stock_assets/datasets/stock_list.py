from stock_assets.datasets.common import IDENTITY_RULES, SOURCE, SYMBOL
from stock_assets.datasets.declaration import Column, Dataset, Rule

DATASET = Dataset(
    name="stock_list",
    title="Stock list",
    description="Every A share that any list has named, as the newest list describes it. It is not point-in-time.",
    columns=(
        SYMBOL,
        Column("name", "VARCHAR", "Short name", keeps_alternatives=True),
        Column("board", "VARCHAR", "sh_main, sz_main, chinext, star or beijing"),
        Column("industry", "VARCHAR", "Industry, in the source's own classification"),
        Column("list_date", "DATE", "Listing date. Null if no source gave it"),
        Column("delist_date", "DATE", "Delisting date. Null if no source gave one"),
        Column(
            "is_listed",
            "BOOLEAN",
            "Whether it trades, going by the newest collected list. Null if it was only imported",
        ),
        SOURCE,
    ),
    key=("symbol",),
    keeps_agreed=True,
    engine="sqlite",
    history="records",
    day_column=None,
    rules=(*IDENTITY_RULES, Rule("named", "missing(name)", "warn", 20, "The stock has a name")),
    whole_market=True,
    is_security_list=True,
)
