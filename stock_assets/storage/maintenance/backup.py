"""Copying a store to another folder, while it is being written to. A backup is itself a home."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime
from functools import cache, partial
from pathlib import Path

from duckdb import DuckDBPyConnection

from stock_assets.config.home import SYNTHETIC_MARKER, Home
from stock_assets.storage.catalog.catalog import live_parts
from stock_assets.storage.catalog.database import Connection
from stock_assets.storage.catalog.extension_tables import FILE_NAME as EXTENSION_TABLES
from stock_assets.storage.catalog.versions import add_shares
from stock_assets.storage.engines.standby import STANDBY
from stock_assets.storage.maintenance.copying import copy_segment
from stock_assets.storage.maintenance.integrity import segments_in_use
from stock_assets.storage.maintenance.saved_work import add_pins, add_results, copy_file, copy_result_files
from stock_assets.storage.maintenance.user_files import ReplacedFiles, back_up_settings, copy_user_files
from stock_assets.storage.results import paper_days
from stock_assets.storage.store import Store
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

MARKER = "BACKUP.txt"
Progress = Callable[[int, int], None]


@dataclass
class BackupReport:
    version: int
    replaced: ReplacedFiles
    # The earlier backup had so many that the home no longer has. They stay in the backup.
    results_kept: int = 0
    pins_kept: int = 0
    # The home has pruned the versions before this one since the earlier backup, which now lacks them too.
    pruned_before: int | None = None
    damaged_results: tuple[str, ...] = ()


def back_up(store: Store, folder: Path, now: datetime, progress: Progress) -> BackupReport:
    """An earlier backup in the folder stays whole until the new catalog replaces it."""
    from filelock import FileLock

    home = Home(folder.expanduser().resolve())
    if home.path.is_relative_to(store.home.path):
        raise StockAssetsError(Message("A backup inside the home would be lost with it. Choose another folder."))
    if not (home.path / MARKER).exists() and home.path.is_dir() and any(home.path.iterdir()):
        raise StockAssetsError(Message("{path} is neither empty nor an earlier backup.", path=home.path))
    (home.create().path / MARKER).write_text(Message("A backup of a stock-assets home. See `stock-assets restore`.\n"))
    with FileLock(home.path / "backup.lock"):
        target = Store(home)
        if not store.catalog.extends(target.catalog):
            raise StockAssetsError(
                Message("{path} holds versions that this home lacks. Choose an empty folder.", path=home.path)
            )
        copy_file(store.home.path / SYNTHETIC_MARKER, home.path / SYNTHETIC_MARKER)
        frozen = Home(home.scratch()).create()
        try:
            store.catalog.database.copy_to(frozen.path / "catalog.db")
            # The connection is the backup's, because the home's disk may be full.
            with target.connect() as duck:
                report = _copy(store, Store(frozen), target, duck, now, progress)
        finally:
            shutil.rmtree(frozen.path)
        in_use = {target.parquet.path(segment.name) for segment in segments_in_use(target)}
        for path in set(target.parquet.folder.rglob("*.parquet")) - in_use:
            path.unlink()
        return report


def _copy(
    store: Store, frozen: Store, target: Store, duck: DuckDBPyConnection, now: datetime, progress: Progress
) -> BackupReport:
    """`frozen` has only a copy of the home's catalog, which becomes the backup's."""
    # These segments can be copied without a lock. A segment is on disk before the catalog names it, and it stays
    # there for days after it is retired.
    segments = segments_in_use(frozen)
    for done, segment in enumerate(segments):
        copy_segment(store, target, duck, segment)
        progress(done, len(segments))
    report = BackupReport(frozen.catalog.version(), ReplacedFiles(target.home, now))
    report.damaged_results = tuple(copy_result_files(frozen, store, target))
    if target.catalog.version() and frozen.catalog.oldest_version() > target.catalog.oldest_version():
        report.pruned_before = frozen.catalog.oldest_version()

    with frozen.catalog.writing() as connection, target.catalog.reading() as earlier:
        connection.execute("DELETE FROM segments WHERE retired_at IS NOT NULL")
        connection.execute("UPDATE segments SET engine = replace(engine, ?, 'duckdb'), damage = NULL", [STANDBY])
        keep_readable = cache(partial(_keep_readable, earlier, connection, frozen.catalog.oldest_version()))
        accounts = paper_days.paper_records(connection)
        report.results_kept = add_results(earlier, connection, keep_readable)
        report.pins_kept = add_pins(earlier, connection, keep_readable, source_wins=False)
        paper_days.give_names(connection, accounts)

    copy_file(store.home.path / EXTENSION_TABLES, target.home.path / EXTENSION_TABLES)
    copy_user_files(store.home, target.home, report.replaced)
    back_up_settings(store.home, target.home, report.replaced)
    frozen.catalog.database.copy_to(target.home.path / "catalog.db")
    return report


def _keep_readable(earlier: Connection, connection: Connection, oldest: int, version: int) -> int:
    """Takes over from the earlier backup what a version needs, if the home has pruned that since."""
    if version >= oldest:
        return version
    names = earlier.execute("SELECT DISTINCT dataset FROM parts WHERE version <= ?", [version]).fetchall()
    for (dataset,) in names:
        present = set(connection.execute("SELECT day, version FROM parts WHERE dataset = ?", [dataset]))
        parts = live_parts(earlier, dataset, date.min, date.max, version)
        lacking = [part for part in parts if (str(part.day), part.version) not in present]
        for part in lacking:
            add_shares(connection, dataset, part.version, [part.share])
        for segment in {part.segment for part in lacking}:
            for row in earlier.execute("SELECT * FROM segments WHERE name = ?", [segment]):
                connection.execute(f"INSERT OR IGNORE INTO segments VALUES ({', '.join('?' * len(row))})", row)
    return version
