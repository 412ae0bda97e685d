"""One home's store: its catalog, its engines, and the queries that join the two."""

import os
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from datetime import date
from itertools import chain
from pathlib import Path

import duckdb
from duckdb import DuckDBPyConnection

from stock_assets.config.home import Home
from stock_assets.datasets import dataset_among, stored_behind
from stock_assets.datasets.declaration import UNDATED, Dataset
from stock_assets.storage import sqltext
from stock_assets.storage.cache import Cache
from stock_assets.storage.catalog.catalog import Catalog
from stock_assets.storage.catalog.extension_tables import record_tables, stored_tables
from stock_assets.storage.catalog.journal import Journal
from stock_assets.storage.catalog.location import checked_catalog, is_shared
from stock_assets.storage.catalog.records import Part, Stamp
from stock_assets.storage.catalog.sqlite import SqliteFile
from stock_assets.storage.engines.duckdb import ParquetEngine
from stock_assets.storage.engines.engine import Engine
from stock_assets.storage.engines.sqlite import SqliteEngine
from stock_assets.storage.engines.standby import STANDBY, StandbyEngine
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

_NEW_FOLDER = ".replaces-a-lost-folder"


class Store:
    def __init__(self, home: Home, trial: Path | None = None) -> None:
        """Opens a home's store. `trial` is a folder with a copy of the catalog, to use in place of the home's."""
        self.home = home.create()
        self.folder = trial or home.path
        self.is_trial = bool(trial)
        self.catalog = Catalog(SqliteFile(trial / "catalog.db") if trial else checked_catalog(home), home.is_read_only)
        # SQLite is not safe on a network's file system, so a shared home has all its segments in Parquet.
        self.is_shared = is_shared(home)
        self.database_name = "PostgreSQL" if self.is_shared else "SQLite"
        self.parquet = ParquetEngine(home.path / "data")
        self.journal = Journal(home)
        # A trial's own commits have stamps of their own, so it finds in the home's cache only what the two share.
        self.cache = Cache(self.folder / "cache", home.path / "cache" if trial else None)
        self.staging = home.path / "staging"
        self.sqlite = SqliteEngine(home.path / "stock.db", Cache(home.path / "cache"))
        self.standby = StandbyEngine(home.path / "standby.db", self.staging / "standby", self.parquet)
        self.engines: dict[str, Engine] = {"duckdb": self.parquet, "sqlite": self.sqlite, STANDBY: self.standby}

    @property
    def sqlite_files(self) -> list[Path]:
        return [path for path in (self.folder / "catalog.db", self.sqlite.path) if path.exists() and not self.is_shared]

    @property
    def tables(self) -> dict[str, Dataset]:
        """Returns the built-in tables, and all that an extension has ever declared in this home."""
        return stored_tables(self.home.path)

    def dataset_of(self, name: str) -> Dataset:
        """Returns the dataset for a name in the catalog, where raw layers are named like `raw/kline`."""
        dataset = dataset_among(self.tables, name.removeprefix("raw/"))
        return dataset.raw if name.startswith("raw/") else dataset

    def declare(self, datasets: Iterable[Dataset]) -> None:
        """Records the tables of extensions, which must happen before their rows are written."""
        record_tables(self.home.path, datasets, self.catalog.is_written)

    def engine_for(self, dataset: Dataset) -> str:
        return "duckdb" if self.is_shared else dataset.engine

    def require_folder(self) -> None:
        """Raises OSError if the data folder is unavailable.

        A disk that is not mounted leaves an empty folder or none, and files written there would be hidden once it is
        mounted again.
        """
        with self.catalog.reading() as connection:
            names = connection.execute("SELECT name FROM segments WHERE engine = 'duckdb' AND retired_at IS NULL")
            first = names.fetchone()
            if not first or any(os.access(self.parquet.path(n), os.F_OK) for (n,) in chain([first], names)):
                return
        if not os.access(self.parquet.folder / _NEW_FOLDER, os.F_OK):
            raise OSError(Message("{folder} is unavailable", folder=self.parquet.folder))

    def accept_loss(self) -> None:
        """Makes the data folder count as available from now on, though it has none of the files."""
        self.parquet.folder.mkdir(exist_ok=True)
        (self.parquet.folder / _NEW_FOLDER).touch()

    def file_of(self, segment: str, engine: str) -> Path:
        return (self.standby if engine == STANDBY else self.parquet).path(segment)

    def why_unreachable(self, part: Part) -> str | None:
        if part.damage:
            return Message(
                "The segment {segment} is damaged: {damage}. Run `stock-assets verify --repair`.",
                segment=part.segment,
                damage=Message(part.damage),
            )
        if part.engine is None:
            return Message(
                "This version needs the segment {segment}, which was damaged and has been removed.",
                segment=part.segment,
            )
        return None if part.engine == "sqlite" else _why_unreadable(self.file_of(part.segment, part.engine))

    def unreachable_days(self, parts: Iterable[Part]) -> dict[date, str]:
        stored = [part for part in parts if part.segment]
        reasons = {name: self.why_unreachable(part) for name, part in {part.segment: part for part in stored}.items()}
        return {part.day: reason for part in stored if (reason := reasons[part.segment])}

    def duckdb_config(self) -> dict[str, str]:
        return {
            "autoinstall_known_extensions": "false",
            # Otherwise a name in a query can resolve to one of our Python variables.
            "python_enable_replacements": "false",
            "temp_directory": str(self.home.scratch()),
        }

    def connect(self) -> DuckDBPyConnection:
        """Opens a private in-memory DuckDB, so that no process ever holds a lock that another needs."""
        return duckdb.connect(":memory:", config=dict(self.duckdb_config()))

    def kept_open(self) -> AbstractContextManager[object]:
        """SQLite makes and deletes its log for each connection unless another is open, which is most of a read."""
        return nullcontext() if self.is_shared else self.catalog.reading()

    def tables_behind(self, names: Iterable[str]) -> set[str]:
        """Returns the names, with each view replaced by the stored tables that it reads."""
        return {dataset.name for dataset in stored_behind(names, self.tables)}

    def stamp(self, tables: Iterable[str] | None, version: int) -> Stamp:
        """Returns the stamp of these tables or views at a version. With None, it is the whole store's."""
        return self.catalog.stamp(None if tables is None else self.tables_behind(tables), version)

    def select(self, duck: DuckDBPyConnection, dataset: Dataset, parts: Iterable[Part]) -> str:
        """Returns a query for exactly these parts. A segment that is only partly among them is filtered by day."""
        by_segment: dict[str, list[Part]] = {}
        for part in parts:
            if part.segment:
                by_segment.setdefault(part.segment, []).append(part)
        whole: dict[str, list[str]] = {}
        selects = []
        for segment, segment_parts in by_segment.items():
            reason = self.why_unreachable(segment_parts[0])
            if reason:
                selects.append(_failing_rows(dataset, [part.day for part in segment_parts], reason))
            elif sum(part.rows for part in segment_parts) == segment_parts[0].segment_rows:
                whole.setdefault(segment_parts[0].engine, []).append(segment)
            else:
                rows = self.engines[segment_parts[0].engine].select(duck, dataset, [segment])
                selects.append(f"SELECT * FROM ({rows}) WHERE {_belonging_to(dataset, segment_parts)}")
        wholes = [self.engines[engine].select(duck, dataset, segments) for engine, segments in whole.items()]
        return sqltext.union(dataset, [*wholes, *selects])


