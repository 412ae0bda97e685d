"""The backup engine: Parquet files kept whole in SQLite, while their folder cannot take them."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from duckdb import DuckDBPyConnection

from stock_assets.datasets.declaration import Dataset
from stock_assets.storage.catalog import sqlite
from stock_assets.storage.engines.duckdb import ParquetEngine
from stock_assets.storage.files import replacing
from stock_assets.storage.sqltext import parquet_rows

STANDBY = "standby"


class StandbyEngine:
    def __init__(self, database: Path, copies: Path, parquet: ParquetEngine) -> None:
        self.database = database
        self.copies = copies
        self._parquet = parquet

    def put(self, dataset: Dataset, segment: str, staged: Path) -> None:
        sqlite.create(self.database)
        with sqlite.writing(self.database) as connection, staged.open("rb") as file:
            connection.execute("CREATE TABLE IF NOT EXISTS files (name TEXT PRIMARY KEY, content BLOB)")
            made = connection.execute("INSERT INTO files VALUES (?, zeroblob(?))", [segment, staged.stat().st_size])
            with connection.blobopen("files", "content", made.lastrowid or 0) as blob:
                shutil.copyfileobj(file, blob)

    def names(self) -> dict[str, int]:
        if not self.database.exists():
            return {}
        with sqlite.reading(self.database) as connection:
            has_table = connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'files'").fetchone()
            return dict(connection.execute("SELECT name, rowid FROM files")) if has_table else {}

    def path(self, segment: str) -> Path:
        """Returns the path of a copy that DuckDB can read.

        If the segment has moved back to the data folder since the catalog was read, it returns the path there.
        """
        copy = self.copies / f"{segment.replace('/', '-')}.parquet"
        if not copy.exists() and self.names():
            self.copies.mkdir(parents=True, exist_ok=True)
            with sqlite.opened(self.database) as connection:
                connection.execute("BEGIN")
                for (row,) in connection.execute("SELECT rowid FROM files WHERE name = ?", [segment]).fetchall():
                    blob = connection.blobopen("files", "content", row, readonly=True)
                    with blob, replacing(copy) as temporary, temporary.open("wb") as file:
                        shutil.copyfileobj(blob, file)
        return copy if copy.exists() else self._parquet.path(segment)

    def select(self, duck: DuckDBPyConnection, dataset: Dataset, segments: Sequence[str]) -> str:
        return parquet_rows(map(self.path, segments))

    def delete(self, segment: str) -> None:
        if segment in self.names():
            with sqlite.writing(self.database) as connection:
                connection.execute("DELETE FROM files WHERE name = ?", [segment])
