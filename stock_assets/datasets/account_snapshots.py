from stock_assets.datasets.accounts import ACCOUNT
from stock_assets.datasets.common import TRADE_DATE
from stock_assets.datasets.declaration import Column, Dataset

DATASET = Dataset(
    name="account_snapshots",
    title="Exported holdings",
    description="What your broker's program said that an account held at a close.",
    columns=(
        ACCOUNT,
        TRADE_DATE,
        Column("symbol", "VARCHAR", "The security. It is null in the row of the cash"),
        Column("shares", "DOUBLE", "The holding", "shares"),
        Column("entry_date", "DATE", "The day of its first purchase, if the file gives it"),
        Column("entry_price", "DOUBLE", "Its cost for each share, if the file gives it", "CNY"),
        Column("cash", "DOUBLE", "The cash, if the file gives it", "CNY"),
    ),
    key=("account", "trade_date", "symbol"),
    replace_by=("account", "trade_date"),
    layer="ledger",
    instrument="",
    is_of_accounts=True,
)
