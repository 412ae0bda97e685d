from stock_assets.datasets.common import DAILY_RULES, SOURCE, SYMBOL, TRADE_DATE
from stock_assets.datasets.declaration import Column, Dataset, Rule

DATASET = Dataset(
    name="longhubang",
    title="Dragon-tiger list",
    description="The dragon-tiger list: a row for each stock, day and reason. Amounts repeat across reasons, and span "
    "three days for a three-day reason, so never sum them.",
    columns=(
        SYMBOL,
        TRADE_DATE,
        Column("reason", "VARCHAR", "Why it is listed, in the source's words"),
        Column("close", "DOUBLE", "The day's close", "CNY"),
        Column("amount", "DOUBLE", "Value traded over the reason's days", "CNY"),
        Column("buy_amount", "DOUBLE", "Bought by the listed seats", "CNY"),
        Column("sell_amount", "DOUBLE", "Sold by the listed seats", "CNY"),
        Column("net_amount", "DOUBLE", "Bought minus sold", "CNY"),
        SOURCE,
    ),
    key=("symbol", "trade_date", "reason"),
    replace_by=("symbol", "trade_date"),
    empty_when="never",
    rules=(
        *DAILY_RULES,
        Rule("has_reason", "missing(reason)", "reject", 75, "It has a reason"),
        Rule(
            "amounts_not_negative",
            "amount < 0 or buy_amount < 0 or sell_amount < 0",
            "reject",
            70,
            "No gross amount is negative",
        ),
        Rule("net_adds_up", "abs(buy_amount - sell_amount - net_amount) > 100", "warn", 20, "Net is bought minus sold"),
    ),
)
