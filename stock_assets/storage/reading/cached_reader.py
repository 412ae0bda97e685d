"""Running our own queries through the cache."""

from collections.abc import Callable
from datetime import date
from functools import cached_property
from typing import TYPE_CHECKING, Any

from stock_assets.market.calendar import ONE_DAY
from stock_assets.storage.reading.reader import Reader
from stock_assets.storage.reading.snapshot import require_declared

if TYPE_CHECKING:
    import numpy as np
    import pyarrow as pa

Reads = tuple[str, ...] | None


class CachedReader:
    """Reads some days of one version. A result is cached until a table that it `reads` is changed on those days.

    Where `reads` is None, it may read any table, and the date.
    """

    def __init__(self, reader: Reader, version: int, last: date = date.max, first: date = date.min) -> None:
        self._reader = reader
        self._version = version
        self.first = first
        self.last = last
        # The entries of each block take one another's place, and so do those of no block.
        self._block = ""
        self._states: dict[Reads, object] = {}
        self._blocks: dict[tuple[str, ...], list[CachedReader]] = {}

    @property
    def is_usable(self) -> bool:
        return self._reader.store.cache.is_usable

    @cached_property
    def _run(self) -> "Callable[[str, dict[str, Any]], pa.Table]":
        return self._reader.over(self.first, self.last, self._version)

    def read(self, query: str, values: dict[str, Any]) -> "pa.Table":
        """Runs a query without the cache."""
        return self._run(query, values)

    def _state_of(self, reads: Reads) -> object:
        if reads not in self._states:
            self._states[reads] = self._read_state(reads)
        return self._states[reads]

    def _read_state(self, reads: Reads) -> object:
        store = self._reader.store
        catalog = store.catalog
        if reads is None:
            return catalog.stamp(version=self._version), self.first, self.last, date.today()
        tables = sorted(store.tables_behind(reads))
        by_day = [table for table in tables if store.tables[table].is_by_day]
        records = [table for table in tables if table not in by_day]
        return (
            catalog.stamp(records, self._version) if records else None,
            (catalog.stamp_of_days(by_day, self.first, self.last, self._version), self.first, self.last)
            if by_day
            else None,
        )

    def query(self, query: str, values: dict[str, Any], reads: Reads = None) -> "pa.Table":
        """The query must not read the ledger's tables, which change without a new version."""
        store = self._reader.store

        def run() -> "pa.Table":
            if reads is not None:
                require_declared(store, query, reads)
            return self.read(query, values)

        return self.table((query, values), reads, run)

    def table(self, name: object, reads: Reads, make: "Callable[[], pa.Table]") -> "pa.Table":
        return self._reader.store.cache.table((name, self._block), make, self._state_of(reads))

    def query_blocks(self, query: str, reads: tuple[str, ...]) -> "pa.Table":
        """Runs the query on each block of days apart, so that a new day runs it on the newest block alone."""
        import pyarrow as pa

        blocks = list(self.blocks(reads))
        if not blocks or not self.is_usable:
            return self.query(query, {}, reads)
        if blocks[-1].last > self.last:
            blocks[-1] = self._block_of("last", blocks[-1].first, self.last)
        return pa.concat_tables(block.query(query, {}, reads) for block in blocks)

    def arrays(
        self, name: object, key: object, reads: Reads, make: "Callable[[], dict[str, np.ndarray]]"
    ) -> "dict[str, np.ndarray]":
        """Only the arrays that were made last are kept under one name. `key` has what else they depend on."""
        return self._reader.store.cache.arrays((name, self._block), make, (key, self._state_of(reads)))

    def through(self, last: date) -> "CachedReader":
        """Returns a reader whose entries later days leave as they are."""
        return CachedReader(self._reader, self._version, last, self.first)

    def since(self, first: date) -> "CachedReader":
        return CachedReader(self._reader, self._version, self.last, first)

    def blocks(self, tables: tuple[str, ...]) -> "list[CachedReader]":
        """Cuts the days of these tables into years, of which the newest month is a block of its own.

        The cuts do not depend on the last day that is read, so every study takes the same blocks.
        """
        if tables not in self._blocks:
            days = self._reader.store.catalog.days_written(self._reader.store.tables_behind(tables), self._version)
            self._blocks[tables] = self._blocks_between(*days) if days else []
        return self._blocks[tables]

    def _blocks_between(self, oldest: date, newest: date) -> "list[CachedReader]":
        month = newest.replace(day=1)
        spans = {
            str(year): (date(year, 1, 1), min(date(year, 12, 31), month - ONE_DAY))
            for year in range(oldest.year, newest.year + 1)
        }
        spans["newest month"] = month, newest
        return [
            self._block_of(name, first, last)
            for name, (first, last) in spans.items()
            if first <= min(last, self.last) and last >= oldest
        ]

    def _block_of(self, name: str, first: date, last: date) -> "CachedReader":
        block = CachedReader(self._reader, self._version, last, first)
        block._block = name
        return block
