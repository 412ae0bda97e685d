"""Deleting old versions, old raw rows, and files that the catalog does not name.

Files are deleted under the catalog's write lock, so that no commit can name one at the same moment.
"""

import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

from stock_assets.config.home import SCRATCH
from stock_assets.datasets import of_market
from stock_assets.storage.catalog.catalog import KEPT
from stock_assets.storage.catalog.database import Connection
from stock_assets.storage.catalog.records import Provenance
from stock_assets.storage.engines.standby import STANDBY
from stock_assets.storage.store import Store

# A reader may go on using files for this long after the catalog has stopped naming them.
GRACE = timedelta(days=3)
ORPHAN_AGE = timedelta(days=1)
_SUPERSEDED = f"""WITH kept AS MATERIALIZED ({KEPT})
    DELETE FROM parts WHERE (
        SELECT min(version) FROM parts AS newer
        WHERE newer.dataset = parts.dataset AND newer.day = parts.day AND newer.version > parts.version
    ) <= coalesce((SELECT min(version) FROM kept WHERE kept.version BETWEEN parts.version AND :oldest), :oldest)"""


def retire_unused(connection: Connection, now: datetime) -> None:
    unused = "retired_at IS NULL AND name NOT IN (SELECT segment FROM parts)"
    connection.execute(f"UPDATE segments SET retired_at = ? WHERE {unused}", [now.isoformat()])


def version_at(store: Store, moment: datetime) -> int:
    query = "SELECT max(version) FROM versions WHERE created_at < ?"
    return store.catalog.value(query, Provenance(moment).timestamp) or 0


def prune(store: Store, now: datetime, version_days: int | None, raw_days: int | None) -> None:
    """Drops old versions and old raw rows from the catalog.

    It keeps every version that was current in the last `version_days`, and the raw rows that were delivered in the last
    `raw_days`.
    """
    with store.catalog.writing() as connection:
        if version_days and (oldest := version_at(store, now - timedelta(version_days))):
            connection.execute(_SUPERSEDED, {"oldest": oldest})
            connection.execute("INSERT INTO prunings VALUES (?) ON CONFLICT DO NOTHING", [oldest])
            cut = Provenance(now - timedelta(version_days)).timestamp
            connection.execute("DELETE FROM messages WHERE created_at < ?", [cut])
        if raw_days:
            last = version_at(store, now - timedelta(raw_days))
            raws = [(dataset.raw.name, last) for dataset in of_market("clean")]
            connection.executemany("DELETE FROM parts WHERE dataset = ? AND version <= ?", raws)
        retire_unused(connection, now)


def sweep(store: Store, now: datetime) -> None:
    """Deletes the retired segments that no reader can still need."""
    with store.catalog.writing() as connection:
        retired = connection.execute("SELECT name, engine, retired_at FROM segments WHERE retired_at IS NOT NULL")
        for name, engine, retired_at in retired.fetchall():
            if datetime.fromisoformat(retired_at) < now - GRACE:
                store.engines[engine].delete(name)
                connection.execute("DELETE FROM segments WHERE name = ?", [name])


def _old(paths: Iterable[Path]) -> list[Path]:
    old = []
    for path in paths:
        with suppress(FileNotFoundError):  # Its writer has just finished.
            if path.stat().st_mtime < time.time() - ORPHAN_AGE.total_seconds():
                old.append(path)
    return old


def clear_orphans(store: Store) -> int:
    """Deletes what killed writers left, and returns how many files and folders that was."""
    home = store.home.path
    files = set(store.parquet.folder.rglob("*.parquet"))
    with store.catalog.writing() as connection:
        engines = dict(connection.execute("SELECT name, engine FROM segments"))
        unnamed = files - set(map(store.parquet.path, engines))
        # A catalog that knows few of the files has been lost or swapped, and the files are all that is left.
        is_trusted = 2 * len(unnamed) < len(files)
        results = {home / "results" / name for (name,) in connection.execute("SELECT id FROM results")}
        orphans = _old([*unnamed, *set(home.glob("results/*")) - results]) if is_trusted else []
        orphans += _old(
            [*store.staging.glob("*.parquet"), *home.glob(f"{SCRATCH}*"), *home.glob(f".{'[0-9a-f]' * 20}.*")]
        )
        if STANDBY not in engines.values():
            orphans += _old(store.standby.copies.glob("*"))
        for path in orphans:
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink(missing_ok=True)
        if is_trusted:
            # The age of a segment in SQLite is unknown. A writer that loses a new one here notices, and writes it
            # again.
            for name in store.sqlite.names() - engines.keys():
                store.sqlite.delete(name)
            for name in store.standby.names():
                if engines.get(name) != STANDBY:
                    store.standby.delete(name)
    return len(orphans)
