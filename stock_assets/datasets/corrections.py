from stock_assets.datasets.declaration import Column, Dataset

DATASET = Dataset(
    name="corrections",
    title="Your corrections",
    description="What you have decided by hand. A row that is named here is never again taken from a source.",
    columns=(
        Column("dataset", "VARCHAR", "The dataset"),
        Column("day", "DATE", "The day that the row is filed under"),
        Column("symbol", "VARCHAR", "Its symbol. Null for a whole day"),
        Column("row_key", "VARCHAR", "The columns that identify it, as JSON"),
        Column("action", "VARCHAR", "`correct`, `release`, `remove` or `publish`"),
        Column("fields", "VARCHAR", "The row as you made it, as JSON"),
        Column("original", "VARCHAR", "The row of `quarantine` that it settles, as the source sent it"),
        Column("reason", "VARCHAR", "Yours"),
        Column("made_at", "TIMESTAMP", "When, in Shanghai time"),
    ),
    key=("dataset", "day", "symbol", "row_key"),
    layer="ledger",
    engine="sqlite",
    day_column="day",
    instrument="",
)
