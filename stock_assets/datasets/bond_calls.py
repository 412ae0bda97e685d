from stock_assets.datasets.common import IDENTITY_RULES, SOURCE, SYMBOL
from stock_assets.datasets.declaration import Column, Dataset, Rule

DATASET = Dataset(
    name="bond_calls",
    title="Bond redemptions",
    description="Announcements that a convertible bond will be called, may be, or will not be.",
    columns=(
        SYMBOL,
        Column("announce_date", "DATE", "When it was announced"),
        Column("status", "VARCHAR", "What was announced, in the source's words"),
        Column("record_date", "DATE", "Holders at this day's close are paid out"),
        Column("call_date", "DATE", "When it is redeemed"),
        Column("call_price", "DOUBLE", "Paid for 100 yuan of face value, before tax", "CNY"),
        SOURCE,
    ),
    key=("symbol", "announce_date", "status"),
    instrument="convertible",
    history="records",
    day_column=None,
    is_optional=True,
    rules=(
        *IDENTITY_RULES,
        Rule("dated", "missing(announce_date) or call_price < 0", "reject", 70, "It has a date, and no negative price"),
    ),
)
