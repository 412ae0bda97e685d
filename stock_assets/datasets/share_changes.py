from stock_assets.datasets.common import IDENTITY_RULES, SOURCE, SYMBOL
from stock_assets.datasets.declaration import Column, Dataset, Rule
from stock_assets.datasets.published_valuation import SHARES

DATASET = Dataset(
    name="share_changes",
    title="Changes of share counts",
    description="Each change in a stock's number of shares, by the day on which it took effect.",
    columns=(SYMBOL, Column("change_date", "DATE", "The first day with these counts"), *SHARES, SOURCE),
    key=("symbol", "change_date"),
    keeps_agreed=True,
    history="records",
    day_column=None,
    is_optional=True,
    rules=(
        *IDENTITY_RULES,
        Rule(
            "counted",
            "missing(change_date) or missing(total_shares) or total_shares <= 0 or float_shares < 0",
            "reject",
            70,
            "It has a date and a positive number of shares",
        ),
        Rule("float_within_total", "float_shares > 1.01 * total_shares", "warn", 20, "No more trade than were issued"),
    ),
)
