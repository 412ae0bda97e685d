"""Ending the runs that a stop or a crash left unfinished. Dagster would count them as running for ever."""

from contextlib import suppress

import dagster as dg
import psutil

PROCESS_TAG = "stock_assets/process"
_RUNNING = [dg.DagsterRunStatus[name] for name in ("STARTING", "STARTED", "CANCELING")]


def process_mark(pid: int | None = None) -> str:
    """With its start, because process ids are used again."""
    process = psutil.Process(pid)
    return f"{process.pid}@{process.create_time():.0f}"


def fail_abandoned_runs(instance: dg.DagsterInstance) -> None:
    """For use while no daemon runs on the home. Then only a command's own run can be alive."""
    for run in instance.get_runs(dg.RunsFilter(statuses=_RUNNING)):
        with suppress(psutil.Error):
            if (mark := run.tags.get(PROCESS_TAG)) and process_mark(int(mark.partition("@")[0])) == mark:
                continue
        instance.report_run_failed(run, "Its process ended before the run did.")
