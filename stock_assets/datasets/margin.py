from stock_assets.datasets.common import IDENTITY_RULES, SOURCE, SYMBOL, TRADE_DATE, TRADING_DAY
from stock_assets.datasets.declaration import Column, Dataset, Rule

FIGURES = (
    Column("financing_balance", "DOUBLE", "Borrowed money still owed", "CNY"),
    Column("financing_bought", "DOUBLE", "Bought with borrowed money on the day", "CNY"),
    Column("financing_repaid", "DOUBLE", "Borrowed money repaid on the day", "CNY"),
    Column("short_balance", "DOUBLE", "Value of the borrowed shares still owed", "CNY"),
    Column("short_shares", "DOUBLE", "Borrowed shares still owed", "shares"),
    Column("short_sold", "DOUBLE", "Borrowed shares sold on the day", "shares"),
)

DATASET = Dataset(
    name="margin",
    title="Margin trading",
    description="Margin buying and short selling of each stock that allows them. A day's figures are published on the "
    "morning of the next trading day.",
    columns=(SYMBOL, TRADE_DATE, *FIGURES, SOURCE),
    key=("symbol", "trade_date"),
    is_published_next_day=True,
    is_optional=True,
    rules=(
        *IDENTITY_RULES,
        TRADING_DAY,
        Rule(
            "balances_sound",
            "missing(financing_balance) or financing_balance < 0 or short_balance < 0 or short_shares < 0",
            "reject",
            70,
            "The financing balance is present, and no balance is negative",
        ),
    ),
)
