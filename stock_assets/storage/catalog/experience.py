"""Recording how each source has performed."""

from datetime import datetime, timedelta

from stock_assets.datasets.batches.experience import MEMORY_DAYS, Experience
from stock_assets.storage.catalog.catalog import Catalog
from stock_assets.storage.catalog.records import Provenance


def _forgotten_before(now: datetime) -> str:
    return Provenance(now - timedelta(MEMORY_DAYS)).timestamp


def note(catalog: Catalog, now: datetime, entries: list[Experience]) -> None:
    """Saves the entries and deletes expired ones. One delivery counts once, however often it is cleaned."""
    slots = ", ".join("?" * len(Experience._fields))
    with catalog.writing() as connection:
        connection.executemany(f"INSERT INTO experience VALUES ({slots}) ON CONFLICT DO NOTHING", entries)
        connection.execute("DELETE FROM experience WHERE noted_at < ?", [_forgotten_before(now)])


def recall(catalog: Catalog, now: datetime) -> list[Experience]:
    """Returns the entries of the last `MEMORY_DAYS` days, oldest first."""
    with catalog.reading() as connection:
        query = "SELECT * FROM experience WHERE noted_at >= ? ORDER BY noted_at, source, dataset, kind"
        return list(map(Experience._make, connection.execute(query, [_forgotten_before(now)])))
