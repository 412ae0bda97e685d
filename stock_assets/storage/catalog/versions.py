"""Making a version, and telling which days differ between two."""

from collections.abc import Collection, Iterable
from datetime import date

from stock_assets.datasets.declaration import UNDATED, Dataset
from stock_assets.storage.catalog.database import Connection, append
from stock_assets.storage.catalog.records import Part, Provenance, Share


def add_shares(connection: Connection, dataset: str, version: int, shares: Iterable[Share]) -> None:
    rows = [(dataset, str(share.day), version, *share[1:]) for share in shares]
    connection.executemany("INSERT INTO parts VALUES (?, ?, ?, ?, ?, ?)", rows)


def add_version(
    connection: Connection,
    dataset: Dataset,
    days: Collection[date],
    shares: list[Share],
    by: Provenance,
    **about: object,
) -> int:
    """Adds a version from which the days consist of these shares, and returns its number.

    `about` holds values for further columns of `versions`.
    """
    dated = sorted(str(day) for day in days if day != UNDATED)
    span = {"first_day": min(dated, default=None), "last_day": max(dated, default=None), "days": len(dated)}
    what = {"dataset": dataset.name, "rows": sum(share.rows for share in shares), "engine": dataset.engine}
    version = append(connection, "versions", "version", span | what | about | by.columns)
    emptied = [Share(day, "", 0) for day in set(days) - {share.day for share in shares}]
    add_shares(connection, dataset.name, version, shares + emptied)
    return version


def differing_days(before: Iterable[Part], after: Iterable[Part]) -> set[date]:
    """Returns the days whose shares differ. Their rows may still be the same."""
    old, new = ({part.share for part in parts if part.segment} for parts in (before, after))
    return {share.day for share in old ^ new}


def return_to(
    connection: Connection, dataset: Dataset, now: list[Part], then: list[Part], by: Provenance, source: str
) -> int | None:
    """Makes a version in which the dataset has the parts `then`, unless it has them now. No row is copied."""
    days = differing_days(now, then)
    if not days:
        return None
    shares = [part.share for part in then if part.segment and part.day in days]
    return add_version(connection, dataset, days, shares, by, source=source)
