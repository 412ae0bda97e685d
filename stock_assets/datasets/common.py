"""Columns and rules that many datasets share."""

from stock_assets.datasets.declaration import Column, Rule

SYMBOL = Column("symbol", "VARCHAR", "Code and exchange, such as 600519.SH. A renumbered stock has its current code")
TRADE_DATE = Column("trade_date", "DATE", "Trading day")
SOURCE = Column("source", "VARCHAR", "The vendor or file format that gave the row its values", provenance=True)
# This is the source of a row that holds what several rows of one key agreed on.
DISPUTED = "disputed"
# This is the source of a row that the user has corrected.
BY_USER = "user"

VALID_SYMBOL = Rule("valid_symbol", "not valid_symbol", "reject", 100, "The symbol is one of this table's kind")
TRADING_DAY = Rule("trading_day", "not trading_day", "reject", 95, "The date is a trading day, and not in the future")
READABLE = Rule("readable", "unreadable", "reject", 92, "Every value can be read as its column's type")
KEY_UNIQUE = Rule("key_unique", "conflicting", "reject", 80, "No other row has the same key and different values")
NOT_REPEATED = Rule(
    "not_repeated", "repeated", "reject", 79, "The row does not repeat an earlier one", counts_against_day=False
)

FINISHED = Rule(
    "finished", "written_before_close", "reject", 85, "The row was not written while the day was still trading"
)

IDENTITY_RULES = (VALID_SYMBOL, READABLE, KEY_UNIQUE, NOT_REPEATED)
DAILY_RULES = (*IDENTITY_RULES, TRADING_DAY, FINISHED)
CARRIED_OUT = Rule(
    "carried_out",
    "missing(ex_date)",
    "reject",
    90,
    "It has an ex-date, as a mere proposal does not",
    counts_against_day=False,
)
