"""Running the project's own queries over the store."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING, Any

from duckdb import DuckDBPyConnection

from stock_assets.storage.reading.snapshot import Snapshot
from stock_assets.storage.store import Store

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True)
class Reader:
    store: Store
    duck: DuckDBPyConnection

    def over(
        self, first: date = date.min, last: date = date.max, version: int | None = None, **tables: "pa.Table"
    ) -> "Callable[[str, dict[str, Any]], pa.Table]":
        """Returns a function that runs a query on these days of one version. It can also read the `given` tables."""
        for name, table in tables.items():
            self.duck.register(name, table)
        snapshot = Snapshot(self.store, self.duck, version)
        return lambda query, values: snapshot.arrow(query, values, first, last)

    def query(self, query: str, values: dict[str, Any] | None = None) -> "pa.Table":
        """Runs a query on all the days of the newest version."""
        return self.over()(query, values or {})
