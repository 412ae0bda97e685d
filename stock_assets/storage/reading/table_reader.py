"""Reading some days of one table on demand, for an asset that does not want them all in memory."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING, Any

from stock_assets.datasets.declaration import Dataset
from stock_assets.storage.reading.snapshot import user_errors
from stock_assets.storage.sqltext import identifier
from stock_assets.storage.store import Store

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class TableReader:
    """A table reader holds no connection, and always reads the same version."""

    _store: Store
    _dataset: Dataset
    version: int
    first: date = date.min
    last: date = date.max

    @property
    def _name(self) -> str:
        return identifier(self._dataset.name.removeprefix("raw/"))

    def sql(self, query: str, params: Sequence[Any] | Mapping[str, Any] | None = None) -> "pd.DataFrame":
        """Runs a DuckDB query in which the table's name stands for these days of it."""
        parts = self._store.catalog.parts(self._dataset.name, self.first, self.last, self.version)
        with self._store.connect() as duck, user_errors(self._store):
            duck.execute(f"CREATE VIEW {self._name} AS {self._store.select(duck, self._dataset, parts)}")
            frame = duck.execute(query, params).df()
        frame.attrs.update(version=self.version, synthetic=self._store.home.is_synthetic)
        return frame

    def frame(self, columns: Sequence[str] | None = None) -> "pd.DataFrame":
        """Returns the rows in the order of the table's key. The key's columns are always among those returned."""
        key = self._dataset.key
        wanted = ", ".join(map(identifier, dict.fromkeys((*key, *columns)))) if columns else "*"
        return self.sql(f"SELECT {wanted} FROM {self._name} ORDER BY {', '.join(map(identifier, key))}")
