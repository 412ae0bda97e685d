"""Making Dagster show what the catalog says.

It compares the two and mends the difference. So it does not matter how they came apart: by a command, a failed or
killed run, a wipe, or a run that was deleted.
"""

import math
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import cached_property

import dagster as dg
import duckdb

from stock_assets.config.settings import Settings
from stock_assets.datasets.declaration import Dataset
from stock_assets.operations.open_home import OpenHome
from stock_assets.orchestrator import compat
from stock_assets.orchestrator.checks import DayChecks
from stock_assets.orchestrator.lineage import asset_datasets, asset_key, cleaned_as
from stock_assets.orchestrator.marks import Marks
from stock_assets.orchestrator.metadata import AssetMetadata
from stock_assets.orchestrator.shown_checks import CheckChanges, misplaced_headlines
from stock_assets.orchestrator.shown_days import ColourChanges, Runs, ShownDay, colour_changes, shown_days
from stock_assets.orchestrator.statuses import DayStatus, Partition, day_statuses
from stock_assets.pipeline.collection import refusal
from stock_assets.pipeline.market_clock import MarketClock
from stock_assets.pipeline.planning.staleness import Staleness
from stock_assets.pipeline.sources import Sources
from stock_assets.reports.pages import OVERVIEW
from stock_assets.storage.catalog.catalog import Catalog
from stock_assets.storage.catalog.records import Verdict
from stock_assets.storage.reading.reader import Reader
from stock_assets.text.errors import StockAssetsError

# So many of an asset's newest days get a preview of their rows, and all their checks.
RECENT_DAYS = 10


@dataclass(frozen=True)
class Reporter:
    instance: dg.DagsterInstance
    reader: Reader
    sources: Sources
    settings: Settings
    clock: MarketClock
    # Check results are recorded in this run.
    run: dg.DagsterRun | None = None
    # Only a run that fails can turn a day red.
    run_fails: bool = False

    @classmethod
    def of(
        cls, instance: dg.DagsterInstance, opened: OpenHome, run: dg.DagsterRun | None = None, run_fails: bool = False
    ) -> "Reporter":
        return cls(instance, opened.reader, opened.sources, opened.settings, opened.clock, run, run_fails)

    @property
    def catalog(self) -> Catalog:
        return self.reader.store.catalog

    @cached_property
    def metadata(self) -> AssetMetadata:
        return AssetMetadata(self.reader, self.settings, self.clock)

    @cached_property
    def staleness(self) -> Staleness:
        return Staleness(self.reader.store, self.settings, self.clock, self.catalog.version())

    def asset(self, dataset: Dataset, days: Collection[date] | None = None) -> "AssetReport":
        return AssetReport(self, dataset, days)

    def show(self, datasets: Iterable[Dataset]) -> list[Verdict]:
        """Shows all the days of these assets, and returns those that were turned red."""
        reports = list(map(self.asset, datasets))
        turned_red = []
        for report in reports:
            report.show_colours()
            turned_red += report.turn_red()
        for report in reports:
            report.show_checks()
        return turned_red

    def show_own_days(self, decided: Mapping[str, Collection[date]], most_checked: float = math.inf) -> None:
        """Shows the days that the run planned, and those on which it gave a verdict.

        The checks of an asset with more days than `most_checked` are left to the sensor.
        """
        assert self.run
        planned = self._planned_days(self.run)
        for name, dataset in asset_datasets().items():
            days = {*planned.get(name, ()), *decided.get(name, ())}
            if not days and dataset.written_with not in decided:
                continue
            # A refresh does not say which days of an analysis lack an input. An analysis's own step does.
            is_explained = dataset.layer != "analysis" or name in planned
            # The run's result must not hang on this. The sensor shows later what cannot be read now.
            with suppress(StockAssetsError, duckdb.Error, OSError):
                report = self.asset(dataset, days or None)
                report.turn_red(decided.get(name, ()) if is_explained else ())
                report.show_colours()
                if len(days) <= most_checked:
                    report.show_checks()

    def _planned_days(self, run: dg.DagsterRun) -> dict[str, set[date]]:
        names = {asset_key(dataset): name for name, dataset in asset_datasets().items()}
        days: dict[str, set[date]] = {}
        for entry in self.instance.all_logs(run.run_id, dg.DagsterEventType.ASSET_MATERIALIZATION_PLANNED):
            event = entry.get_dagster_event()
            if event.asset_key in names:
                day = date.fromisoformat(event.partition) if event.partition else self.clock.today
                days.setdefault(names[event.asset_key], set()).add(day)
        return days

    def note_materialized(self, dataset: Dataset, partitions: Iterable[Partition]) -> None:
        """Notes the days that a step has materialized itself."""
        versions = self.metadata.versions_shown(dataset)
        _shown_marks(self.instance, dataset).write(
            {partition: _mark_of(versions, partition) for partition in partitions}
        )

    def runs(self, ids: Iterable[str]) -> Runs:
        return Runs.read(self.instance, ids, self.run.run_id if self.run else None, self.run_fails)


