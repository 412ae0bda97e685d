"""Copying a store to another folder and back, while it is being written to. A backup is itself a home."""

import shutil
import sqlite3
from collections.abc import Callable
from datetime import date
from pathlib import Path

from duckdb import DuckDBPyConnection

from stock_assets.datasets import stored_dataset
from stock_assets.errors import StockAssetsError
from stock_assets.home import SYNTHETIC_MARKER, Home
from stock_assets.storage import sqlite
from stock_assets.storage.catalog import live_parts
from stock_assets.storage.draft import Draft
from stock_assets.storage.engines.standby import STANDBY
from stock_assets.storage.files import replacing, unique_name
from stock_assets.storage.integrity import Registered, file_damage, is_whole_in_sqlite, segments_in_use, verify
from stock_assets.storage.merge import stage_query
from stock_assets.storage.records import Provenance
from stock_assets.storage.store import Store
from stock_assets.storage.versions import return_to

MARKER = "BACKUP.txt"
Progress = Callable[[int, int], None]
_HISTORY = (
    "versions",
    "parts",
    "verdicts",
    "cleaning_reports",
    "results",
    "messages",
    "pins",
    "prunings",
    "experience",
)


def _copy_file(source: Path, target: Path) -> None:
    if source.exists():
        with replacing(target) as temporary:
            shutil.copy(source, temporary)


def _copy_results(source: Home, target: Home) -> None:
    for path in source.path.glob("results/*/[!.]*.parquet"):
        if not (copy := target.path / path.relative_to(source.path)).exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            _copy_file(path, copy)


def copy_segment(source: Store, target: Store, duck: DuckDBPyConnection, segment: Registered) -> None:
    """Does nothing if the target has it whole."""
    dataset = stored_dataset(segment.dataset)
    if segment.engine == "sqlite":
        if not is_whole_in_sqlite(target, segment):
            if not is_whole_in_sqlite(source, segment):
                raise StockAssetsError(f"{source.sqlite.path} lacks rows. Run `stock-assets verify` on its home.")
            target.sqlite.delete(segment.name)
            with Draft(dataset, target.staging) as draft:
                (staged,) = stage_query(duck, draft, source.sqlite.select(duck, dataset, [segment.name]))
                target.sqlite.put(dataset, segment.name, staged.path)
    elif file_damage(target.parquet.path(segment.name), segment.checksum):
        if damage := file_damage(path := source.file_of(segment.name, segment.engine), segment.checksum):
            raise StockAssetsError(f"{path} cannot be copied: {damage}. Run `stock-assets verify` on its home.")
        target.parquet.put(dataset, segment.name, path)


def back_up(store: Store, folder: Path, progress: Progress) -> int:
    """Returns the version copied. An earlier backup in the folder stays whole until the new catalog replaces it."""
    from filelock import FileLock

    home = Home(folder.expanduser().resolve())
    if home.path.is_relative_to(store.home.path):
        raise StockAssetsError("A backup inside the home would be lost with it. Choose another folder.")
    if not (home.path / MARKER).exists() and home.path.is_dir() and any(home.path.iterdir()):
        raise StockAssetsError(f"{home.path} is neither empty nor an earlier backup.")
    (home.create().path / MARKER).write_text("A backup of a stock-assets home. See `stock-assets restore`.\n")
    with FileLock(home.path / "backup.lock"), store.connect() as duck:
        target = Store(home)
        _require_same_history(store, target)
        _copy_file(store.home.path / SYNTHETIC_MARKER, home.path / SYNTHETIC_MARKER)
        frozen = Home(home.path / f".spill-{unique_name()}").create()
        try:
            sqlite.copy(store.catalog.path, frozen.path / "catalog.db")
            copy = Store(frozen)
            # Segments are durable before they are named, and outlive their retirement by days.
            segments = segments_in_use(copy)
            for done, segment in enumerate(segments):
                copy_segment(store, target, duck, segment)
                progress(done, len(segments))
            with copy.catalog.writing() as connection:
                connection.execute("DELETE FROM segments WHERE retired_at IS NOT NULL")
                connection.execute(
                    "UPDATE segments SET engine = replace(engine, ?, 'duckdb'), damage = NULL", [STANDBY]
                )
            _copy_results(store.home, home)
            _copy_file(store.home.config, home.config)
            sqlite.copy(copy.catalog.path, target.catalog.path)
        finally:
            shutil.rmtree(frozen.path)
        kept = {target.parquet.path(segment.name) for segment in segments}
        for path in set(target.parquet.folder.rglob("*.parquet")) - kept:
            path.unlink()
        return target.catalog.version()


