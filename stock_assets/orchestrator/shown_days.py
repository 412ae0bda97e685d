"""Reading the colours that Dagster shows for an asset, and how they differ from the catalog's."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field

import dagster as dg

from stock_assets.orchestrator import compat
from stock_assets.orchestrator.statuses import DayStatus, Partition
from stock_assets.orchestrator.tags import UNPUBLISHED_TAG


@dataclass
class ShownDay:
    """Dagster shows a day as red if the last run that planned it failed without materializing it."""

    materializations: list[compat.AssetEvent] = field(default_factory=list)
    # These came after the last materialization, oldest first.
    plans: list[compat.AssetEvent] = field(default_factory=list)


def shown_days(instance: dg.DagsterInstance, key: dg.AssetKey) -> dict[Partition, ShownDay]:
    days: dict[Partition, ShownDay] = {}
    for event in compat.asset_events(instance, key):
        day = days.setdefault(event.partition, ShownDay())
        if event.is_plan:
            day.plans.append(event)
        else:
            day.materializations.append(event)
            day.plans.clear()
    return days


@dataclass(frozen=True)
class Runs:
    """The runs behind some events, by how they ended. The run that is reporting counts as ended."""

    going: Collection[str]
    failed: Collection[str]
    # These failed because something went wrong, and not only because a day was held or did not come.
    broken: Collection[str]

    @classmethod
    def read(cls, instance: dg.DagsterInstance, ids: Iterable[str], own_run: str | None, own_fails: bool) -> "Runs":
        wanted = list(set(ids))
        runs = instance.get_runs(dg.RunsFilter(run_ids=wanted)) if wanted else []
        others = [run for run in runs if run.run_id != own_run]
        failed = [run for run in runs if (own_fails if run.run_id == own_run else run.is_failure)]
        return cls(
            {run.run_id for run in others if not run.is_finished},
            {run.run_id for run in failed},
            {run.run_id for run in failed if UNPUBLISHED_TAG not in run.tags},
        )


@dataclass
class ColourChanges:
    to_green: list[Partition] = field(default_factory=list)
    to_red: list[Partition] = field(default_factory=list)
    to_withdraw: list[compat.AssetEvent] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.to_green or self.to_red or self.to_withdraw)


def colour_changes(
    partitions: Iterable[Partition],
    statuses: Mapping[Partition, DayStatus],
    shown: Mapping[Partition, ShownDay],
    runs: Runs,
    explained_by: Mapping[Partition, str],
    can_be_had: Callable[[Partition], bool],
) -> ColourChanges:
    """A plan that came to nothing is withdrawn, so a stored day stays green without a materialization made up.

    A red day must link to a run whose log has the reason. `explained_by` names that run.
    """
    changes = ColourChanges()
    for partition in partitions:
        status = statuses.get(partition)
        day = shown.get(partition, ShownDay())
        failures = [plan for plan in day.plans if plan.run_id in runs.failed]
        if status is None:
            changes.to_withdraw += day.materializations
            # A run that crashed could record no verdict, and its own log has the reason.
            has_crashed = bool(failures) and failures[-1].run_id in runs.broken and can_be_had(partition)
            changes.to_withdraw += _after(failures[-1], day.plans) if has_crashed else failures
        elif status.colour == "green":
            changes.to_withdraw += failures
            if not day.materializations:
                changes.to_green.append(partition)
        elif explained := [plan for plan in failures if plan.run_id == explained_by.get(partition)]:
            changes.to_withdraw += _after(explained[-1], day.plans)
        else:
            changes.to_red.append(partition)
    return changes


def _after(failure: compat.AssetEvent, plans: list[compat.AssetEvent]) -> list[compat.AssetEvent]:
    """The plan of a later run would hide the failure."""
    return [plan for plan in plans if plan.id > failure.id]
