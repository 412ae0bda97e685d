"""Finding Dagster's runs, and deleting the old ones, whose events would fill the disk and slow the UI."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

import dagster as dg

from stock_assets.orchestrator.lineage import asset_datasets
from stock_assets.orchestrator.reporting import Reporter

RUNS_AT_ONCE = 200
UNFINISHED = [dg.DagsterRunStatus[name] for name in ("QUEUED", "NOT_STARTED", "STARTING", "STARTED")]
FINISHED = [dg.DagsterRunStatus[name] for name in ("SUCCESS", "FAILURE", "CANCELED")]


def unfinished_runs(instance: dg.DagsterInstance, created_after: datetime | None = None) -> Sequence[dg.DagsterRun]:
    return instance.get_runs(dg.RunsFilter(statuses=UNFINISHED, created_after=created_after))


def running_jobs(instance: dg.DagsterInstance) -> set[str]:
    return {run.job_name for run in unfinished_runs(instance)}


def delete_old_runs(reporter: Reporter, days: int) -> int:
    """A run takes its materializations with it, so those are shown again. One that a red day links to is kept."""
    instance = reporter.instance
    datasets = asset_datasets().values()
    old = instance.get_runs(dg.RunsFilter(statuses=FINISHED, updated_before=datetime.now(UTC) - timedelta(days)))
    if not old:
        return 0
    needed = {run_id for dataset in datasets for run_id in reporter.asset(dataset).runs_behind_red_days}
    runs = [run for run in old if run.run_id not in needed][-RUNS_AT_ONCE:]
    for run in runs:
        instance.compute_log_manager.delete_logs(prefix=[run.run_id])
        instance.delete_run(run.run_id)
    reporter.show(datasets)
    reporter.reader.store.journal.write("DELETE FROM heartbeats WHERE name = ?", [[run.run_id] for run in runs])
    return len(runs)
