from stock_assets.datasets.accounts import ACCOUNT, LEDGER_INPUTS
from stock_assets.datasets.common import TRADE_DATE
from stock_assets.datasets.declaration import Column, Dataset, Rule

DATASET = Dataset(
    name="account_daily",
    title="Account equity",
    description="Each real account's cash and equity at each close, held against the broker's own balances.",
    columns=(
        ACCOUNT,
        TRADE_DATE,
        Column("cash", "DOUBLE", "The cash", "CNY"),
        Column("holdings", "DOUBLE", "The value of the holdings", "CNY"),
        Column("receivable", "DOUBLE", "Money in repos and subscriptions, and distributions still to come", "CNY"),
        Column("equity", "DOUBLE", "The sum of the three", "CNY"),
        Column("net_deposits", "DOUBLE", "The money and securities brought in on the day, less those taken out", "CNY"),
        Column("cash_mismatch", "VARCHAR", "If the cash is not the broker's, the first line at which they part"),
        Column("shares_mismatch", "VARCHAR", "The same for the holdings"),
        Column("unread_line", "VARCHAR", "The first line so far that is in quarantine"),
    ),
    key=("account", "trade_date"),
    layer="analysis",
    instrument="",
    consults=LEDGER_INPUTS,
    is_of_accounts=True,
    rules=(
        Rule("cash_agrees", "not missing(cash_mismatch)", "warn", 30, "The cash is what the broker says"),
        Rule("shares_agree", "not missing(shares_mismatch)", "warn", 20, "Each holding is what the broker says"),
        Rule("all_lines_read", "not missing(unread_line)", "warn", 10, "No line of the account is in quarantine"),
    ),
)
