"""A command's run is listed in Dagster, whether or not the command had to start Dagster."""

import subprocess
import sys
import time

import dagster as dg
import pytest

from stock_assets.orchestrator.command_runs import notes_folder
from stock_assets.pipeline.workers.heartbeat import beat
from stock_assets.pipeline.workers.processes import process_mark
from stock_assets_tests.support.bench import HEADER, WEEK, csv_bar

WITHOUT_DAGSTER = """import sys
from stock_assets.cli import commands
for arguments in (["import", sys.argv[2]], ["refresh"]):
    try:
        commands(["--home", sys.argv[1], *arguments])
    except SystemExit as end:
        assert not end.code
assert "dagster" not in sys.modules"""


def bars_file(bench):
    return bench.write("daily.csv", "\n".join([HEADER, *(csv_bar(day=day) for day in WEEK)]))


def test_while_up_is_not_running_a_command_starts_no_dagster_and_its_run_is_listed_later(bench):
    started = time.time()
    subprocess.run([sys.executable, "-c", WITHOUT_DAGSTER, bench.home.path, bars_file(bench)], check=True)
    ended = time.time()
    (notes_folder(bench.home) / "cut-short.run").write_text('{"name": "ref')
    with bench.open_instance() as instance:
        refreshed, imported = instance.get_run_records()
        lines = [entry.user_message for entry in instance.all_logs(refreshed.dagster_run.run_id)]
    assert (imported.dagster_run.job_name, refreshed.dagster_run.job_name) == ("import_files", "refresh")
    assert {imported.dagster_run.status, refreshed.dagster_run.status} == {dg.DagsterRunStatus.SUCCESS}
    assert started < imported.start_time < imported.end_time < refreshed.start_time < refreshed.end_time < ended
    assert bench.sql("SELECT run_id FROM versions WHERE dataset = 'kline'") == [(imported.dagster_run.run_id,)]
    assert any("Computing reference_prices" in line for line in lines)
    with bench.open_instance() as instance:
        assert len(instance.get_runs()) == 2
        # The run's page draws its steps from these.
        plan = instance.get_execution_plan_snapshot(refreshed.dagster_run.execution_plan_snapshot_id)
        (step,) = instance.get_run_step_stats(refreshed.dagster_run.run_id)
        assert [planned.key for planned in plan.steps] == [step.step_key]
        # Dagster rounds a step's times to microseconds.
        times = refreshed.start_time, refreshed.end_time
        assert (step.start_time, step.end_time) == pytest.approx(times, rel=0, abs=1e-5)


def test_while_up_is_running_a_command_is_a_run_from_its_start(bench, dagster):
    beat(bench.store.journal, "orchestrator", process_mark())
    assert bench.cli("import", bars_file(bench)).exit_code == 0
    (run,) = dagster.instance.get_runs()
    assert (run.job_name, run.is_success) == ("import_files", True)
    assert not notes_folder(bench.home).exists()


def test_the_sensor_lists_a_command_that_ended_after_up_had_started(bench, dagster):
    assert bench.cli("import", bars_file(bench)).exit_code == 0
    assert not dagster.instance.get_runs()
    dagster.tick("partition_status")
    assert [run.job_name for run in dagster.instance.get_runs()] == ["import_files"]
