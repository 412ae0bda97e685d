"""How a step starts and ends, so that its run's result means what `statuses.py` says."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import date
from typing import Any, NoReturn

import dagster as dg

from stock_assets.datasets import in_layer, stored_behind
from stock_assets.datasets.declaration import Dataset
from stock_assets.market.calendar import describe_days
from stock_assets.operations.open_home import OpenHome
from stock_assets.orchestrator import compat
from stock_assets.orchestrator.checks import DayChecks, results_over
from stock_assets.orchestrator.lineage import ancestors_of, asset_datasets, asset_key, cleaned_as, parents_of, step_name
from stock_assets.orchestrator.resources import HomeResource
from stock_assets.orchestrator.statuses import RunScope
from stock_assets.orchestrator.tags import UNPUBLISHED_TAG
from stock_assets.pipeline.coverage_notes import describe_unpublished
from stock_assets.pipeline.planning.stored_days import verdicts_on
from stock_assets.pipeline.sources import Sources
from stock_assets.pipeline.writer import Batch
from stock_assets.storage.catalog.catalog import Catalog
from stock_assets.storage.catalog.records import Verdict


def cancel(context: dg.AssetExecutionContext, reason: str) -> NoReturn:
    """Ends the run as canceled. A failed run would say that something is wrong."""
    context.log.warning(reason)
    context.instance.report_run_canceling(context.run, reason)
    raise compat.PlainCancellation(reason)


def steps_of_run(context: dg.AssetExecutionContext) -> list[Dataset]:
    """A run that is retried from its failure has fewer steps than assets."""
    steps = compat.steps_of_run(context)
    return [dataset for dataset in asset_datasets().values() if step_name(dataset) in steps]


def begin_step(context: dg.AssetExecutionContext, sources: Sources, dataset: Dataset) -> RunScope:
    """Returns what the run was asked for. It is canceled here if none of that can be had."""
    scope = _scope_of(context, sources)
    if dataset.layer == "raw":
        _leave_out_excused_days(context, scope)
    # The list of stocks is in a day's run only for the sake of that day.
    steps = steps_of_run(context)
    purpose = [step for step in steps if step.is_by_day] or steps
    if not any(map(scope.available, purpose)):
        refused = scope.unavailable(purpose[0])
        reason = " ".join(_not_available(refused)) or "The market was closed."
        cancel(context, f"{reason} Nothing was changed.")
    if dataset.layer == "raw":
        for line in _not_available(scope.unavailable(dataset)):
            context.log.warning(line)
    return scope


def _scope_of(context: dg.AssetExecutionContext, sources: Sources) -> RunScope:
    days = []
    if context.has_partition_key or context.has_partition_key_range:
        keys = context.partition_key_range
        days = sources.clock.calendar.days(date.fromisoformat(keys.start), date.fromisoformat(keys.end))
    planned = compat.assets_of_run(context)
    return RunScope(sources, days, _datasets_at(planned), _datasets_at(planned | compat.assets_of_backfill(context)))


def _datasets_at(keys: set[dg.AssetKey]) -> list[Dataset]:
    return [dataset for dataset in asset_datasets().values() if asset_key(dataset) in keys]


def _not_available(refused: Iterable[Verdict]) -> list[str]:
    days: dict[tuple[str, str], list[date]] = {}
    for verdict in refused:
        days.setdefault((verdict.dataset, verdict.reason), []).append(verdict.day)
    return [f"{name} cannot be had for {describe_days(lacking, 2)}: {why}." for (name, why), lacking in days.items()]


def _leave_out_excused_days(context: dg.AssetExecutionContext, scope: RunScope) -> None:
    """Dagster would call a backfill failed for any of its partitions that it does not materialize."""
    whole = RunScope(scope.sources, scope.days, scope.selection, scope.selection)
    excused: dict[dg.AssetKey, list[str]] = {}
    reasons: list[Verdict] = []
    for dataset in filter(scope.is_only_read, scope.selection):
        key = asset_key(dataset)
        days = sorted(map(date.fromisoformat, compat.partitions_of_backfill(context, key)))
        refused = whole.unavailable(dataset, days if dataset.is_by_day else None)
        if refused:
            excused[key] = [str(verdict.day) for verdict in refused]
            reasons += refused if dataset.layer == "raw" else []
    if compat.leave_out_of_backfill(context, excused):
        context.log.warning(" ".join([*_not_available(reasons), "The backfill goes on without those days."]))


def end_step(
    context: dg.AssetExecutionContext, home: HomeResource, scope: RunScope, dataset: Dataset, batches: Iterable[Batch]
) -> Iterator[Any]:
    """Hands a step's batches to its I/O manager, gives the results of its checks, and fails the step if it must.

    When a step fails, Dagster skips all that is downstream, on every day. So a step that has some good days only notes
    the others, and the last step of its line fails for them.
    """
    yield dg.Output(batches)
    opened = home.opened
    if dataset.is_by_day:
        closed = [key for key in context.partition_keys if not opened.clock.calendar.is_open(date.fromisoformat(key))]
        compat.leave_out_of_backfill(context, {context.asset_key: closed} if closed else {})
    decided = {dataset.name: set[date]()} | opened.writer.decided
    lacking = scope.shortfalls(dataset, decided)
    is_last = _is_last_of_its_line(context, dataset)
    has_nothing = bool(lacking) and {verdict.day for verdict in lacking} >= set(scope.days_of(dataset))
    blocks = has_nothing and (is_last or _stops_what_follows(opened.store.catalog, dataset, lacking))

    checks = DayChecks(opened.reader, opened.sources, opened.settings, dataset)
    verdicts = verdicts_on(opened.store.catalog, dataset, sorted(decided[dataset.name]))
    results = list(results_over(checks, verdicts if decided[dataset.name] else [], blocks))
    yield from results
    yield from compat.without_results(context, set(checks.names) - {result.check_name for result in results})

    if lacking:
        context.log.warning(_explained(scope, lacking))
    if not blocks and not is_last:
        return
    causes = _shortfalls_behind(scope, dataset, decided) + lacking
    if causes:
        context.instance.add_run_tags(context.run.run_id, {UNPUBLISHED_TAG: "true"})
        raise compat.PlainFailure(_explained(scope, causes))


def _is_last_of_its_line(context: dg.AssetExecutionContext, dataset: Dataset) -> bool:
    """Tells whether none of our steps in this run reads the dataset."""
    ours = (step for step in steps_of_run(context) if not step.is_users_asset)
    return not any(parent.name == dataset.name for our in ours for parent in parents_of(our))


def _stops_what_follows(catalog: Catalog, dataset: Dataset, lacking: list[Verdict]) -> bool:
    """The bars can be collected from an older list, and an analysis can do without a table that it only consults."""
    if dataset.layer == "raw":
        # The next step records the day's verdict.
        return False
    if dataset.is_security_list:
        return not catalog.parts(dataset.name)
    needed = stored_behind(name for analysis in in_layer("analysis") for name in analysis.inputs)
    return dataset in needed or any(verdict.state == "held" for verdict in lacking)


def _shortfalls_behind(scope: RunScope, dataset: Dataset, decided: dict[str, set[date]]) -> list[Verdict]:
    """Returns what the run's tables before this one lack. An analysis between them would only repeat the cause."""
    behind = [table for table in scope.datasets if table.name in ancestors_of(dataset)]
    # A cleaned table tells of its raw layer too.
    behind = [table for table in behind if table.layer != "raw" or cleaned_as(table) not in scope.datasets]
    tables = [table for table in behind if table.layer != "analysis"]
    analyses = [table for table in behind if table.layer == "analysis"]
    causes = [verdict for table in tables for verdict in scope.shortfalls(table, decided)]
    return causes or [verdict for analyse in analyses for verdict in scope.shortfalls(analyse, decided)]


def _explained(scope: RunScope, lacking: list[Verdict]) -> str:
    lines = describe_unpublished(lacking)
    names = {verdict.dataset for verdict in lacking}
    for dataset in scope.datasets:
        if dataset.name in names and dataset.layer == "clean" and dataset.raw not in scope.selection:
            lines.append(
                f"clean/{dataset.name} only cleans the rows that raw/{dataset.name} has stored. "
                f"To ask the source again, materialize raw/{dataset.name} together with it."
            )
    return scope.sources.store.home.named_in("\n".join(lines))


@contextmanager
def bulk_step(context: dg.OpExecutionContext, home: HomeResource) -> Iterator[OpenHome]:
    """Wraps an op that writes many days. It fails if any of them was held or did not come."""
    try:
        with home.step(context.log) as opened:
            yield opened
    finally:
        home.opened.writer.tidy()
        lacking = home.opened.writer.shortfalls
        if lacking:
            context.instance.add_run_tags(context.run.run_id, {UNPUBLISHED_TAG: "true"})
    if lacking:
        raise compat.PlainFailure(opened.home.named_in("\n".join(describe_unpublished(lacking))))
