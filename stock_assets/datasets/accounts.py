"""What the tables of real accounts share."""

from typing import NamedTuple

from stock_assets.datasets.declaration import Column

ACCOUNT = Column("account", "VARCHAR", "Your name for the account")
RECORDS = ("account_entries", "account_statements", "account_snapshots", "account_orders")
# An account's ledger begins with its first row in one of these.
OPENING_RECORDS = ("account_entries", "account_snapshots")
# An account's daily tables are computed from all of these.
_OF_THE_MARKET = ("kline", "fund_kline", "bond_kline", "corporate_actions", "fund_actions", "reference_prices")
LEDGER_INPUTS = (*RECORDS, "quarantine", *_OF_THE_MARKET)
# A line comes from one of these. A list of fills and a line entered by hand stand only until the statement comes.
STATEMENT = "statement"
FILLS = "fills"
BY_HAND = "hand"
HOLDINGS = "holdings"


class Direction(NamedTuple):
    """It is 1 for what comes in and -1 for what goes out. With 0 nothing moves, and with None the line's sign says."""

    shares: int
    cash: int | None


ENTRY_KINDS = {
    "buy": Direction(1, -1),
    "sell": Direction(-1, 1),
    "deposit": Direction(0, 1),
    "withdrawal": Direction(0, -1),
    "dividend": Direction(0, 1),
    "dividend_tax": Direction(0, -1),
    "interest": Direction(0, 1),
    "fee": Direction(0, -1),
    "bonus": Direction(1, None),
    "consolidation": Direction(-1, None),
    "repo": Direction(0, -1),
    "repo_maturity": Direction(0, 1),
    "subscription": Direction(0, -1),
    "refund": Direction(0, 1),
    "allotment": Direction(1, -1),
    "conversion_out": Direction(-1, 1),
    "conversion_in": Direction(1, None),
    "redemption": Direction(-1, 1),
    "transfer_in": Direction(1, None),
    "transfer_out": Direction(-1, None),
    "other": Direction(0, None),
    "notice": Direction(0, 0),
}
TRADES = ("buy", "sell")
