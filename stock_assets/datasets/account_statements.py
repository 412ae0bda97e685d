from stock_assets.datasets.accounts import ACCOUNT
from stock_assets.datasets.declaration import Column, Dataset

DATASET = Dataset(
    name="account_statements",
    title="Imported statements",
    description="The days that each of an account's files covers. A quiet day has no entry, so only this shows that it "
    "is known.",
    columns=(
        ACCOUNT,
        Column("kind", "VARCHAR", "`statement`, `fills`, `holdings` or `hand`"),
        Column("first_day", "DATE", "The first day that it covers"),
        Column("last_day", "DATE", "The last day that it covers"),
        Column("saved_after", "DATE", "The last trading day that had finished when the file was saved"),
        Column("digest", "VARCHAR", "A checksum of the file, by which a watched folder knows it again"),
    ),
    key=("account", "kind", "first_day", "last_day", "saved_after", "digest"),
    layer="ledger",
    day_column="last_day",
    instrument="",
    is_of_accounts=True,
)
