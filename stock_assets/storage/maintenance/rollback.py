"""Making the cleaned tables what they were at an earlier version, as new versions."""

from collections.abc import Iterator
from datetime import date

from stock_assets.datasets.declaration import UNDATED, Dataset
from stock_assets.storage.catalog.catalog import save_verdicts
from stock_assets.storage.catalog.records import Part, Provenance, Verdict
from stock_assets.storage.catalog.versions import differing_days, return_to
from stock_assets.storage.store import Store
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message


def roll_back(store: Store, wanted: int | str, by: Provenance) -> dict[str, int]:
    """Rolls the tables back to a version, and returns the new version of each one that changed.

    Analyses become stale rather than being rolled back, because their formulas may have changed since. What has
    happened in a real account stays as it is.
    """
    catalog = store.catalog
    made = {}
    with catalog.writing() as connection:
        version = catalog.checked_version(wanted)
        since = connection.execute("SELECT DISTINCT dataset FROM versions WHERE version > ?", [version]).fetchall()
        for dataset in (store.dataset_of(name) for (name,) in sorted(since)):
            if dataset.layer == "analysis" or dataset.is_of_accounts:
                continue
            now = catalog.parts(dataset.name)
            then = catalog.parts(dataset.name, version=version)
            days = differing_days(now, then)
            reasons = store.unreachable_days(part for part in then if part.day in days)
            if reasons:
                raise StockAssetsError(min(reasons.values()))
            new = return_to(connection, dataset, now, then, by, Message("rollback to {version}", version=version))
            if new:
                made[dataset.name] = new
                verdicts = list(_verdicts(store, dataset, days, then, version))
                save_verdicts(connection, verdicts, {(verdict.dataset, verdict.day) for verdict in verdicts}, by)
    return made


def _verdicts(store: Store, dataset: Dataset, days: set[date], then: list[Part], version: int) -> Iterator[Verdict]:
    stored = store.catalog.verdicts(dataset.name)
    why = Message("it was rolled back to version {version}", version=version)
    if dataset.layer == "ledger":
        return
    if not dataset.is_by_day:
        # These verdicts are filed under the day of the collection, and later collections must now be made again.
        moment = store.catalog.value("SELECT created_at FROM versions WHERE version = ?", version) or ""
        yield from (Verdict(dataset.name, day, "missing", why) for day in stored if stored[day].decided_at > moment)
        return
    filled = {part.day for part in then if part.rows}
    for day in days - {UNDATED}:
        if day not in filled:
            yield Verdict(dataset.name, day, "missing", why)
        elif day in stored and stored[day].state in ("published", "held"):
            yield stored[day]
        else:
            yield Verdict(dataset.name, day, "published")
