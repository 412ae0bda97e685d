"""Running our own queries through the cache."""

from collections.abc import Callable
from datetime import date
from typing import TYPE_CHECKING, Any

from stock_assets.storage.catalog.records import Stamp
from stock_assets.storage.reading.reader import Reader
from stock_assets.storage.reading.snapshot import require_declared

if TYPE_CHECKING:
    import numpy as np
    import pyarrow as pa


class CachedReader:
    """Reads one version, through a last day. A result is cached until a table that it `reads` is changed.

    Where `reads` is None, it may read any table, and the date.
    """

    def __init__(self, reader: Reader, version: int, last: date = date.max) -> None:
        self._reader = reader
        self._version = version
        self._last = last
        self._stamps: dict[tuple[str, ...] | None, Stamp] = {}

    def _state_of(self, reads: tuple[str, ...] | None) -> object:
        if reads not in self._stamps:
            self._stamps[reads] = self._reader.store.stamp(reads, self._version)
        return self._stamps[reads], self._last, date.today() if reads is None else None

    def query(self, query: str, values: dict[str, Any], reads: tuple[str, ...] | None = None) -> "pa.Table":
        """The query must not read the ledger's tables, which change without a new version."""
        store = self._reader.store

        def run() -> "pa.Table":
            if reads is not None:
                require_declared(store, query, reads)
            return self._reader.over(last=self._last, version=self._version)(query, values)

        return store.cache.table((query, values, self._state_of(reads)), run)

    def arrays(
        self, key: object, reads: tuple[str, ...] | None, make: "Callable[[], dict[str, np.ndarray]]"
    ) -> "dict[str, np.ndarray]":
        return self._reader.store.cache.arrays((key, self._state_of(reads)), make)
