from stock_assets.datasets.declaration import Column, Dataset

DATASET = Dataset(
    name="quarantine",
    title="Quarantine",
    description="Every row that a rule rejected, as the source sent it.",
    columns=(
        Column("dataset", "VARCHAR", "The dataset that the row was meant for"),
        Column("trade_date", "DATE", "The day that the row is filed under. Null if its date is unreadable"),
        Column("symbol", "VARCHAR", "Its symbol, or the source's text if that is not one"),
        Column("reasons", "VARCHAR", "Every rule that rejected it, by priority, separated by commas"),
        Column("original", "VARCHAR", "The source's own fields, as JSON"),
        Column("occurrence", "BIGINT", "Numbers the identical rows of one batch, from 1"),
        Column("source", "VARCHAR", "The vendor or file format"),
        Column("correlation_id", "VARCHAR", "The batch that first brought it", provenance=True),
    ),
    key=("dataset", "trade_date", "symbol", "source", "original", "occurrence"),
    layer="ledger",
)