def _why_unreadable(path: Path) -> str | None:
    """A file that was cut short lacks the four bytes that end every Parquet file."""
    try:
        with path.open("rb", buffering=0) as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - 4))
            return (
                None
                if file.read() == b"PAR1"
                else Message("{path} is damaged. Run `stock-assets verify --repair`.", path=path)
            )
    except OSError:
        return Message("{path} cannot be reached. Bring its folder back, or else run `stock-assets verify`.", path=path)


def _belonging_to(dataset: Dataset, parts: list[Part]) -> str:
    by_mask: dict[str, list[date]] = {}
    for part in parts:
        by_mask.setdefault(part.masked, []).append(part.day)
    hidden = (
        f" AND NOT ({sqltext.of_symbols(mask.split())} AND {sqltext.on_days(dataset, days)})"
        for mask, days in by_mask.items()
        if mask
    )
    return sqltext.on_days(dataset, [part.day for part in parts]) + "".join(hidden)


def _failing_rows(dataset: Dataset, days: list[date], reason: str) -> str:
    """Returns a query for placeholder rows, which make any query fail with `reason` unless it rules out their days."""
    error = f"error({sqltext.literal(reason)})"
    day = dataset.day_column if UNDATED not in days else None
    if dataset.is_open_ended:
        # The extra columns are unknown and would read as null, so a filter on one could silently drop these rows.
        raise StockAssetsError(reason)
    columns = ", ".join(
        f"{'day' if c.name == day else f'unnest({error}::{c.type}[])'} AS {sqltext.identifier(c.name)}"
        for c in dataset.columns
    )
    return f"SELECT {columns} FROM unnest([{', '.join(map(sqltext.literal, days))}]::DATE[]) AS days(day)"
