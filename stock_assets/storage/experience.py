"""Keeping the experience of sources."""

from datetime import datetime, timedelta

from stock_assets.datasets.batches.experience import MEMORY_DAYS, Experience
from stock_assets.storage.catalog import Catalog
from stock_assets.storage.records import Provenance


def _forgotten_before(now: datetime) -> str:
    return Provenance(now - timedelta(MEMORY_DAYS)).timestamp


def note(catalog: Catalog, now: datetime, entries: list[Experience]) -> None:
    """One delivery counts once, however often it is cleaned."""
    slots = ", ".join("?" * len(Experience._fields))
    with catalog.writing() as connection:
        connection.executemany(f"INSERT INTO experience VALUES ({slots}) ON CONFLICT DO NOTHING", entries)
        connection.execute("DELETE FROM experience WHERE noted_at < ?", [_forgotten_before(now)])


def recall(catalog: Catalog, now: datetime) -> list[Experience]:
    """Oldest first."""
    with catalog.reading() as connection:
        query = "SELECT * FROM experience WHERE noted_at >= ? ORDER BY noted_at, source, dataset, kind"
        return list(map(Experience._make, connection.execute(query, [_forgotten_before(now)])))
