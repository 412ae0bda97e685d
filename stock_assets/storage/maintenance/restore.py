"""Bringing back what a backup has. Nothing that the home has is lost by it."""

import sqlite3
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from functools import cache, partial
from pathlib import Path

from duckdb import DuckDBPyConnection

from stock_assets.config.home import SYNTHETIC_MARKER, Home
from stock_assets.config.renaming import rename
from stock_assets.datasets import built_in_datasets
from stock_assets.storage.catalog import sqlite
from stock_assets.storage.catalog.catalog import HISTORY_TABLES, KEPT, NEWEST, live_parts, stamp_of
from stock_assets.storage.catalog.database import Connection, add_rows, copy_rows
from stock_assets.storage.catalog.extension_tables import FILE_NAME as EXTENSION_TABLES
from stock_assets.storage.catalog.extension_tables import stored_tables
from stock_assets.storage.catalog.records import Provenance
from stock_assets.storage.catalog.versions import return_to
from stock_assets.storage.maintenance.copying import copy_segment, note_places
from stock_assets.storage.maintenance.integrity import RegisteredSegment, require_data_folder, segments_in_use, verify
from stock_assets.storage.maintenance.saved_work import add_pins, add_results, copy_file, copy_result_files, take_names
from stock_assets.storage.maintenance.user_files import (
    ReplacedFiles,
    copy_user_files,
    restore_settings,
    set_aside_damaged_settings,
)
from stock_assets.storage.store import Store
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message


@dataclass
class RestoreReport:
    # These are the home's newest versions. The one before is 0 for a new home.
    version_before: int
    version: int
    replaced: ReplacedFiles
    # The home keeps its own values for these keys of config.json.
    settings_kept: list[str]
    damaged_results: list[str]


def opened_backup(folder: Path, home: Home) -> Store:
    source = Home(folder.expanduser().resolve())
    if source == home or not (source.path / "catalog.db").exists() or not (backup := Store(source)).catalog.version():
        raise StockAssetsError(Message("{path} holds no finished backup.", path=source.path))
    if source.is_synthetic != home.is_synthetic and Store(home).catalog.version():
        raise StockAssetsError(Message("Synthetic data never shares a home with real data."))
    return backup


def take_back(store: Store, backup: Store, duck: DuckDBPyConnection, damaged: list[RegisteredSegment]) -> None:
    """Replaces the damaged segments that the backup has."""
    names = {segment.name for segment in damaged}
    copied = [
        copy_segment(backup, store, duck, segment) for segment in segments_in_use(backup) if segment.name in names
    ]
    with store.catalog.writing() as connection:
        note_places(connection, copied)
    verify(store, names)


def restore(home: Home, backup: Store, by: Provenance, progress: Callable[[int, int], None]) -> RestoreReport:
    """A new home gets the backup's whole history. Any other gets the backup's tables as new versions."""
    replaced = ReplacedFiles(home.create(), by.now)
    _set_aside_damaged_files(home, replaced)
    store = Store(home)
    before = store.catalog.version()
    require_data_folder(store)
    store.declare(dataset for name, dataset in backup.tables.items() if name not in built_in_datasets())
    segments = [segment for segment in segments_in_use(backup) if not segment.damage]
    with store.connect() as duck:
        for done, segment in enumerate(segments):
            copy_segment(backup, store, duck, segment)
            progress(done, len(segments))
        damaged_results = copy_result_files(backup, backup, store)
        with store.catalog.writing() as connection, backup.catalog.reading() as theirs:
            # Rows in SQLite that no catalog names yet may have been cleared away meanwhile.
            again = [copy_segment(backup, store, duck, segment) for segment in segments if segment.engine == "sqlite"]
            connection.executemany("DELETE FROM segments WHERE name = ?", theirs.execute("SELECT name FROM segments"))
            add_rows(theirs, connection, "segments")
            add_rows(theirs, connection, "observed_days")
            note_places(connection, again)
            if store.catalog.version():
                _beside_own_history(store, connection, theirs, by)
            else:
                copy_rows(theirs, connection, HISTORY_TABLES)
                copy_file(backup.home.path / SYNTHETIC_MARKER, home.path / SYNTHETIC_MARKER)
    is_new_home = not before and "catalog.db" not in replaced.names
    settings_kept = restore_settings(backup.home, home, replaced, is_new_home)
    copy_user_files(backup.home, home, None if is_new_home else replaced)
    return RestoreReport(before, store.catalog.version(), replaced, settings_kept, damaged_results)


def _set_aside_damaged_files(home: Home, replaced: ReplacedFiles) -> None:
    """Moves away the files that would stop a restore. They are kept, for whoever can rescue more from them."""
    checks: dict[str, Callable[[Path], object]] = {
        "catalog.db": sqlite.check,
        "stock.db": sqlite.check,
        EXTENSION_TABLES: lambda path: stored_tables(path.parent),
    }
    for name, check in checks.items():
        try:
            if (home.path / name).exists():
                check(home.path / name)
        except sqlite3.OperationalError:
            # A file that is locked or out of reach is not damaged.
            raise
        except (sqlite3.DatabaseError, StockAssetsError):
            replaced.folder.mkdir(parents=True, exist_ok=True)
            for file in home.path.glob(f"{name}*"):
                rename(file, replaced.folder / file.name)
            replaced.names.append(name)
    set_aside_damaged_settings(home, replaced)


def _beside_own_history(store: Store, connection: Connection, backup: Connection, by: Provenance) -> None:
    readable_as = cache(partial(_readable_as, store, connection, backup, by))
    add_results(backup, connection, readable_as)
    take_names(backup, connection)
    add_pins(backup, connection, readable_as, source_wins=True)
    _return_to(store, connection, backup, by, NEWEST)
    (sequence,) = connection.execute("SELECT coalesce(max(sequence), 0) FROM verdicts").fetchone()
    copy_rows(backup, connection, ["verdicts"])
    # The backup's version numbers may mean something else here, so every analysis is stale until it is refreshed.
    connection.execute("UPDATE verdicts SET sequence = sequence + ?, read_version = NULL", [sequence])


def _readable_as(store: Store, connection: Connection, backup: Connection, by: Provenance, version: int) -> int:
    """Returns the home's number for a version of the backup. If it is pruned or was never here, it is made anew."""
    ours, theirs = (stamp_of(catalog, None, version) for catalog in (connection, backup))
    (is_kept,) = connection.execute(f"SELECT ? IN ({KEPT})", [version]).fetchone()
    if ours == theirs and (is_kept or version >= store.catalog.oldest_version()):
        return version
    return _return_to(store, connection, backup, by, version)


def _return_to(store: Store, connection: Connection, backup: Connection, by: Provenance, version: int) -> int:
    """Makes every table what it is at a version of the backup, and returns the home's newest version."""
    names = {
        name for catalog in (connection, backup) for (name,) in catalog.execute("SELECT DISTINCT dataset FROM versions")
    }
    for name in sorted(names):
        ours = live_parts(connection, name, date.min, date.max)
        theirs = live_parts(backup, name, date.min, date.max, version)
        return_to(connection, store.dataset_of(name), ours, theirs, by, "restore")
    return int(connection.execute("SELECT max(version) FROM versions").fetchone()[0])
