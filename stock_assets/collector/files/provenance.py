"""Remembering which file of an import held which securities and days."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.collector.files.format import Packed, Reading


@dataclass(frozen=True)
class _Contents:
    path: Path
    symbols: pa.Array
    first: np.datetime64
    last: np.datetime64

    def among(self, rows: pa.Table) -> pa.Table:
        days = rows["trade_date"].to_numpy()
        rows = rows.filter((self.first <= days) & (days <= self.last))
        return rows.filter(pc.is_in(rows["symbol"], self.symbols))


@dataclass
class FileIndex:
    _by_dataset: dict[str, list[_Contents]] = field(default_factory=dict)
    # This has the files of one security each, which are found without a search.
    _by_symbol: dict[tuple[str, str], list[_Contents]] = field(default_factory=dict)

    def add(self, path: Path, parts: dict[str, Reading | Packed]) -> None:
        for dataset, part in parts.items():
            if isinstance(part, Packed):
                symbols = pa.array([part.symbol])
                days = part.days
            else:
                symbols = part.table["_symbol"].unique().cast(pa.string())
                days = part.table["_day"].to_numpy()
            if not len(days):
                continue
            contents = _Contents(path.absolute(), symbols, np.fmin.reduce(days), np.fmax.reduce(days))
            if len(symbols) == 1:
                self._by_symbol.setdefault((dataset, symbols[0].as_py()), []).append(contents)
            else:
                self._by_dataset.setdefault(dataset, []).append(contents)

    def find(self, dataset: str, symbol: str, day: date) -> Path | None:
        """Returns the file that held the security's row of the day, unless more than one may have."""
        files = (*self._by_symbol.get((dataset, symbol), ()), *self._by_dataset.get(dataset, ()))
        moment = np.datetime64(day)
        paths = {
            file.path for file in files if file.first <= moment <= file.last and file.symbols.index(symbol).as_py() >= 0
        }
        return paths.pop() if len(paths) == 1 else None

    def rows_by_file(self, dataset: str, rows: pa.Table) -> Iterator[tuple[Path, pa.Table]]:
        """Yields each file with those of the rows that it may have held. They must be sorted by `symbol`."""
        by_symbol = pc.value_counts(rows["symbol"])
        start = 0
        for symbol, count in zip(*(column.to_pylist() for column in by_symbol.flatten()), strict=True):
            for contents in self._by_symbol.get((dataset, symbol), ()):
                yield contents.path, contents.among(rows.slice(start, count))
            start += count
        for contents in self._by_dataset.get(dataset, ()):
            yield contents.path, contents.among(rows)
