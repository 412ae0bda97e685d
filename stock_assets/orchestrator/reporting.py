"""Making Dagster's partition status and checks say what the catalog says."""

import time
import uuid
from collections.abc import Sequence

import dagster as dg

# There is no public way to give one partition of a run an outcome of its own.
from dagster._core.definitions.asset_checks.asset_check_evaluation import AssetCheckEvaluationTargetMaterializationData
from dagster._core.events import AssetMaterializationPlannedData

from stock_assets.datasets import in_layer
from stock_assets.datasets.declaration import Dataset
from stock_assets.orchestrator.checks import GATE, Finding, findings
from stock_assets.orchestrator.metadata import day_metadata
from stock_assets.orchestrator.partitions import asset_key
from stock_assets.orchestrator.platform import Platform
from stock_assets.orchestrator.steps.work import Work
from stock_assets.storage.records import Verdict

REPORTING_JOB, UNPUBLISHED_JOB = "partition_status", "day_not_published"
# Each event costs 20 ms. After bulk work, older days get no preview, and of their checks only the gate and failures.
RECENT_DAYS = 10
# These, and each asset's newest day, are reported however little time there is.
PRESSING_HELD_DAYS = 5


def asset_datasets() -> dict[str, Dataset]:
    cleaned = in_layer("clean")
    return {d.name: d for d in (*(dataset.raw for dataset in cleaned), *cleaned, *in_layer("analysis"))}


def _partition(dataset: Dataset, verdict: Verdict) -> str | None:
    return str(verdict.day) if dataset.is_by_day else None


def _mark(verdict: Verdict) -> str:
    return f"stock_assets/{verdict.dataset}/{verdict.day}"


def _started_run(instance: dg.DagsterInstance, name: str, tags: dict[str, str]) -> dg.DagsterRun:
    run = instance.add_run(dg.DagsterRun(name, str(uuid.uuid4()), tags={**tags, "dagster/max_retries": "0"}))
    instance.report_dagster_event(dg.DagsterEvent("PIPELINE_START", name), run.run_id)
    return run


def reporting_run(instance: dg.DagsterInstance) -> dg.DagsterRun:
    """A finished run to hang results on. It is used again while it is the newest, to keep the list of runs short."""
    for run in instance.get_runs(limit=1):
        if run.job_name == REPORTING_JOB and run.is_success:
            return run
    run = _started_run(instance, REPORTING_JOB, {})
    instance.report_dagster_event(dg.DagsterEvent("PIPELINE_SUCCESS", REPORTING_JOB), run.run_id)
    return run


def report_checks(
    instance: dg.DagsterInstance,
    run: dg.DagsterRun,
    platform: Platform,
    dataset: Dataset,
    verdict: Verdict,
    passes: bool = True,
) -> None:
    """Records one day's results in a run. Without a run, Dagster takes only the first result that a day ever has."""
    found = findings(dataset, platform.rules(dataset), verdict)
    wanted = {name: finding for name, finding in found.items() if passes or not finding.passed or name == GATE}
    report_findings(instance, run, dataset, verdict, wanted)


def report_findings(
    instance: dg.DagsterInstance, run: dg.DagsterRun, dataset: Dataset, verdict: Verdict, found: dict[str, Finding]
) -> None:
    if not found:
        return
    key, partition = asset_key(dataset), _partition(dataset, verdict)
    wanted = dg.AssetRecordsFilter(key, asset_partitions=[partition] if partition else None)
    targets = [
        AssetCheckEvaluationTargetMaterializationData(storage_id=r.storage_id, run_id=r.run_id, timestamp=r.timestamp)
        for r in instance.fetch_materializations(wanted, limit=1).records
    ]
    for name, finding in found.items():
        evaluation = dg.AssetCheckEvaluation(
            asset_key=key,
            check_name=name,
            passed=finding.passed,
            severity=finding.severity,
            description=finding.description,
            metadata={"rows": finding.rows},
            target_materialization_data=targets[0] if targets else None,
            partition=partition,
        )
        event = dg.DagsterEvent("ASSET_CHECK_EVALUATION", run.job_name, event_specific_data=evaluation)
        instance.report_dagster_event(event, run.run_id)


