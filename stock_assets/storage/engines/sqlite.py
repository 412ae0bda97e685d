"""Segments as rows of SQLite tables, one table for each dataset."""

import json
import sqlite3
from collections.abc import Iterable, Sequence
from hashlib import sha256
from pathlib import Path

from duckdb import DuckDBPyConnection

from stock_assets.datasets.declaration import Column, Dataset
from stock_assets.storage.cache import Cache
from stock_assets.storage.catalog import sqlite
from stock_assets.storage.files import unique_name
from stock_assets.storage.sqltext import identifier, literal, parquet_rows
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

# From so many rows on, a copy in Parquet is quicker to load.
MANY_ROWS = 2000


class SqliteEngine:
    def __init__(self, path: Path, cache: Cache | None = None) -> None:
        self.path = path
        self._cache = cache or Cache(None)

    def put(self, dataset: Dataset, segment: str, staged: Path) -> None:
        import pyarrow as pa
        import pyarrow.parquet as pq

        rows = pq.ParquetFile(staged).read()
        values = [(c.cast(pa.string()) if pa.types.is_temporal(c.type) else c).to_pylist() for c in rows.columns]
        table = identifier(dataset.name)
        sqlite.create(self.path)
        with sqlite.writing(self.path) as connection:
            connection.execute("CREATE TABLE IF NOT EXISTS _segments (name TEXT PRIMARY KEY, dataset)")
            connection.execute(f"CREATE TABLE IF NOT EXISTS {table} (_segment INTEGER NOT NULL)")
            connection.execute(
                f"CREATE INDEX IF NOT EXISTS {identifier(dataset.name + '_by_segment')} ON {table} (_segment)"
            )
            for name in [name for name in rows.column_names if name not in _columns(connection, dataset.name)]:
                connection.execute(f"ALTER TABLE {table} ADD COLUMN {identifier(name)}")
            number = connection.execute("INSERT INTO _segments VALUES (?, ?)", [segment, dataset.name]).lastrowid
            names = ", ".join(map(identifier, rows.column_names))
            slots = ", ".join("?" * rows.num_columns)
            connection.executemany(
                f"INSERT INTO {table} (_segment, {names}) VALUES ({number}, {slots})", zip(*values, strict=True)
            )

    def select(self, duck: DuckDBPyConnection, dataset: Dataset, segments: Sequence[str]) -> str:
        with sqlite.reading(self.path) as connection:
            stored = _columns(connection, dataset.name)
            columns = [column for column in dataset.columns if column.name in stored]
            named = "SELECT rowid FROM _segments WHERE name IN (SELECT value FROM json_each(?))"
            numbers = [row[0] for row in connection.execute(named, [json.dumps(list(segments))])] if stored else []
            if len(numbers) != len(segments):
                raise StockAssetsError(
                    Message(
                        "{path} lacks rows of {dataset} that the catalog names.", path=self.path, dataset=dataset.name
                    )
                )
            # Segments never change, so a connection loads them once.
            table = f"rows_{sha256(' '.join(sorted(segments)).encode()).hexdigest()[:20]}"
            if duck.execute("FROM duckdb_tables() WHERE table_name = ?", [table]).fetchall():
                return f"SELECT * FROM loaded.{table}"
            names = ", ".join(identifier(column.name) for column in columns)
            rows = f"FROM {identifier(dataset.name)} WHERE _segment IN ({', '.join(map(str, numbers))})"
            query = f"SELECT {names} {rows}"
            (count,) = connection.execute(f"SELECT count(*) {rows}").fetchone()

            def write_copy(path: Path) -> None:
                loaded = load_rows(duck, columns, connection.execute(query))
                duck.execute(f"COPY ({loaded}) TO {literal(path)} (FORMAT parquet); DROP TABLE {loaded.split()[-1]}")

            key = table, count, [(column.name, column.type) for column in columns]
            if count < MANY_ROWS or not (copy := self._cache.file(key, write_copy)):
                return load_rows(duck, columns, connection.execute(query), table)
            duck.execute(f"CREATE SCHEMA IF NOT EXISTS loaded; CREATE TABLE loaded.{table} AS {parquet_rows([copy])}")
            return f"SELECT * FROM loaded.{table}"

    def names(self) -> set[str]:
        if not self.path.exists():
            return set()
        with sqlite.reading(self.path) as connection:
            rows = connection.execute("SELECT name FROM _segments") if _columns(connection, "_segments") else ()
            return {name for (name,) in rows}

    def size(self, dataset: str, segment: str) -> int:
        number = "(SELECT rowid FROM _segments WHERE name = ?)"
        with sqlite.reading(self.path) as connection:
            query = f"SELECT count(*) FROM {identifier(dataset)} WHERE _segment = {number}"
            return int(connection.execute(query, [segment]).fetchone()[0]) if _columns(connection, dataset) else 0

    def delete(self, segment: str) -> None:
        if segment not in self.names():
            return
        with sqlite.writing(self.path) as connection:
            segments = connection.execute("SELECT rowid, dataset FROM _segments WHERE name = ?", [segment]).fetchall()
            for number, dataset in segments:
                connection.execute(f"DELETE FROM {identifier(dataset)} WHERE _segment = ?", [number])
                connection.execute("DELETE FROM _segments WHERE rowid = ?", [number])


def _columns(connection: sqlite3.Connection, table: str) -> set[str]:
    return {row[0] for row in connection.execute("SELECT name FROM pragma_table_info(?)", [table])}


def load_rows(
    duck: DuckDBPyConnection, columns: Sequence[Column], rows: Iterable[Sequence[object]], name: str = ""
) -> str:
    """Copies rows into DuckDB, and returns a query for them.

    The rows are passed as JSON, because DuckDB's SQLite extension must be downloaded, and importing Arrow takes longer
    than a small query does.
    """
    by_column = list(zip(*rows, strict=True)) or [() for _ in columns]
    lists = ", ".join(
        f"unnest(from_json(?, {literal(json.dumps(['VARCHAR']))}))::{column.type} AS {identifier(column.name)}"
        for column in columns
    )
    table = f"loaded.{name or 'rows_' + unique_name()}"
    duck.execute("CREATE SCHEMA IF NOT EXISTS loaded")
    duck.execute(f"CREATE TABLE {table} AS SELECT {lists}", [json.dumps(values) for values in by_column])
    return f"SELECT * FROM {table}"
