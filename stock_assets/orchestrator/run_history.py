"""Deleting Dagster's old runs, whose events would otherwise fill the disk and slow the UI."""

import math
from datetime import UTC, date, datetime, timedelta

import dagster as dg

from stock_assets.orchestrator.partitions import asset_key
from stock_assets.orchestrator.reporting import REPORTING_JOB, UNPUBLISHED_JOB, asset_datasets, catch_up
from stock_assets.orchestrator.steps.work import Work
from stock_assets.storage.records import Verdict

RUNS_AT_ONCE = 200
FINISHED = [dg.DagsterRunStatus[name] for name in ("SUCCESS", "FAILURE", "CANCELED")]


def delete_old_runs(instance: dg.DagsterInstance, work: Work, days: int) -> int:
    """A run takes its partitions' status with it, so they are reported again from the catalog."""
    datasets, catalog = {asset_key(each): each for each in asset_datasets().values()}, work.platform.store.catalog
    old = dg.RunsFilter(statuses=FINISHED, updated_before=datetime.now(UTC) - timedelta(days))
    # These two exist only to hold that status.
    runs = [run for run in instance.get_runs(old) if run.job_name not in (REPORTING_JOB, UNPUBLISHED_JOB)][
        -RUNS_AT_ONCE:
    ]
    verdicts: dict[tuple[str, date], Verdict] = {}
    for run in runs:
        for event in instance.all_logs(run.run_id, dg.DagsterEventType.ASSET_MATERIALIZATION):
            made = event.asset_materialization
            if made and (dataset := datasets.get(made.asset_key)):
                day = date.fromisoformat(made.partition) if made.partition else None
                verdict = (
                    catalog.verdicts(dataset.name, day, day).get(day) if day else catalog.newest_verdict(dataset.name)
                )
                verdicts |= {(verdict.dataset, verdict.day): verdict} if verdict else {}
    catch_up(instance, work, list(verdicts.values()), math.inf)
    for run in runs:
        instance.compute_log_manager.delete_logs(prefix=[run.run_id])
        instance.delete_run(run.run_id)
    work.platform.store.journal.write("DELETE FROM heartbeats WHERE name = ?", [[run.run_id] for run in runs])
    return len(runs)
