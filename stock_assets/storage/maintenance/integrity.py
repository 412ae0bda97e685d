"""Checking segments against what the catalog recorded of them, and bringing them back from the backup engine."""

import sqlite3
import time
from collections.abc import Callable, Collection
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

from stock_assets.storage.catalog import sqlite
from stock_assets.storage.engines.standby import STANDBY
from stock_assets.storage.files import checksum
from stock_assets.storage.store import Store
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

RECHECK_AFTER = timedelta(days=30)


class RegisteredSegment(NamedTuple):
    name: str
    dataset: str
    engine: str
    rows: int
    checksum: str
    verified_at: float | None
    damage: str | None


def segments_in_use(store: Store) -> list[RegisteredSegment]:
    with store.catalog.reading() as connection:
        rows = connection.execute(
            f"SELECT {', '.join(RegisteredSegment._fields)} FROM segments WHERE retired_at IS NULL"
        )
        return list(map(RegisteredSegment._make, rows))


def require_data_folder(store: Store) -> None:
    try:
        store.require_folder()
    except OSError as error:
        raise StockAssetsError(
            Message("{error}. If it is gone for good, run `stock-assets verify --lost` first.", error=error)
        ) from None


def suspects(store: Store) -> set[str]:
    """Returns the names of the segments that need checking.

    They are those that are marked as damaged, have changed or vanished since their last check, or have not been checked
    for `RECHECK_AFTER`.
    """

    def is_suspect(segment: RegisteredSegment) -> bool:
        verified = segment.verified_at or 0
        if segment.damage or verified < time.time() - RECHECK_AFTER.total_seconds():
            return True
        path = store.parquet.path(segment.name)
        return segment.engine == "duckdb" and not (path.exists() and path.stat().st_mtime <= verified)

    return {segment.name for segment in segments_in_use(store) if is_suspect(segment)}


def file_damage(path: Path, expected: str) -> str | None:
    try:
        return None if checksum(path) == expected else Message("its checksum differs")
    except FileNotFoundError:
        return Message("its file is missing")


def is_whole_in_sqlite(store: Store, segment: RegisteredSegment) -> bool:
    return store.sqlite.size(segment.dataset, segment.name) == segment.rows


def verify(
    store: Store, names: Collection[str] | None = None, progress: Callable[[int, int], None] = lambda *_: None
) -> list[RegisteredSegment]:
    """Checks segments, and returns the damaged ones. Those are marked, so that reading them fails."""
    store.require_folder()
    segments = [segment for segment in segments_in_use(store) if names is None or segment.name in names]
    damaged = []
    try:
        if names is None:
            for path in store.sqlite_files:
                sqlite.check(path)
    except sqlite3.DatabaseError as error:
        raise StockAssetsError(
            Message("catalog.db or stock.db is damaged: {error}. Restore a backup.", error=error)
        ) from None
    for segment in segments:
        damage: str | None
        if segment.engine == "sqlite":
            damage = None if is_whole_in_sqlite(store, segment) else Message("stock.db lacks some of its rows")
        else:
            damage = file_damage(store.file_of(segment.name, segment.engine), segment.checksum)
        damaged.append(segment._replace(damage=damage))
        progress(len(damaged), len(segments))
    # If the whole folder became unavailable meanwhile, its files must not be marked as damaged.
    store.require_folder()
    if not store.home.is_read_only:
        with store.catalog.writing() as connection:
            marks = [(time.time(), segment.damage, segment.name) for segment in damaged]
            connection.executemany("UPDATE segments SET verified_at = ?, damage = ? WHERE name = ?", marks)
        if any(segment.damage for segment in damaged):
            # Some entries may have been read from a damaged file, and a file that is restored makes no new version.
            store.cache.clear()
    return [segment for segment in damaged if segment.damage]


def in_standby(store: Store) -> int:
    return int(store.catalog.value("SELECT count(*) FROM segments WHERE engine = ? AND retired_at IS NULL", STANDBY))


def move_back(store: Store) -> None:
    """Moves segments from the standby engine to the data folder. Raises OSError if it still cannot take them."""
    if not in_standby(store):
        return
    store.require_folder()
    for segment in (segment for segment in segments_in_use(store) if segment.engine == STANDBY and not segment.damage):
        store.parquet.put(store.dataset_of(segment.dataset), segment.name, store.standby.path(segment.name))
        with store.catalog.writing() as connection:
            connection.execute("UPDATE segments SET engine = 'duckdb' WHERE name = ?", [segment.name])
        store.standby.delete(segment.name)
    with sqlite.opened(store.standby.database) as connection:
        connection.execute("VACUUM")
