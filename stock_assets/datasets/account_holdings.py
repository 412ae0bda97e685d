from stock_assets.datasets.accounts import ACCOUNT, LEDGER_INPUTS
from stock_assets.datasets.common import SYMBOL, TRADE_DATE
from stock_assets.datasets.declaration import Column, Dataset

DATASET = Dataset(
    name="account_holdings",
    title="Account holdings",
    description="What each real account held at each close.",
    columns=(
        ACCOUNT,
        TRADE_DATE,
        SYMBOL,
        Column("shares", "DOUBLE", "The holding", "shares"),
        Column("price", "DOUBLE", "The last close, or else the price of its last trade", "CNY"),
        Column("value", "DOUBLE", "Its value at that price", "CNY"),
        Column("cost_basis", "DOUBLE", "What it cost with fees, at the mean price of its purchases", "CNY"),
    ),
    key=("account", "trade_date", "symbol"),
    layer="analysis",
    instrument="",
    consults=LEDGER_INPUTS,
    is_of_accounts=True,
)
