"""Catching up, requests for data, and Dagster's own history."""

from datetime import time, timedelta

import dagster as dg
import pytest
import time_machine
from dagster._core.remote_origin import RegisteredCodeLocationOrigin, RemoteJobOrigin, RemoteRepositoryOrigin
from dagster._daemon.run_coordinator.queued_run_coordinator_daemon import QueuedRunCoordinatorDaemon

from stock_assets.datasets import dataset_named
from stock_assets.market.clock import at
from stock_assets.orchestrator.build import build_definitions
from stock_assets.orchestrator.partitions import trading_days
from stock_assets.orchestrator.run_history import delete_old_runs
from stock_assets.orchestrator.steps.catching_up import fill
from stock_assets.orchestrator.steps.collecting import collect_days
from stock_assets.orchestrator.steps.gaps import Gaps
from stock_assets.orchestrator.steps.supply import Supply
from stock_assets_tests.support.bench import STOCKS, WEEK, csv_bar, ig50_bar

QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
KLINE = dataset_named("kline")


@pytest.fixture
def friday(bench):
    """The source has the week, and the home has its last day."""
    bench.write_market()
    bench.configure(history_start=str(WEEK[0]))
    bench.run(WEEK[4:])
    return bench


def due(bench):
    return Gaps(Supply(bench.platform, KLINE)).due()


def catch_up(bench):
    with bench.work() as work:
        fill(work, KLINE, due(bench))


def test_gaps_are_the_calendar_less_what_covers_the_market(friday):
    friday.import_bars(*(csv_bar(symbol, WEEK[0]) for symbol in STOCKS), csv_bar(STOCKS[0], WEEK[2]))
    assert due(friday) == WEEK[1:4]
    catch_up(friday)
    assert not due(friday) and friday.sql("SELECT count(*) FROM kline") == [(100,)]


def test_attempts_are_ever_further_apart_and_bounded(friday):
    friday.write_market(bar=lambda symbol, day: day != WEEK[1] and ig50_bar(day))
    start, tried = friday.now, []
    for minutes in (0, 1, 2, 11, 12, 71, 72, 431, 432, 1871, 1872, 3000):
        friday.now = start + timedelta(minutes=minutes)
        if due(friday):
            tried.append(minutes)
            catch_up(friday)
    assert tried == [0, 2, 12, 72, 432, 1872] and Gaps(Supply(friday.platform, KLINE)).given_up() == [WEEK[1]]
    friday.write_market()
    friday.run(WEEK[4:])
    assert due(friday) == [WEEK[1]], "The source is seen to work again."


def test_what_was_collected_before_a_crash_is_not_fetched_again(friday):
    with friday.work() as work:
        work.commit(collect_days(work, KLINE, WEEK[:4]))
    friday.root.rename(friday.folder / "gone")
    catch_up(friday)
    assert friday.sql("SELECT count(*) FROM kline") == [(100,)]


def test_a_study_that_lacks_days_has_them_collected_at_its_priority_and_is_then_run(friday, instance):
    friday.configure(history_start=str(WEEK[4]))
    definitions, launched = build_definitions(friday.home), []
    config = {"ops": {"analysis__screen": {"config": {"formula": "C >= REF(C, 1)", "date": str(WEEK[2])}}}}
    requests = [dg.RunRequest(job_name="run_screen", run_config=config, tags={"dagster/priority": "7"})]
    with time_machine.travel(friday.now):
        while requests:
            for request in requests:
                job = definitions.resolve_job_def(request.job_name)
                assert job.execute_in_process(QUIET | request.run_config, instance=instance, tags=request.tags).success
                launched.append((request.job_name, request.tags.get("dagster/priority")))
            context = dg.build_sensor_context(
                instance=instance, definitions=definitions, resources=definitions.resources
            )
            with context:
                requests = definitions.resolve_sensor_def("keep_up").evaluate_tick(context).run_requests
    routine = [("housekeeping", None), ("recheck_history", None)]
    assert launched == [("run_screen", "7"), ("collect_requested", "7"), *routine, ("run_screen", "7")]
    assert friday.sql("SELECT summary ->> 'hits' FROM results") == [("20",)]
    (identity,) = friday.sql("SELECT correlation_id FROM results")[0]
    journey = [
        line.split(",")[1:5] for line in friday.cli("trace", identity[:8], "--format", "csv").stdout.splitlines()
    ]
    assert journey[1:5] == [
        ["DATA_REQUEST", "analyzer", "collector", "kline"],
        ["DATA_READY", "collector", "cleaner", "raw/kline"],
        ["DATA_READY", "cleaner", "storage", "kline"],
        ["DATA_READY", "storage", "analyzer", "kline"],
    ]
    assert journey[-1] == ["TASK_COMPLETE", "analyzer", "orchestrator", ""]
    assert friday.cli("trace", "nothing").exit_code == 1


def test_todays_run_overtakes_backfills_which_leave_it_a_place(bench, instance):
    bench.write_market()
    definitions = build_definitions(bench.home)
    with (
        time_machine.travel(bench.now),
        dg.build_sensor_context(instance=instance, definitions=definitions, resources=definitions.resources) as context,
    ):
        today = definitions.resolve_sensor_def("daily_after_close").evaluate_tick(context).run_requests[0]
    queue = [*[("backfill", {"dagster/backfill": "b"})] * 5, ("daily", today.tags), ("mine", {"dagster/priority": "9"})]
    for name, tags in queue:
        origin = RemoteJobOrigin(RemoteRepositoryOrigin(RegisteredCodeLocationOrigin("here"), "repository"), name)
        instance.add_run(dg.DagsterRun(name, tags=tags, status=dg.DagsterRunStatus.QUEUED, remote_job_origin=origin))
    chosen = QueuedRunCoordinatorDaemon(1)._get_runs_to_dequeue(instance, instance.get_concurrency_config(), None)
    assert [run.job_name for run in chosen] == ["mine", "daily", "backfill", "backfill"]


@pytest.mark.slow
def test_old_runs_are_deleted_and_their_partitions_stay_green(bench, instance):
    bench.write_market()
    job, day = build_definitions(bench.home).resolve_job_def("daily"), str(WEEK[4])
    with time_machine.travel(bench.now):
        run = job.execute_in_process(QUIET, instance=instance, partition_key=day)
    bench.now = at(WEEK[4], time(23)) + timedelta(days=31)
    with time_machine.travel(bench.now), bench.work() as work:
        assert delete_old_runs(instance, work, 40) == 0 and delete_old_runs(instance, work, 30) == 1
    status = instance.get_status_by_partition(dg.AssetKey(["clean", "kline"]), [day], trading_days(bench.platform))
    assert not instance.has_run(run.run_id) and status[day].name == "MATERIALIZED"