def _shown_marks(instance: dg.DagsterInstance, dataset: Dataset) -> Marks:
    return Marks(instance, f"shown/{dataset.name}")


def _mark_of(versions: Mapping[date, int], partition: Partition) -> str:
    """A materialization is out of date when the rows that it describes have changed."""
    if partition is None:
        return str(max(versions.values(), default=0))
    return str(versions.get(date.fromisoformat(partition), 0))


class AssetReport:
    """Compares an asset's days in Dagster with the catalog. Days that another run is working on are left out."""

    def __init__(self, reporter: Reporter, dataset: Dataset, days: Collection[date] | None) -> None:
        self.reporter = reporter
        self.instance = reporter.instance
        self.dataset = dataset
        self.key = asset_key(dataset)
        self._days = days if dataset.is_by_day else None
        self._shown_marks = _shown_marks(self.instance, dataset)
        self._red_marks = Marks(self.instance, f"failed/{dataset.name}")
        self._check_marks = Marks(self.instance, f"checked/{dataset.name}")
        # Dagster is read before the catalog. A day that it shows as green was committed before, so it is never
        # taken for one that is not stored.
        self.shown = shown_days(self.instance, self.key)
        self.runs = reporter.runs(plan.run_id for day in self.shown.values() for plan in day.plans)
        first, last = (min(days), max(days)) if days else (date.min, date.max)
        self.statuses = day_statuses(reporter.sources, dataset, first, last)
        self.busy = {
            partition
            for partition, day in self.shown.items()
            if any(plan.run_id in self.runs.going for plan in day.plans)
        }

    @cached_property
    def partitions(self) -> list[Partition]:
        """Returns the partitions to compare, oldest first."""
        partitions = {*self.statuses, *filter(self._is_partition, self.shown)} - self.busy
        if self._days is not None:
            partitions &= set(map(str, self._days))
        return sorted(partitions, key=str)

    @property
    def is_as_stored(self) -> bool:
        if self._colour_changes() or self._outdated_materializations():
            return False
        records = self._check_records()
        return not self._check_changes(records) and not self._misplaced_headlines(records)

    @property
    def awaits_a_run(self) -> bool:
        """A run that is killed adds no event to the asset, so nothing else would show that it has ended."""
        return bool(self.busy) or any(record.is_plan for record in self._check_records())

    @property
    def runs_behind_red_days(self) -> set[str]:
        red = [partition for partition, status in self.statuses.items() if status.colour == "red"]
        days = [self.shown[partition] for partition in red if partition in self.shown]
        return {day.plans[-1].run_id for day in days if day.plans}

    def show_colours(self, with_previews: bool = True) -> None:
        """Puts right all but the days that should be red and are not. Only `turn_red` can do that."""
        run = self.reporter.run
        changes = self._colour_changes()
        is_cached = any(not run or event.run_id != run.run_id for event in changes.to_withdraw)
        compat.withdraw_events(self.instance, self.key, changes.to_withdraw, is_cached)
        if None in self.partitions and None not in self.statuses and self.shown[None].materializations:
            self.instance.wipe_assets([self.key])
        to_green = changes.to_green + (self._outdated_materializations() if with_previews else [])
        self._materialize(sorted(set(to_green), key=str), with_previews)

    def turn_red(self, days: Collection[date] | None = None) -> list[Verdict]:
        """Links red days to the reporting run, which is to fail with their reasons, and returns their verdicts.

        It takes those among `days`, or else all that are not red yet.
        """
        run = self.reporter.run
        if not run or not self.reporter.run_fails:
            return []
        if days is None:
            red = self._colour_changes().to_red
        else:
            red = [partition for partition in self._with_colour("red") if self.statuses[partition].verdict.day in days]
        unplanned = [
            partition
            for partition in red
            if all(plan.run_id != run.run_id for plan in self.shown.get(partition, ShownDay()).plans)
        ]
        compat.report_planned(self.instance, run, self.key, unplanned)
        self._red_marks.write({partition: f"{run.run_id} {self._sequence(partition)}" for partition in red})
        return [self.statuses[partition].verdict for partition in red]

    def show_checks(self) -> None:
        run = self.reporter.run
        assert run
        if not self._check_names:
            return
        records = self._check_records()
        self.shown = shown_days(self.instance, self.key)
        changes = self._check_changes(records)
        evaluations = [
            (finding.evaluation(self.dataset, name, partition), self._target(partition))
            for partition, name, finding in changes.to_record
        ]
        compat.replace_checks(self.instance, run, changes.to_delete, evaluations)
        self._check_marks.write({partition: self._sequence(partition) for partition, _, _ in changes.to_record})
        compat.record_again(self.instance, self._misplaced_headlines(self._check_records()))

    def _is_partition(self, partition: Partition) -> bool:
        if partition is None or not self.dataset.is_by_day:
            return partition is None and not self.dataset.is_by_day
        day = date.fromisoformat(partition)
        return day >= self.reporter.settings.history_start and self.reporter.clock.calendar.is_open(day)

    def _can_be_had(self, partition: Partition) -> bool:
        if self.dataset.layer == "analysis":
            return True
        day = date.fromisoformat(partition) if partition else self.reporter.clock.today
        return not refusal(self.reporter.sources.feeds(cleaned_as(self.dataset)), day)

    def _colour_changes(self) -> ColourChanges:
        explained_by = {}
        for partition, mark in self._red_marks.read(self._with_colour("red")).items():
            run_id, sequence = mark.split()
            if sequence == self._sequence(partition):
                explained_by[partition] = run_id
        return colour_changes(self.partitions, self.statuses, self.shown, self.runs, explained_by, self._can_be_had)

    def _with_colour(self, colour: str) -> list[Partition]:
        statuses = self.statuses
        return [
            partition for partition in self.partitions if partition in statuses and statuses[partition].colour == colour
        ]

    @cached_property
    def _newest_stored(self) -> Verdict | None:
        newest = self.reporter.catalog.newest_verdict(self.dataset.name, "published")
        return newest if newest and self.dataset.is_by_day else None

    @cached_property
    def _first_recent_day(self) -> date:
        newest = self._newest_stored
        return self.reporter.clock.calendar.shift(newest.day, 1 - RECENT_DAYS) if newest else date.min

    def _is_recent(self, partition: Partition) -> bool:
        return partition is None or date.fromisoformat(partition) >= self._first_recent_day

    @cached_property
    def _versions(self) -> dict[date, int]:
        return self.reporter.metadata.versions_shown(self.dataset)

    def _shown_mark(self, partition: Partition) -> str:
        return _mark_of(self._versions, partition)

    def _outdated_materializations(self) -> list[Partition]:
        green = self._with_colour("green")
        marks = self._shown_marks.read(green)
        return [partition for partition in green if marks.get(partition) != self._shown_mark(partition)]

    def _materialize(self, partitions: list[Partition], with_previews: bool) -> None:
        if not partitions:
            return
        # The asset's front page shows its last event, so that is made the newest day's.
        newest = self._newest_stored
        if newest and str(newest.day) > str(partitions[-1]) and str(newest.day) not in self.busy:
            self.statuses |= day_statuses(self.reporter.sources, self.dataset, newest.day, newest.day)
            status = self.statuses.get(str(newest.day))
            if status and status.colour == "green":
                partitions = [*partitions, str(newest.day)]
                self.partitions = sorted({*self.partitions, str(newest.day)}, key=str)
        previewed = [
            partition for partition in partitions if self._is_recent(partition) or self.dataset.page == OVERVIEW
        ]
        verdicts = [self.statuses[partition].verdict for partition in partitions]
        preview_days = {self.statuses[partition].verdict.day for partition in previewed} if with_previews else set()
        made = self.reporter.metadata.materializations(self.dataset, verdicts, preview_days)
        compat.report_materializations(self.instance, made)
        complete = partitions if with_previews else set(partitions) - set(previewed)
        self._shown_marks.write({partition: self._shown_mark(partition) for partition in complete})

    @cached_property
    def _checks(self) -> DayChecks:
        reporter = self.reporter
        dataset = self.dataset
        is_judged = dataset.layer == "analysis" and bool(self.statuses)
        stale = reporter.staleness.days(dataset) if is_judged else set()
        return DayChecks(reporter.reader, reporter.sources, reporter.settings, dataset, stale)

    @cached_property
    def _check_names(self) -> set[str]:
        reporter = self.reporter
        return set(DayChecks(reporter.reader, reporter.sources, reporter.settings, self.dataset).names)

    def _check_records(self) -> list[compat.CheckRecord]:
        """A user's own checks are left alone."""
        if not self._check_names:
            return []
        return [record for record in compat.check_records(self.instance, self.key) if record.name in self._check_names]

    def _target(self, partition: Partition) -> compat.AssetEvent | None:
        materializations = self.shown.get(partition, ShownDay()).materializations
        return materializations[-1] if materializations else None

    def _sequence(self, partition: Partition) -> str:
        return str(self.statuses[partition].verdict.sequence)

    def _check_changes(self, records: list[compat.CheckRecord]) -> CheckChanges:
        changes = CheckChanges()
        if not self._check_names:
            return changes
        going = self.reporter.runs(record.run_id for record in records if record.is_plan).going
        by_partition: dict[Partition, list[compat.CheckRecord]] = {}
        for record in records:
            by_partition.setdefault(record.partition, []).append(record)
        if self.dataset.is_by_day:
            # A step over a range gives one result for all its days, which belongs to no partition.
            changes.to_delete += by_partition.pop(None, [])
        partitions = set(self.partitions)
        if self._days is None:
            partitions |= set(filter(self._is_partition, by_partition)) - self.busy
        marks = self._check_marks.read(partitions)
        for partition in sorted(partitions, key=str):
            events = by_partition.get(partition, [])
            if any(record.is_plan and record.run_id in going for record in events):
                continue
            status: DayStatus | None = self.statuses.get(partition)
            findings = status.check_results(self._checks) if status else {}
            target = self._target(partition)
            is_outdated = bool(status) and marks.get(partition) != self._sequence(partition)
            changes.compare(partition, findings, events, target and target.id, is_outdated, self._is_recent(partition))
        return changes

    def _misplaced_headlines(self, records: list[compat.CheckRecord]) -> list[compat.CheckRecord]:
        partitions = {record.partition for record in records}
        return misplaced_headlines(records, set(filter(self._is_partition, partitions)))
