"""Gathering many small raw tables into few large pieces."""

from collections.abc import Callable

import pyarrow as pa

from stock_assets.datasets.batches.layouts import Piece

MAX_BYTES = 128 * 2**20


def joined(layout: str, tables: list[pa.Table]) -> list[Piece]:
    """Joins the tables into one piece for each set of fields and types, so that no raw value is converted."""
    by_schema: dict[pa.Schema, list[pa.Table]] = {}
    for table in tables:
        by_schema.setdefault(table.schema, []).append(table)
    return [Piece(layout, pa.concat_tables(alike).combine_chunks()) for alike in by_schema.values()]


class PieceBuffer:
    def __init__(self, keep: Callable[[Piece], None]) -> None:
        self._keep = keep
        self._tables: dict[str, list[pa.Table]] = {}
        self._bytes = 0

    def add(self, layout: str, table: pa.Table) -> None:
        if table.num_rows:
            self._tables.setdefault(layout, []).append(table)
            self._bytes += table.get_total_buffer_size()
        if self._bytes > MAX_BYTES:
            self.flush()

    def flush(self) -> None:
        while self._tables:
            for piece in joined(*self._tables.popitem()):
                self._keep(piece)
        self._bytes = 0
