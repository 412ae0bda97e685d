"""Holding an import's rows until every file is read: in memory while they are few, and then on disk."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.collector.buffer import joined
from stock_assets.collector.files.format import Packed, Reading
from stock_assets.collector.files.packed import unpacked
from stock_assets.datasets import dataset_named
from stock_assets.datasets.batches.columns import split_by_span
from stock_assets.datasets.batches.layouts import Piece
from stock_assets.datasets.declaration import Dataset

# These are shares of the memory allowed. Cleaning makes about ten times a chunk's size in copies.
_HELD = 1 / 16
_CHUNK = 1 / 40
_OPTIONS = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)


def _symbols(table: pa.Table) -> pa.ChunkedArray:
    return table["_symbol"].cast(pa.string()).fill_null("")


@dataclass
class _Part:
    """A part holds rows of one span and layout, in memory or in a file."""

    layout: str
    size: int
    rows: pa.Table | Path
    # Once the part is on disk, this holds the size of each symbol's rows in bytes.
    sizes: dict[str, float] | None = None

    def table(self) -> pa.Table:
        if not isinstance(self.rows, Path):
            return self.rows
        with pa.ipc.open_file(self.rows) as file:
            return file.read_all()

    def by_symbol(self) -> dict[str, float]:
        if self.sizes is not None:
            return self.sizes
        table = self.table()
        symbols, counts = pc.value_counts(_symbols(table)).flatten()
        return dict(zip(symbols.to_pylist(), (counts.to_numpy() * self.size / table.num_rows).tolist(), strict=True))


@dataclass
class RowBuffer:
    folder: Path
    memory_bytes: int
    # These two hold the rows as they were read, by dataset and layout.
    _tables: dict[str, dict[str, list[pa.Table]]] = field(default_factory=dict)
    _packed: dict[str, dict[str, list[Packed]]] = field(default_factory=dict)
    _held: int = 0
    # This holds the parts that were written to disk, by dataset and span.
    _on_disk: dict[str, dict[str, list[_Part]]] = field(default_factory=dict)
    _files: int = 0

    def add(self, parts: dict[str, Reading | Packed]) -> None:
        for dataset, part in parts.items():
            if isinstance(part, Packed):
                self._packed.setdefault(dataset, {}).setdefault(part.layout, []).append(part)
                self._held += part.records.nbytes + part.days.nbytes
            else:
                self._tables.setdefault(dataset, {}).setdefault(part.layout, []).append(part.table)
                self._held += part.table.nbytes
        if self._held > _HELD * self.memory_bytes:
            self._spill()

    def _taken(self, dataset: Dataset) -> dict[str, list[_Part]]:
        by_layout: dict[str, Iterable[pa.Table]] = {**self._tables.pop(dataset.name, {})}
        for layout, files in self._packed.pop(dataset.name, {}).items():
            by_layout[layout] = unpacked(files)
        spans: dict[str, list[_Part]] = {}
        while by_layout:
            layout, tables = by_layout.popitem()
            for days, part in (split for table in tables for split in split_by_span(dataset.raw, table)):
                spans.setdefault(dataset.raw.span_of(min(days)), []).append(_Part(layout, part.nbytes, part))
        return spans

    def _spill(self) -> None:
        for name in {*self._tables, *self._packed}:
            spans = self._taken(dataset_named(name))
            for span in list(spans):
                for piece in _pieces(spans.pop(span)):
                    self._on_disk.setdefault(name, {}).setdefault(span, []).append(self._written(name, piece))
        self._held = 0

    def _written(self, dataset: str, piece: Piece) -> _Part:
        part = _Part(piece.layout, piece.table.nbytes, piece.table)
        self._files = self._files + 1
        path = self.folder / str(self._files)
        with pa.ipc.new_file(path, piece.table.schema, options=_OPTIONS) as file:
            file.write_table(piece.table)
        return _Part(part.layout, part.size, path, {} if dataset_named(dataset).span == "year" else part.by_symbol())

    def batches(self, dataset: Dataset) -> Iterator[Iterable[list[Piece]]]:
        """Yields a batch for each span, oldest first.

        It comes in chunks that each have all the rows of their stocks.
        """
        if self._on_disk:
            self._spill()
        spans = self._on_disk.pop(dataset.name, None) or self._taken(dataset)
        for span in sorted(spans):
            if dataset.has_reports or dataset.is_security_list:
                # Two statements of one report share a key, and the store joins their columns.
                yield from ([[piece]] for piece in _pieces(spans.pop(span)))
            else:
                yield self._chunks(dataset, spans.pop(span))

    def _chunks(self, dataset: Dataset, parts: list[_Part]) -> Iterator[list[Piece]]:
        most = _CHUNK * self.memory_bytes
        if dataset.span == "year":
            yield _pieces(parts)
            return
        if sum(part.size for part in parts) <= most:
            yield _in_fixed_order(_pieces(parts))
            return
        held = [part.by_symbol() for part in parts]
        sizes = Counter[str]()
        chunks: dict[int, list[str]] = {}
        total = 0.0
        for held_rows in held:
            sizes.update(held_rows)
        for symbol in sorted(sizes):
            chunks.setdefault(int(total // most), []).append(symbol)
            total += sizes[symbol]
        for symbols in chunks.values():
            among = (
                part for part, held_rows in zip(parts, held, strict=True) if not held_rows.keys().isdisjoint(symbols)
            )
            yield _in_fixed_order(_pieces([_Part(part.layout, 0, _of(part.table(), symbols)) for part in among]))


def _in_fixed_order(pieces: list[Piece]) -> list[Piece]:
    """Sorts the pieces by layout and schema.

    The first of two equal rows is kept, and which that is must not depend on which files a chunk happens to draw on.
    """
    return sorted(pieces, key=lambda piece: (piece.layout, str(piece.table.schema)))


def _of(table: pa.Table, symbols: list[str]) -> pa.Table:
    return table.filter(pc.is_in(_symbols(table), pa.array(symbols)))


def _pieces(parts: list[_Part]) -> list[Piece]:
    """Joins the parts into pieces. It empties the list, so that the rows are held in memory only once."""
    by_layout: dict[str, list[pa.Table]] = {}
    for part in parts:
        by_layout.setdefault(part.layout, []).append(part.table())
    parts.clear()
    pieces = [piece for layout in sorted(by_layout) for piece in joined(layout, by_layout.pop(layout))]
    return sorted(pieces, key=lambda piece: "_is_update" in piece.table.column_names)
