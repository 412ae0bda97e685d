"""Which days of an analysis are missing, or older than what they read."""

from bisect import bisect_left, bisect_right
from datetime import date

from stock_assets.datasets import dataset_named
from stock_assets.datasets.declaration import Dataset
from stock_assets.orchestrator.platform import Platform


def stale_days(platform: Platform, dataset: Dataset, first: date = date.min, last: date = date.max) -> list[date]:
    catalog = platform.store.catalog
    changed_at: dict[date, int] = {}
    for name in dataset.inputs:
        for part in catalog.parts(name, last=last):
            changed_at[part.day] = max(changed_at.get(part.day, 0), part.version)
    if not changed_at:
        return []
    days = platform.calendar.days(min(changed_at), max(changed_at))
    versions = [changed_at.get(day, 0) for day in days]
    verdicts = catalog.verdicts(dataset.name, first, last)
    stale = set()
    for position in range(bisect_left(days, first), bisect_right(days, last)):
        if versions[position]:
            verdict = verdicts.get(days[position])
            newest = max(versions[max(0, position - dataset.lookback) : position + 1])
            if (
                not verdict
                or verdict.detail.get("revision") != dataset.revision
                or newest > (verdict.read_version or 0)
            ):
                stale.add(days[position])
    return sorted(stale | stale_inputs(platform, dataset, first, last))


def stale_inputs(platform: Platform, dataset: Dataset, first: date, last: date) -> set[date]:
    derived = (upstream for upstream in map(dataset_named, dataset.inputs) if upstream.layer == "analysis")
    return {day for upstream in derived for day in stale_days(platform, upstream, first, last)}
