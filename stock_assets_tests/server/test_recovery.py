import subprocess
import sys
import time

import dagster as dg

from stock_assets.config import intervals
from stock_assets.orchestrator.tags import PROCESS_TAG
from stock_assets.pipeline.workers import heartbeat
from stock_assets.pipeline.workers.heartbeat import RunHeartbeat, beat, beats
from stock_assets.pipeline.workers.processes import process_mark
from stock_assets.server.recovery import SilenceTimer, fail_abandoned_runs, prompt_missed_retries, reap

REUSED = process_mark().partition("@")[0] + "@1@-5@0"


def started(instance, name, status="STARTED", **tags):
    return instance.add_run(dg.DagsterRun(name, tags=tags, status=dg.DagsterRunStatus[status])).run_id


def statuses(instance):
    return {run.job_name: run.status.name for run in instance.get_runs()}


def test_after_a_reboot_only_a_command_that_is_alive_goes_on(bench, instance):
    started(instance, "launched")
    started(instance, "half launched", "NOT_STARTED")
    started(instance, "cancelled", "CANCELING")
    started(instance, "killed", **{PROCESS_TAG: REUSED})
    started(instance, "alive", **{PROCESS_TAG: process_mark()})
    fail_abandoned_runs(instance, bench.store, bench.opened.settings.workers)
    assert statuses(instance) == {
        "launched": "FAILURE",
        "half launched": "FAILURE",
        "cancelled": "CANCELED",
        "killed": "FAILURE",
        "alive": "STARTED",
    }


def test_a_dead_run_is_failed_at_once_and_a_silent_one_after_ten_waking_minutes(bench, instance):
    opened = bench.opened
    silences = SilenceTimer()
    journal = opened.store.journal
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as hung:
        beat(journal, started(instance, "dead"), REUSED)
        beat(journal, started(instance, "hung"), process_mark(hung.pid), at=1)
        busy = started(instance, "busy")
        for awake, state in ((0, "STARTED"), (599, "STARTED"), (601, "FAILURE")):
            beat(journal, busy, process_mark())
            reap(instance, opened.store, opened.settings, silences, awake)
            assert statuses(instance) == {"dead": "FAILURE", "hung": state, "busy": "STARTED"}
        assert hung.wait(10) != 0


def test_a_failure_whose_retry_never_started_is_reported_again_once(instance, monkeypatch):
    runs = {name: started(instance, name) for name in ("missed", "retried")}
    runs["final"] = started(instance, "final", **{"dagster/max_retries": "0"})
    for run_id in runs.values():
        instance.report_run_failed(instance.get_run_by_id(run_id))
    instance.add_run_tags(runs["retried"], {"dagster/auto_retry_run_id": runs["final"]})

    def failures():
        return [len(instance.all_logs(run_id, dg.DagsterEventType.RUN_FAILURE)) for run_id in runs.values()]

    prompt_missed_retries(instance)
    assert failures() == [1, 1, 1]
    monkeypatch.setattr(intervals, "RETRY_OVERDUE_SECONDS", 0)
    prompt_missed_retries(instance)
    prompt_missed_retries(instance)
    assert failures() == [2, 1, 1]
    assert instance.get_run_by_id(runs["missed"]).is_complete_and_waiting_to_retry


def test_the_heart_beats_only_while_the_run_gets_somewhere(bench, monkeypatch):
    monkeypatch.setattr(heartbeat, "BEAT_SECONDS", 0.02)
    monkeypatch.setattr(heartbeat, "BUSY_SHARE", 1000)
    journal = bench.store.journal
    run = RunHeartbeat()
    with run.beating(journal, "run"):
        first = beats(journal)["run"]
        time.sleep(0.2)
        assert beats(journal)["run"] == first
        run.moves += 1
        while beats(journal)["run"] == first:
            assert time.time() < first.at + 30
