"""One home's store: its catalog, its engines, and the queries that join the two."""

from collections.abc import Iterable
from datetime import date

import duckdb
from duckdb import DuckDBPyConnection

from stock_assets.datasets.declaration import Dataset
from stock_assets.home import Home
from stock_assets.storage import sqltext
from stock_assets.storage.catalog import Catalog
from stock_assets.storage.engines import Engine
from stock_assets.storage.engines.duckdb import ParquetEngine
from stock_assets.storage.engines.sqlite import SqliteEngine
from stock_assets.storage.files import unique_name
from stock_assets.storage.records import Part


class Store:
    def __init__(self, home: Home) -> None:
        self.home = home.create()
        self.catalog = Catalog(home.path / "catalog.db")
        self.parquet = ParquetEngine(home.path / "data")
        self.engines: dict[str, Engine] = {"duckdb": self.parquet, "sqlite": SqliteEngine(home.path / "stock.db")}
        self.staging = home.path / "staging"

    def duckdb_config(self) -> dict[str, str]:
        return {
            "autoinstall_known_extensions": "false",
            # Otherwise a name in a query can resolve to one of our Python variables.
            "python_enable_replacements": "false",
            "temp_directory": str(self.home.path / f".spill-{unique_name()}"),
        }

    def connect(self) -> DuckDBPyConnection:
        """A private in-memory DuckDB. No process ever holds a lock that another needs."""
        return duckdb.connect(":memory:", config=dict(self.duckdb_config()))

    def select(self, duck: DuckDBPyConnection, dataset: Dataset, parts: Iterable[Part]) -> str:
        """A query for exactly these parts. A segment that is only partly among them is filtered by day."""
        by_segment: dict[str, list[Part]] = {}
        for part in parts:
            if part.segment:
                by_segment.setdefault(part.segment, []).append(part)
        whole: dict[str, list[str]] = {}
        selects = []
        for segment, own in by_segment.items():
            if sum(part.rows for part in own) == own[0].segment_rows:
                whole.setdefault(own[0].engine, []).append(segment)
            else:
                days: list[date] = [part.day for part in own]
                rows = self.engines[own[0].engine].select(duck, dataset, [segment])
                selects.append(f"SELECT * FROM ({rows}) WHERE {sqltext.on_days(dataset, days)}")
        wholes = [self.engines[engine].select(duck, dataset, segments) for engine, segments in whole.items()]
        return sqltext.union(dataset, [*wholes, *selects])
