"""What every engine can do."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from duckdb import DuckDBPyConnection

from stock_assets.datasets.declaration import Dataset


class Engine(Protocol):
    def put(self, dataset: Dataset, segment: str, staged: Path) -> None:
        """Durably keeps the rows of a staged Parquet file, which stays where it is."""

    def select(self, duck: DuckDBPyConnection, dataset: Dataset, segments: Sequence[str]) -> str:
        """Returns a query for the segments' rows, to be run on this connection."""

    def delete(self, segment: str) -> None: ...