def _require_same_history(store: Store, backup: Store) -> None:
    query, version = "SELECT dataset || created_at || rows FROM versions WHERE version = ?", backup.catalog.version()
    if store.catalog.value(query, version) != backup.catalog.value(query, version):
        raise StockAssetsError(f"{backup.home.path} holds versions that this home lacks. Choose an empty folder.")


def opened_backup(folder: Path, home: Home) -> Store:
    source = Home(folder.expanduser().resolve())
    if source == home or not (source.path / "catalog.db").exists() or not (backup := Store(source)).catalog.version():
        raise StockAssetsError(f"{source.path} holds no finished backup.")
    if source.is_synthetic != home.is_synthetic and Store(home).catalog.version():
        raise StockAssetsError("Synthetic data never shares a home with real data.")
    return backup


def take_back(store: Store, backup: Store, duck: DuckDBPyConnection, damaged: list[Registered]) -> None:
    """Replaces the damaged segments that the backup has."""
    names = {segment.name for segment in damaged}
    for segment in (each for each in segments_in_use(backup) if each.name in names):
        copy_segment(backup, store, duck, segment)
    verify(store, names)


def restore(store: Store, backup: Store, by: Provenance, progress: Progress) -> int:
    """An empty home gets the backup's history. Any other gets its tables as new versions, and so loses nothing."""
    store.require_folder()
    segments = [segment for segment in segments_in_use(backup) if not segment.damage]
    with store.connect() as duck:
        for done, segment in enumerate(segments):
            copy_segment(backup, store, duck, segment)
            progress(done, len(segments))
        _copy_results(backup.home, store.home)
        with sqlite.opened(store.catalog.path) as connection, backup.catalog.reading() as theirs:
            connection.execute("ATTACH ? AS backup", [str(backup.catalog.path)])
            connection.executescript("PRAGMA synchronous = FULL; BEGIN IMMEDIATE")
            with connection:
                # Rows in SQLite that no catalog names yet may have been cleared away meanwhile.
                for segment in (each for each in segments if each.engine == "sqlite"):
                    copy_segment(backup, store, duck, segment)
                connection.execute("INSERT OR REPLACE INTO main.segments SELECT * FROM backup.segments")
                connection.execute("INSERT OR IGNORE INTO main.observed_days SELECT * FROM backup.observed_days")
                if store.catalog.version():
                    _as_new_versions(connection, theirs, by)
                else:
                    for table in _HISTORY:
                        connection.execute(f"DELETE FROM main.{table}")
                        connection.execute(f"INSERT INTO main.{table} SELECT * FROM backup.{table}")
                    for name in (SYNTHETIC_MARKER, store.home.config.name):
                        _copy_file(backup.home.path / name, store.home.path / name)
    return store.catalog.version()


def _as_new_versions(connection: sqlite3.Connection, backup: sqlite3.Connection, by: Provenance) -> None:
    names = "SELECT dataset FROM main.versions UNION SELECT dataset FROM backup.versions"
    for (name,) in connection.execute(names).fetchall():
        ours, theirs = (live_parts(each, name, date.min, date.max) for each in (connection, backup))
        return_to(connection, stored_dataset(name), ours, theirs, by, "restore")
    (sequence,) = connection.execute("SELECT coalesce(max(sequence), 0) FROM main.verdicts").fetchone()
    connection.execute("DELETE FROM main.verdicts")
    # The backup's version numbers may mean something else here, so every analysis is stale until it is refreshed.
    columns = "dataset, day, sequence + ?, state, reason, detail, NULL, correlation_id, decided_at"
    connection.execute(f"INSERT INTO main.verdicts SELECT {columns} FROM backup.verdicts", [sequence])
