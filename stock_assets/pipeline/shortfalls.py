"""What a run asked for and did not get. It is read from the catalog, whichever way the run was started."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from stock_assets.datasets.declaration import Dataset
from stock_assets.pipeline.collection import refusal
from stock_assets.pipeline.sources import Sources
from stock_assets.storage.catalog.records import Verdict
from stock_assets.text.messages import Message

NOT_COLLECTED = Message("it has not been collected")


def shortfalls(sources: Sources, dataset: Dataset, days: Sequence[date]) -> list[Verdict]:
    """Returns the days on which the newest attempt at one layer of a dataset stored nothing."""
    catalog = sources.store.catalog
    days = _open_days(sources, dataset, days)
    if not days:
        return []
    if dataset.is_by_day:
        verdicts = catalog.verdicts(dataset.name, days[0], days[-1])
    else:
        newest = catalog.newest_verdict(dataset.name)
        verdicts = dict.fromkeys(days, newest) if newest else {}
    unmet = []
    for day in days:
        verdict = verdicts.get(day) or Verdict(dataset.name, day, "missing", NOT_COLLECTED)
        if dataset.layer == "raw" and verdict.is_not_renewed:
            reason = Message("{reason}; what was stored before is unchanged", reason=verdict.reason)
            unmet.append(replace(verdict, state="failed", reason=reason))
        elif not verdict.is_usable:
            unmet.append(verdict)
    return unmet


def collection_shortfalls(sources: Sources, dataset: Dataset, days: Sequence[date]) -> list[Verdict]:
    """Returns the days that collecting and cleaning did not bring. Each has the first reason along the way."""
    feeds = sources.feeds(dataset)
    days = _open_days(sources, dataset, days)
    refused = [verdict for day in days if (verdict := refusal(feeds, day))]
    by_day: dict[date, Verdict] = {verdict.day: verdict for verdict in refused}
    asked = [day for day in days if day not in by_day]
    for verdict in (
        *shortfalls(sources, dataset.raw, asked),
        *shortfalls(sources, dataset, asked),
        *_held_after_publishing(sources, dataset, asked),
    ):
        by_day.setdefault(verdict.day, replace(verdict, dataset=dataset.name))
    return [by_day[day] for day in sorted(by_day)]


def _held_after_publishing(sources: Sources, dataset: Dataset, days: Sequence[date]) -> list[Verdict]:
    """A day that the user published keeps that verdict when the gate holds a later delivery of it."""
    if not days:
        return []
    catalog = sources.store.catalog
    deliveries = catalog.verdicts(dataset.raw.name, days[0], days[-1])
    reason = Message("the new rows fail the gate too; what you published is unchanged")
    return [
        replace(verdict, state="held", reason=reason)
        for day, verdict in catalog.verdicts(dataset.name, days[0], days[-1]).items()
        if verdict.detail.waived is not None
        if day in days and day in deliveries
        if deliveries[day].correlation_id != verdict.correlation_id
    ]


def _open_days(sources: Sources, dataset: Dataset, days: Sequence[date]) -> list[date]:
    return [day for day in days if not dataset.is_by_day or sources.clock.calendar.is_open(day)]
