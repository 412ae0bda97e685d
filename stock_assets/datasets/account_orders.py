from stock_assets.datasets.accounts import ACCOUNT
from stock_assets.datasets.declaration import Column, Dataset

DATASET = Dataset(
    name="account_orders",
    title="Orders for accounts",
    description="What each strategy of an account ordered on each evening, before netting. Fills are given to the "
    "strategies by this table.",
    columns=(
        ACCOUNT,
        Column("trade_date", "DATE", "The day at whose close it was decided"),
        Column("strategy", "VARCHAR", "The strategy"),
        Column("line", "BIGINT", "The order's place. Line 0 is no order, and has the next three columns"),
        Column("money", "DOUBLE", "The strategy's part of the money. It is null if it has the whole account", "CNY"),
        Column("takes_over", "BOOLEAN", "It was given the holdings that no strategy had"),
        Column("rebalances", "BOOLEAN", "It was told to rebalance"),
        Column("symbol", "VARCHAR", "The security"),
        Column("side", "VARCHAR", "`buy` or `sell`"),
        Column("shares", "DOUBLE", "The shares ordered", "shares"),
        Column("netted", "DOUBLE", "Of those, the shares that another strategy takes or gives", "shares"),
        Column("type", "VARCHAR", "The type of the order"),
        Column("price", "DOUBLE", "Its limit or trigger price", "CNY"),
        Column("reason", "VARCHAR", "Why the strategy wants it"),
        Column("missed_since", "DATE", "If it is listed again, the day for which it was first listed"),
    ),
    key=("account", "trade_date", "strategy", "line"),
    replace_by=("account", "trade_date"),
    layer="ledger",
    instrument="",
    is_of_accounts=True,
)
