"""Reading raw rows back, as the pieces that were delivered."""

from collections.abc import Collection, Iterator
from datetime import date

import pyarrow.parquet as pq

from stock_assets.datasets.batches.columns import on_days
from stock_assets.datasets.batches.layouts import Piece
from stock_assets.datasets.declaration import Dataset
from stock_assets.storage.catalog.records import Part
from stock_assets.storage.store import Store
from stock_assets.text.errors import StockAssetsError


def raw_pieces(store: Store, dataset: Dataset, days: Collection[date], version: int) -> Iterator[Piece]:
    """Yields the newest delivery of each day, one segment at a time."""
    wanted = set(days)
    segments: dict[str, list[Part]] = {}
    for part in store.catalog.parts(dataset.raw.name, min(wanted), max(wanted), version):
        if part.segment and part.layout and part.day in wanted:
            segments.setdefault(part.segment, []).append(part)
    for parts in segments.values():
        reason = store.why_unreachable(parts[0])
        if reason:
            raise StockAssetsError(reason)
        with pq.ParquetFile(store.file_of(parts[0].segment, parts[0].engine)) as file:
            yield Piece(str(parts[0].layout), on_days(file.read(), "_day", [part.day for part in parts]))
