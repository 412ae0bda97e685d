"""Keeping the number of files small. Neither step changes what any version reads."""

import time
from contextlib import suppress
from datetime import datetime, timedelta

from duckdb import DuckDBPyConnection

from stock_assets.datasets.declaration import Dataset
from stock_assets.storage.commit import put_segment
from stock_assets.storage.draft import Draft
from stock_assets.storage.merge import stage_query
from stock_assets.storage.records import Part
from stock_assets.storage.store import Store

# A year of daily files doubles the time to read one stock. A month of them is not felt.
MAX_SEGMENTS_PER_SPAN = 20
# How long a reader may go on using files that the catalog no longer names.
GRACE = timedelta(days=3)


def compact(
    store: Store, duck: DuckDBPyConnection, dataset: Dataset, now: datetime, limit: int = MAX_SEGMENTS_PER_SPAN
) -> int:
    """Rewrites each span that has more than `limit` segments as one. Returns how many it rewrote."""
    if dataset.layer == "raw" or dataset.span == "day":
        return 0
    spans: dict[str, list[Part]] = {}
    for part in store.catalog.parts(dataset.name):
        if part.segment:
            spans.setdefault(dataset.span_of(part.day), []).append(part)
    crowded = [parts for parts in spans.values() if len({part.segment for part in parts}) > limit]
    for parts in crowded:
        _rewrite(store, duck, dataset, parts, now)
    return len(crowded)


def _rewrite(store: Store, duck: DuckDBPyConnection, dataset: Dataset, parts: list[Part], now: datetime) -> None:
    with Draft(dataset, store.staging) as draft:
        (staged,) = stage_query(duck, draft, store.select(duck, dataset, parts))
        segment = put_segment(store, dataset, staged)
    # Only the (day, version) pairs that were read are repointed, so a write made meanwhile still wins.
    pairs = {(part.day, part.version) for part in parts}
    with store.catalog.writing() as connection:
        segment.register(connection)
        for day, version in pairs:
            identity = (dataset.name, str(day), version)
            connection.execute("DELETE FROM parts WHERE dataset = ? AND day = ? AND version = ?", identity)
            connection.execute(
                "INSERT INTO parts VALUES (?, ?, ?, ?, ?)", (*identity, segment.name, staged.rows_by_day[day])
            )
        connection.execute(
            "UPDATE segments SET retired_at = ?1 WHERE dataset = ?2 AND retired_at IS NULL "
            "AND name NOT IN (SELECT segment FROM parts WHERE dataset = ?2)",
            (now.isoformat(), dataset.name),
        )


def sweep(store: Store, now: datetime) -> None:
    """Deletes what compaction retired, and what killed writers left, once no reader or writer can still need it."""
    with store.catalog.reading() as connection:
        known = connection.execute("SELECT name, engine, retired_at FROM segments").fetchall()
    for name, engine, retired_at in known:
        if retired_at and datetime.fromisoformat(retired_at) < now - GRACE:
            store.engines[engine].delete(name)
            with store.catalog.writing() as connection:
                connection.execute("DELETE FROM segments WHERE name = ?", [name])
    long_ago = time.time() - GRACE.total_seconds()
    for path in store.staging.glob("*.parquet"):
        with suppress(FileNotFoundError):  # Its writer has just finished.
            if path.stat().st_mtime < long_ago:
                path.unlink()
