"""Catching up, requests for data, and refreshing."""

from datetime import timedelta
from urllib.parse import parse_qs, urlsplit

import dagster as dg
import pytest
import time_machine
from dagster._core.remote_origin import RegisteredCodeLocationOrigin, RemoteJobOrigin, RemoteRepositoryOrigin
from dagster._daemon.run_coordinator.queued_run_coordinator_daemon import QueuedRunCoordinatorDaemon

from stock_assets.datasets import dataset_named
from stock_assets.orchestrator.build import build_definitions
from stock_assets.pipeline.catch_up import fill
from stock_assets.pipeline.planning.gaps import Gaps
from stock_assets.server.recovery import final_failures
from stock_assets_tests.support.bench import STOCKS, WEEK, csv_bar, ig50_bar
from stock_assets_tests.support.orchestration import failure

KLINE = dataset_named("kline")


@pytest.fixture
def friday(bench):
    """The source has the week, and the home has its last day."""
    bench.write_market()
    bench.configure(history_start=str(WEEK[0]))
    bench.run(WEEK[4:])
    return bench


def due(bench):
    return Gaps(bench.feeds()).due()


def catch_up(bench):
    with bench.writing() as opened:
        fill(opened.ingest, KLINE, due(bench))


def test_gaps_are_the_calendar_less_what_covers_the_market(friday):
    friday.import_bars(*(csv_bar(symbol, WEEK[0]) for symbol in STOCKS), csv_bar(STOCKS[0], WEEK[2]))
    assert due(friday) == WEEK[1:4]
    catch_up(friday)
    assert not due(friday)
    assert friday.sql("SELECT count(*) FROM kline") == [(100,)]


def test_attempts_are_ever_further_apart_and_bounded(friday):
    friday.write_market(bar=lambda symbol, day: day != WEEK[1] and ig50_bar(day))
    start = friday.now
    tried = []
    for minutes in (0, 1, 2, 11, 12, 71, 72, 431, 432, 1871, 1872, 3000):
        friday.now = start + timedelta(minutes=minutes)
        if due(friday):
            tried.append(minutes)
            catch_up(friday)
    assert tried == [0, 2, 12, 72, 432, 1872]
    assert Gaps(friday.feeds()).given_up() == [WEEK[1]]
    friday.write_market()
    friday.run(WEEK[4:])
    assert due(friday) == [WEEK[1]], "The source is seen to work again."


def test_what_was_collected_before_a_crash_is_not_fetched_again(friday):
    with friday.writing() as opened:
        opened.writer.commit(opened.collection.collect_days(KLINE, WEEK[:4]))
    friday.root.rename(friday.folder / "gone")
    catch_up(friday)
    assert friday.sql("SELECT count(*) FROM kline") == [(100,)]


@pytest.mark.slow
def test_a_study_that_lacks_days_has_them_collected_at_its_priority_and_is_then_run(friday, dagster):
    friday.configure(history_start=str(WEEK[4]))
    config = {"ops": {"analysis__screen": {"config": {"formula": "C >= REF(C, 1)", "date": str(WEEK[2])}}}}
    requests = [dg.RunRequest(job_name="run_screen", run_config=config, tags={"dagster/priority": "7"})]
    launched = []
    with time_machine.travel(friday.now):
        while requests:
            for request in requests:
                run = dagster.instance.get_run_by_id(dagster.launch(request).run_id)
                launched.append((run.job_name, request.tags.get("dagster/priority"), run.status.name))
            requests = dagster.tick("keep_up")
    assert launched == [
        ("run_screen", "7", "CANCELED"),
        ("collect_requested", "7", "SUCCESS"),
        ("housekeeping", None, "SUCCESS"),
        ("recheck_history", None, "SUCCESS"),
        ("run_screen", "7", "SUCCESS"),
    ]
    (waiting,) = dagster.instance.fetch_observations(dg.AssetKey(["analysis", "screen"]), 5).records
    tag, _, identity = parse_qs(urlsplit(waiting.asset_observation.metadata["its_runs"].value).query)["q[0]"][
        0
    ].partition("=")
    assert len(dagster.instance.get_runs(dg.RunsFilter(tags={tag.removeprefix("tag:"): identity}))) == 3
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


def test_an_attempt_is_spent_only_by_a_run_that_starts(friday, dagster):
    friday.configure(history_start=str(WEEK[4]))
    with time_machine.travel(friday.now):
        for _ in range(10):
            requests = dagster.tick("keep_up", remembers=False)
            assert [request.job_name for request in requests] == ["housekeeping", "recheck_history"]
        assert not friday.store.journal.rows("SELECT * FROM attempts")
        assert all(dagster.launch(request).success for request in requests)
        assert not dagster.tick("keep_up", remembers=False)


@pytest.mark.slow
def test_catching_up_fails_on_the_days_that_it_cannot_get(friday, dagster):
    friday.write_market(bar=lambda symbol, day: day != WEEK[1] and ig50_bar(day))
    with time_machine.travel(friday.now):
        result = dagster.run("catch_up")
    assert f"kline is missing on {WEEK[1]}" in failure(result)
    assert dagster.colours()[:4] == ["green", "red", "green", "green"]
    assert not final_failures(dagster.instance)


@pytest.mark.slow
def test_a_late_input_is_refreshed_by_the_sensor(bench, dagster):
    bench.write_market()
    dagster.run("daily", WEEK[4])
    bench.import_(bench.write("stk_limit.csv", "ts_code,trade_date,up_limit,down_limit\n600000.SH,20260821,10.5,9.5\n"))
    (request,) = dagster.tick("refresh_when_stale")
    assert dagster.launch(request).success
    assert bench.sql("SELECT up_limit, basis FROM price_limits WHERE symbol = '600000.SH'") == [(10.5, "published")]
