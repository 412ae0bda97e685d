"""What the UI's three signals mean. Each is worked out here from the catalog, and from nothing else.

A partition is green when readers see its day. It is red when the newest attempt at the day stored nothing, and its
verdict says why. It is grey when the day has not been tried, or can no longer be had.

A check's result is what the day's verdict recorded. A rule has no result on a day that had no rows to check.

A run succeeds only if it stored all the days that it was asked for. It is canceled if no source can give any of them
now. One case is excused: a table that is in the run only to be read by another may lack the days that cannot be had.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Literal

from stock_assets.datasets import primary
from stock_assets.datasets.declaration import Dataset
from stock_assets.orchestrator.checks import DayChecks, Finding
from stock_assets.orchestrator.lineage import ancestors_of, cleaned_as
from stock_assets.pipeline.collection import refusal, why_too_early
from stock_assets.pipeline.planning.stored_days import stored_among, verdicts_on
from stock_assets.pipeline.shortfalls import collection_shortfalls, shortfalls
from stock_assets.pipeline.sources import Sources
from stock_assets.storage.catalog.records import Verdict

# This is a trading day as text, or None for an asset that has no partitions.
Partition = str | None


@dataclass(frozen=True)
class DayStatus:
    colour: Literal["green", "red"]
    verdict: Verdict

    def check_results(self, checks: DayChecks) -> dict[str, Finding]:
        return checks.findings(self.verdict)


def day_statuses(sources: Sources, dataset: Dataset, first: date, last: date) -> dict[Partition, DayStatus]:
    """Returns the green and the red partitions between two days, oldest first. All others are grey."""
    catalog = sources.store.catalog
    verdicts = _verdicts_of_days(sources, dataset, first, last) if dataset.is_by_day else _newest(sources, dataset)
    stored = {verdict.day for verdict in stored_among(catalog, dataset, verdicts, sources.settings.gate)}
    statuses: dict[Partition, DayStatus] = {}
    for verdict in verdicts:
        partition = str(verdict.day) if dataset.is_by_day else None
        if verdict.day in stored:
            statuses[partition] = DayStatus("green", verdict)
        elif verdict.state != "lost":
            statuses[partition] = DayStatus("red", verdict)
    return statuses


def _verdicts_of_days(sources: Sources, dataset: Dataset, first: date, last: date) -> list[Verdict]:
    """Where a verdict and the stored rows disagree, the rows count."""
    catalog = sources.store.catalog
    clock = sources.clock
    first = max(first, sources.settings.history_start)
    last = min(last, clock.last_finished_day)
    verdicts = catalog.verdicts(dataset.name, first, last)
    rows = catalog.rows_by_day(dataset.name, first, last)
    for day in rows.keys() - verdicts.keys():
        verdicts[day] = Verdict(dataset.name, day, "published")
    for day in catalog.damaged_days(dataset.name) & verdicts.keys():
        reason = "its file is damaged. Run `stock-assets verify --repair`"
        verdicts[day] = Verdict(dataset.name, day, "missing", reason)
    pruned = {day for day, verdict in verdicts.items() if verdict.state == "published" and not rows.get(day)}
    return [verdicts[day] for day in sorted(verdicts) if day not in pruned and clock.calendar.is_open(day)]


def _newest(sources: Sources, dataset: Dataset) -> list[Verdict]:
    """A table that is written along with another has rows and no verdict."""
    catalog = sources.store.catalog
    verdicts = verdicts_on(catalog, dataset, [])
    if not verdicts and catalog.rows_by_day(dataset.name):
        return [Verdict(dataset.name, sources.clock.today, "published")]
    return verdicts


@dataclass(frozen=True)
class RunScope:
    """What a run of assets was asked for."""

    sources: Sources
    days: Sequence[date]
    datasets: Sequence[Dataset]
    # These were chosen together: the run's own datasets, or those of the backfill that it is a part of.
    selection: Sequence[Dataset]

    def days_of(self, dataset: Dataset) -> list[date]:
        return list(self.days) if dataset.is_by_day else [self.sources.clock.today]

    def collects(self, dataset: Dataset) -> bool:
        return cleaned_as(dataset).raw in self.datasets

    def is_only_read(self, dataset: Dataset) -> bool:
        """Tells whether the selection has another table that is made from this one."""
        table = cleaned_as(dataset)
        return table.layer == "clean" and any(table.name in ancestors_of(selected) for selected in self.selection)

    def unavailable(self, dataset: Dataset, days: Sequence[date] | None = None) -> list[Verdict]:
        """Returns the days that cannot be had now, each with the reason."""
        days = self.days_of(dataset) if days is None else days
        if dataset.layer == "analysis":
            return self._too_early_to_analyse(dataset, days)
        table = cleaned_as(dataset)
        feeds = self.sources.feeds(table)
        refused = [verdict for day in days if (verdict := refusal(feeds, day))]
        if not refused or self.collects(dataset):
            return refused
        delivered = self.sources.store.catalog.rows_by_day(table.raw.name)
        if not table.is_by_day:
            return [] if delivered else refused
        return [verdict for verdict in refused if verdict.day not in delivered]

    def available(self, dataset: Dataset) -> list[date]:
        unavailable = {verdict.day for verdict in self.unavailable(dataset)}
        return [day for day in self.days_of(dataset) if day not in unavailable]

    def _too_early_to_analyse(self, dataset: Dataset, days: Sequence[date]) -> list[Verdict]:
        bars = self.sources.feeds(primary())
        early = []
        for day in days:
            why = why_too_early(bars, day)
            if why and not self.sources.store.catalog.rows_by_day(primary().name, day, day):
                early.append(Verdict(dataset.name, day, "missing", why))
        return early

    def shortfalls(self, dataset: Dataset, decided: Mapping[str, Collection[date]]) -> list[Verdict]:
        """Returns the dataset's days that make the run fail. Its steps gave a verdict on the days in `decided`."""
        days = self.available(dataset)
        if dataset.layer == "clean" and self.collects(dataset):
            problems = collection_shortfalls(self.sources, dataset, days)
        else:
            problems = shortfalls(self.sources, dataset, days)
        if dataset.layer == "clean" and dataset.is_by_day and dataset.name in decided:
            settled = {*decided[dataset.name], *(verdict.day for verdict in problems)}
            problems += self._not_cleaned_again(dataset, [day for day in days if day not in settled])
        if not self.is_only_read(dataset):
            problems += self.unavailable(dataset)
        return problems

    def _not_cleaned_again(self, dataset: Dataset, days: list[date]) -> list[Verdict]:
        problems = []
        for verdict in verdicts_on(self.sources.store.catalog, dataset, days):
            if verdict.detail.waived is not None:
                problems.append(replace(verdict, state="held", reason="what you published is unchanged"))
            elif self.sources.clock.calendar.is_open(verdict.day):
                problems.append(replace(verdict, state="failed", reason="its raw rows are no longer kept"))
        return problems
