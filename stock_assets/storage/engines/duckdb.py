"""Segments as Parquet files, which DuckDB reads in place."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from duckdb import DuckDBPyConnection

from stock_assets.datasets.declaration import Dataset
from stock_assets.storage.files import flush, replacing
from stock_assets.storage.sqltext import parquet_rows


class ParquetEngine:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, segment: str) -> Path:
        return self.folder / f"{segment}.parquet"

    def put(self, dataset: Dataset, segment: str, staged: Path) -> None:
        target = self.path(segment)
        target.parent.mkdir(parents=True, exist_ok=True)
        with replacing(target) as temporary:
            shutil.copyfile(staged, temporary)
        flush(target.parent)

    def select(self, duck: DuckDBPyConnection, dataset: Dataset, segments: Sequence[str]) -> str:
        return parquet_rows(map(self.path, segments))

    def delete(self, segment: str) -> None:
        self.path(segment).unlink(missing_ok=True)