def report_outcomes(instance: dg.DagsterInstance, dataset: Dataset, verdicts: Sequence[Verdict]) -> None:
    """Shows the unpublished days as failed, and notes that Dagster now knows of all these verdicts.

    Dagster takes a partition as failed when a failed run planned it last, so such a run is recorded with the reasons.
    """
    if unpublished := [verdict for verdict in verdicts if not verdict.is_usable]:
        tags = {"stock_assets/asset": asset_key(dataset).to_user_string()}
        run = _started_run(instance, UNPUBLISHED_JOB, tags)
        for verdict in unpublished:
            planned = AssetMaterializationPlannedData(asset_key(dataset), partition=_partition(dataset, verdict))
            event = dg.DagsterEvent.build_asset_materialization_planned_event(UNPUBLISHED_JOB, "gate", planned)
            instance.report_dagster_event(event, run.run_id)
        reasons = (
            f"{verdict.dataset} is {verdict.state} on {verdict.day}: {verdict.reason}." for verdict in unpublished
        )
        instance.report_run_failed(run, "\n".join(reasons))
    if verdicts:
        instance.daemon_cursor_storage.set_cursor_values({_mark(v): str(v.sequence) for v in verdicts})


def unreported(instance: dg.DagsterInstance, platform: Platform, after_sequence: int) -> list[Verdict]:
    """Verdicts on days that the UI shows and that this instance has not been told of."""
    datasets, catalog = asset_datasets(), platform.store.catalog
    partitioned = {name for name, dataset in datasets.items() if dataset.is_by_day}
    newest = {name: catalog.newest_verdict(name) for name in datasets.keys() - partitioned}
    start, today = platform.settings.history_start, platform.clock().date()
    shown = [
        verdict
        for verdict in catalog.verdicts_after(after_sequence)
        if verdict == newest.get(verdict.dataset)
        or (verdict.dataset in partitioned and start <= verdict.day <= today and platform.calendar.is_open(verdict.day))
    ]
    told: dict[str, str] = {}
    for offset in range(0, len(shown), 500):
        told |= instance.daemon_cursor_storage.get_cursor_values({_mark(v) for v in shown[offset : offset + 500]})
    return [verdict for verdict in shown if told.get(_mark(verdict)) != str(verdict.sequence)]


def catch_up(instance: dg.DagsterInstance, work: Work, verdicts: Sequence[Verdict], seconds: float) -> int:
    """Reports held days, then the newest days first, for about this long. Returns how many are left."""
    deadline, datasets, platform = time.monotonic() + seconds, asset_datasets(), work.platform
    order = list(datasets)
    newest = {name: platform.store.catalog.newest_verdict(name, "published") for name in {v.dataset for v in verdicts}}
    troubled = sorted({verdict.day for verdict in verdicts if verdict.state == "held"})[-PRESSING_HELD_DAYS:]

    def urgency(verdict: Verdict) -> tuple[bool, int, int]:
        pressing = verdict.day in troubled or verdict == newest[verdict.dataset]
        return not pressing, -verdict.day.toordinal(), order.index(verdict.dataset)

    if not verdicts:
        return 0
    run = reporting_run(instance)

    def report(verdict: Verdict) -> None:
        dataset, latest = datasets[verdict.dataset], newest[verdict.dataset] or verdict
        is_recent = verdict.day > platform.calendar.shift(latest.day, -RECENT_DAYS)
        if verdict.is_usable:
            metadata = day_metadata(work, dataset, verdict, is_recent or dataset.name == "daily_summary")
            partition = _partition(dataset, verdict)
            instance.report_runless_asset_event(dg.AssetMaterialization(asset_key(dataset), None, metadata, partition))
        report_checks(instance, run, platform, dataset, verdict, passes=is_recent)

    reported: dict[str, list[Verdict]] = {}
    for verdict in sorted(verdicts, key=urgency):
        if time.monotonic() > deadline and urgency(verdict)[0]:
            break
        report(verdict)
        reported.setdefault(verdict.dataset, []).append(verdict)
    for name, own in reported.items():
        # The UI's front page for an asset shows its last event, which should be the newest day and not the oldest.
        latest = newest[name]
        if latest and own[-1].day < latest.day:
            report(latest)
        report_outcomes(instance, datasets[name], own)
    return len(verdicts) - sum(map(len, reported.values()))
