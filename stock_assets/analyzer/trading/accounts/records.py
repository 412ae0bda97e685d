"""What is stored about one account."""

from dataclasses import dataclass, replace
from datetime import date

import pandas as pd

from stock_assets.analyzer.panel.tail import Query
from stock_assets.datasets.accounts import RECORDS

_QUARANTINED = """SELECT trade_date, (original ->> 'line')::BIGINT AS line, original ->> 'business' AS business, reasons
    FROM quarantine WHERE dataset = 'account_entries' AND (original ->> 'account') = $account ORDER BY 1, 2"""
_NAMES = " UNION ".join(f"SELECT account FROM {table}" for table in RECORDS) + " ORDER BY 1"


@dataclass(frozen=True)
class Records:
    account: str
    entries: pd.DataFrame
    statements: pd.DataFrame
    snapshots: pd.DataFrame
    orders: pd.DataFrame
    quarantined: pd.DataFrame

    @property
    def is_empty(self) -> bool:
        return self.entries.empty and self.snapshots.empty

    @property
    def first_day(self) -> date:
        first: date = min([*self.entries["trade_date"][:1], *self.snapshots["trade_date"][:1]])
        return first

    @property
    def last_day(self) -> date:
        """Returns the last day of which anything is known. Orders are given only for a day that is known."""
        days = (table["trade_date"] for table in (self.entries, self.quarantined, self.snapshots, self.orders))
        last: date = max(column.max() for column in (*days, self.statements["last_day"]) if len(column))
        return last

    def with_orders_before(self, day: date) -> "Records":
        return replace(self, orders=self.orders[self.orders["trade_date"] < day])


def account_names(query: Query) -> list[str]:
    return list(query(_NAMES, {})["account"].to_pylist())


def read_records(query: Query, account: str) -> Records:
    def rows(text: str) -> pd.DataFrame:
        return query(text, {"account": account}).to_pandas()

    return Records(
        account,
        rows("FROM account_entries WHERE account = $account ORDER BY trade_date, line"),
        rows("FROM account_statements WHERE account = $account ORDER BY last_day, first_day"),
        rows("FROM account_snapshots WHERE account = $account ORDER BY trade_date, symbol"),
        rows("FROM account_orders WHERE account = $account ORDER BY trade_date, strategy, line"),
        rows(_QUARANTINED),
    )
