"""Keeping the user's real accounts from a language model, unless `assistant.allow_accounts` is set."""

import re
from datetime import date

from stock_assets.datasets.accounts import RECORDS, STATEMENT
from stock_assets.storage.reading.snapshot import Snapshot
from stock_assets.storage.sqltext import literal
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

# Orders for given holdings show an account too.
_PRIVATE_RESULTS = "kind IN ('account', 'account_orders', 'orders')"
_TABLES_ABOUT_DATASETS = ("quarantine", "versions", "cleaning_reports", "verdicts", "messages")


class WithoutAccounts(Snapshot):
    """Shows the store without the accounts' tables, and without the rows of other tables that tell of them."""

    def prepare(self, query: str) -> None:
        # An empty table would look like an empty account.
        if not set(re.findall(r"\w+", query.lower())).isdisjoint(self._hidden):
            raise StockAssetsError(Message("The user's accounts are private. `assistant.allow_accounts` shows them."))
        super().prepare(query)

    @property
    def _hidden(self) -> list[str]:
        return [name for name, dataset in self.store.tables.items() if dataset.is_of_accounts]

    def select(self, table: str, first: date = date.min, last: date = date.max) -> str:
        rows = super().select(table, first, last)
        hidden = ["true"] if table in self._hidden else []
        if table == "results":
            hidden.append(_PRIVATE_RESULTS)
        if table in _TABLES_ABOUT_DATASETS:
            hidden.append(f"replace(dataset, 'raw/', '') IN ({', '.join(map(literal, self._hidden))})")
        if table == "versions":
            hidden.append(f"source = {literal(STATEMENT)}")
        if table == "messages" and any(self.store.catalog.is_written(name, self.version) for name in RECORDS):
            # The error of a failed step can quote a balance.
            hidden.append("type = 'ERROR' AND dataset IS NULL")
        return f"SELECT * FROM ({rows}) WHERE ({' OR '.join(hidden)}) IS NOT TRUE" if hidden else rows
