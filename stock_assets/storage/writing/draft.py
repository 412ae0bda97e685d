"""Rows on their way into the store. They wait in staging files, so that a batch need not fit in memory."""

from collections import Counter
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from stock_assets.datasets.batches.columns import split_by_span
from stock_assets.datasets.declaration import Dataset
from stock_assets.storage.engines.packing import packed, writer_options
from stock_assets.storage.files import unique_name

# Rows are sorted by symbol, so small row groups let one stock's history skip most of a file.
ROW_GROUP_ROWS = 65_536
# In a month's file of minute bars, the days up to this one come first, so that reading one day skips half of the file.
MID_MONTH = 15


def is_halved(dataset: Dataset) -> bool:
    return dataset.span == "month" and dataset.layer != "raw"


def _halves(dataset: Dataset, table: pa.Table) -> list[pa.Table]:
    if not is_halved(dataset):
        return [table]
    is_late = pc.greater(pc.day(table[dataset.day_column]), MID_MONTH).fill_null(False)
    return [half for half in (table.filter(pc.invert(is_late)), table.filter(is_late)) if half.num_rows]


@dataclass(frozen=True)
class Staged:
    path: Path
    layout: str | None
    rows_by_day: dict[date, int]


class Draft:
    def __init__(self, dataset: Dataset, folder: Path) -> None:
        self.dataset = dataset
        self.folder = folder
        self.files: list[Staged] = []
        folder.mkdir(parents=True, exist_ok=True)

    def new_path(self) -> Path:
        return self.folder / f"{unique_name()}.parquet"

    def add(self, table: pa.Table, layout: str | None = None) -> None:
        for rows_by_day, rows in split_by_span(self.dataset, table):
            staged = Staged(self.new_path(), layout, rows_by_day)
            part = packed(self.dataset, rows)
            self.files.append(staged)
            with pq.ParquetWriter(staged.path, part.schema, **writer_options(self.dataset, part.schema)) as writer:
                for half in _halves(self.dataset, part):
                    writer.write_table(half, ROW_GROUP_ROWS)

    @property
    def rows_by_day(self) -> Counter[date]:
        total: Counter[date] = Counter()
        for staged in self.files:
            total.update(staged.rows_by_day)
        return total

    def discard(self) -> None:
        for staged in self.files:
            staged.path.unlink(missing_ok=True)
        self.files.clear()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.discard()
