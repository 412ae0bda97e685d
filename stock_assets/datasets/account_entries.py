from stock_assets.datasets.accounts import ACCOUNT
from stock_assets.datasets.common import READABLE
from stock_assets.datasets.declaration import Column, Dataset, Rule

DATASET = Dataset(
    name="account_entries",
    title="Account entries",
    description="The lines of your brokers' statements, and those that you entered by hand.",
    columns=(
        ACCOUNT,
        Column("trade_date", "DATE", "Its day, or the next trading day if the market was closed"),
        Column("line", "BIGINT", "Its place among the day's lines"),
        Column("time", "TIME", "Its time, if the statement has one"),
        Column("kind", "VARCHAR", "What it is, such as `buy`, `deposit` or `dividend_tax`"),
        Column("business", "VARCHAR", "The broker's word for it"),
        Column("symbol", "VARCHAR", "The security, or else the code of a repo or a subscription"),
        Column("name", "VARCHAR", "The security's name in the statement"),
        Column("shares", "DOUBLE", "The change in the holding", "shares"),
        Column("price", "DOUBLE", "The price, or a repo's rate", "CNY"),
        Column("cash", "DOUBLE", "The change in cash, after fees", "CNY"),
        Column("fees", "DOUBLE", "All the fees of a trade, with its stamp duty", "CNY"),
        Column("stamp_duty", "DOUBLE", "The stamp duty, if the statement gives it", "CNY"),
        Column("cash_balance", "DOUBLE", "The cash that the statement shows after it", "CNY"),
        Column("share_balance", "DOUBLE", "The holding that the statement shows after it", "shares"),
        Column("source", "VARCHAR", "`statement`, or else `fills` or `hand` until the statement comes"),
    ),
    key=("account", "trade_date", "line"),
    instrument="",
    is_imported=True,
    is_of_accounts=True,
    rules=(
        READABLE,
        Rule("known_kind", "missing(kind)", "reject", 90, "It is of a known kind. `accounts.NAME.kinds` can name one"),
        Rule(
            "complete",
            "not missing(kind) and (missing(cash) or missing(shares) or (shares != 0 and missing(symbol))"
            " or ((kind == 'buy' or kind == 'sell') and (shares == 0 or missing(price) or price <= 0)))",
            "reject",
            80,
            "It has the code, the shares and the money that its kind needs",
        ),
        Rule(
            "cash_fits",
            "(kind == 'buy' or kind == 'sell') and (fees < -0.05 - 0.001 * abs(cash) or fees > 50 + 0.05 * abs(cash))",
            "reject",
            70,
            "A trade's money is its shares times its price, apart from fees",
        ),
    ),
)
