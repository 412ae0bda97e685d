import dagster as dg

from stock_assets.orchestrator.recovery import PROCESS_TAG, fail_abandoned_runs, process_mark


def test_only_runs_whose_process_has_gone_are_failed(instance):
    marks = {
        "launched": {},
        "killed": {PROCESS_TAG: process_mark().partition("@")[0] + "@1"},
        "alive": {PROCESS_TAG: process_mark()},
    }
    for name, tags in marks.items():
        instance.add_run(dg.DagsterRun(name, tags=tags, status=dg.DagsterRunStatus.STARTED))
    fail_abandoned_runs(instance)
    assert {run.job_name: run.status.name for run in instance.get_runs()} == {
        "launched": "FAILURE",
        "killed": "FAILURE",
        "alive": "STARTED",
    }
