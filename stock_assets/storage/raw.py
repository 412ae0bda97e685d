"""Reading raw rows back, as the pieces that were delivered."""

from collections.abc import Collection, Iterator
from datetime import date

import pyarrow.parquet as pq

from stock_assets.datasets.batches import Piece
from stock_assets.datasets.batches.columns import on_days
from stock_assets.datasets.declaration import Dataset
from stock_assets.storage.store import Store


def raw_pieces(store: Store, dataset: Dataset, days: Collection[date], version: int) -> Iterator[Piece]:
    """The newest delivery of each day, one segment at a time."""
    wanted = set(days)
    segments: dict[tuple[str, str], list[date]] = {}
    for part in store.catalog.parts(dataset.raw.name, min(wanted), max(wanted), version):
        if part.segment and part.layout and part.day in wanted:
            segments.setdefault((part.segment, part.layout), []).append(part.day)
    for (segment, layout), own_days in segments.items():
        with pq.ParquetFile(store.parquet.path(segment)) as file:
            yield Piece(layout, on_days(file.read(), "_day", own_days))
