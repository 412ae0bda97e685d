"""Keeping the number of files small. That never changes what any version reads."""

from collections import Counter
from datetime import datetime

from duckdb import DuckDBPyConnection

from stock_assets.datasets.declaration import Dataset
from stock_assets.storage.catalog.records import Part, Share
from stock_assets.storage.catalog.versions import add_shares
from stock_assets.storage.maintenance.integrity import verify
from stock_assets.storage.maintenance.retention import retire_unused
from stock_assets.storage.store import Store
from stock_assets.storage.writing.commit import put_segment
from stock_assets.storage.writing.draft import Draft
from stock_assets.storage.writing.merge import stage_query

# A year of daily files doubles the time to read one stock. A month of them makes no noticeable difference.
MAX_SEGMENTS_PER_SPAN = 20


def compact(
    store: Store, duck: DuckDBPyConnection, dataset: Dataset, now: datetime, limit: int = MAX_SEGMENTS_PER_SPAN
) -> int:
    """Rewrites each span that has more than `limit` segments as one. Returns how many it rewrote."""
    if dataset.layer == "raw" or dataset.span == "day":
        return 0
    if max(_segments_by_span(store, dataset).values(), default=0) <= limit:
        return 0
    spans: dict[str, list[Part]] = {}
    for part in store.catalog.parts(dataset.name):
        if part.segment:
            spans.setdefault(dataset.span_of(part.day), []).append(part)
    crowded = [parts for parts in spans.values() if len({part.segment for part in parts}) > limit]
    crowded = [parts for parts in crowded if not store.unreachable_days(parts)]
    for parts in crowded:
        # A damaged file may still be readable. Rewriting it would give the damaged rows a valid checksum.
        if verify(store, {part.segment for part in parts}):
            return 0
        _rewrite(store, duck, dataset, parts, now)
    return len(crowded)


def _segments_by_span(store: Store, dataset: Dataset) -> Counter[str]:
    """Counts those of all versions, by their names. That is much quicker than reading which are in use."""
    with store.catalog.reading() as connection:
        names = connection.execute("SELECT name FROM segments WHERE dataset = ? AND retired_at IS NULL", [dataset.name])
        return Counter(name.rpartition("-")[0] for (name,) in names)


def _rewrite(store: Store, duck: DuckDBPyConnection, dataset: Dataset, parts: list[Part], now: datetime) -> None:
    with Draft(dataset, store.staging) as draft:
        (staged,) = stage_query(duck, draft, store.select(duck, dataset, parts))
        segment = put_segment(store, dataset, staged)
    # Only the (day, version) pairs that were read are repointed, so a write made meanwhile still wins.
    pairs = {(part.day, part.version) for part in parts}
    with store.catalog.writing() as connection:
        if not segment.is_there(store):
            return
        segment.register(connection)
        for day, version in pairs:
            identity = (dataset.name, str(day), version)
            if connection.execute("DELETE FROM parts WHERE dataset = ? AND day = ? AND version = ?", identity).rowcount:
                add_shares(connection, dataset.name, version, [Share(day, segment.name, staged.rows_by_day[day])])
        retire_unused(connection, now)
