"""Running our own queries through the cache."""

import re
from collections.abc import Callable
from datetime import date
from functools import cached_property
from typing import TYPE_CHECKING, Any

from stock_assets.storage.reading.reader import Reader

if TYPE_CHECKING:
    import numpy as np
    import pyarrow as pa


class CachedReader:
    """It reads one version, through a last day. A query's result holds until a table that it reads is changed."""

    def __init__(self, reader: Reader, version: int, last: date = date.max) -> None:
        self._reader = reader
        self._version = version
        self._last = last

    @cached_property
    def _identities(self) -> dict[str, tuple[object, ...]]:
        return self._reader.store.catalog.identities(self._version)

    def _content_of(self, query: str) -> list[object]:
        """Returns what stands for the tables that a query names, and for those behind its views."""
        tables = self._reader.store.tables
        words = set(re.findall(r"\w+", query.lower()))
        found: list[object] = [date.today()] if "current_date" in words else []
        for name in sorted(words & tables.keys()):
            view = tables[name].query
            if view:
                found += ([date.today()] if "current_date" in view else []) + self._content_of(
                    " ".join(tables[name].inputs)
                )
            else:
                found.append((name, self._identities.get(name)))
        return found

    def query(self, query: str, values: dict[str, Any], first: date = date.min) -> "pa.Table":
        """The query must not read the ledger's tables, which change without a new version."""
        key = query, values, first, self._last, self._content_of(query)
        return self._reader.store.cache.table(
            key, lambda: self._reader.over(first, self._last, self._version)(query, values)
        )

    def arrays(
        self, key: object, query: str | None, make: "Callable[[], dict[str, np.ndarray]]"
    ) -> "dict[str, np.ndarray]":
        """Keeps what is worked out from the tables of a query. With None, it may read any table."""
        content = [date.today(), *sorted(self._identities.items())] if query is None else self._content_of(query)
        return self._reader.store.cache.arrays((key, query, self._last, content), make)
