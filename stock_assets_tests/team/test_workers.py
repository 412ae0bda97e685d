import json
import time
from collections import Counter
from contextlib import closing
from datetime import date

import dagster as dg
import pytest

from stock_assets.config.machine import machine_number
from stock_assets.pipeline.workers import task_folder
from stock_assets.pipeline.workers.broker import RUNS
from stock_assets.pipeline.workers.heartbeat import beat
from stock_assets.pipeline.workers.task_folder import TaskFolder
from stock_assets.server.recovery import SilenceTimer, reap
from stock_assets_tests.support.bench import WEEK
from stock_assets_tests.support.market import real_market
from stock_assets_tests.support.team import Team

pytestmark = [pytest.mark.filterwarnings("ignore::stock_assets.StockAssetsWarning"), pytest.mark.slow]
RATE = 40
# Dagster makes a run of each unbroken stretch.
STRETCHES = [[date(2026, 8, day) for day in days] for days in ((10, 11), (13, 14), (18, 19, 20))]


@pytest.fixture
def team(tmp_path, real_data, postgres_server, needs_redis):
    market = real_market(real_data, [*STRETCHES[0], *STRETCHES[1], *WEEK])
    market.listed = dict(list(market.listed.items())[::14])
    market.delisted = []
    with closing(Team(tmp_path, postgres_server.new_database(), market, RATE)) as made:
        yield made


def test_a_backfill_on_two_workers_outlives_one_of_them_and_equals_one_machines(team):
    for days in STRETCHES:
        assert not team.single.run(days).errors
    team.history.requests.clear()
    assert team.shared.cli("status").stdout.count("No worker is running") == 1
    team.start_workers("north", "south")
    team.serve()
    backfill = team.backfill([day for days in STRETCHES for day in days])

    def busy_machines():
        return {team.machine_of(run) for run in team.runs(dg.DagsterRunStatus.STARTED)}

    team.wait_for(lambda: {"north", "south"} <= busy_machines() and len(team.history.requests) > 100)
    team.kill("north")
    team.finish(backfill)

    runs = [run for run in team.runs() if run.tags.get("dagster/backfill") == backfill]
    assert Counter(run.status.name for run in runs) == {"SUCCESS": 3, "FAILURE": 1}
    assert team.shared.sql("SELECT count(DISTINCT trade_date), count(*) > 2700 FROM kline") == [(7, True)]
    assert team.most_requests_in_a_second <= RATE + 1
    # Only those that the killed worker had in flight are made twice.
    assert len(team.history.requests) <= len(team.shared.sql("FROM stock_list")) + 2
    agents = json.loads(team.shared.cli("status", "--format", "json").stdout)["agents"]
    assert ["south" in agent["detail"] for agent in agents if agent["agent"] == "worker"] == [True]
    shown = (
        str(team.request("{ instance { info } }")) + team.said + str([team.instance.all_logs(r.run_id) for r in runs])
    )
    assert "WorkerLauncher" in shown
    assert "s3cret" not in shown
    assert "Traceback" not in team.said


def test_idle_workers_take_part_in_a_collection_and_in_a_sweep(team, monkeypatch, caplog):
    team.single.run(WEEK[:4])
    team.history.requests.clear()
    team.start_workers("north", "south")
    assert not team.shared.run(WEEK[:4]).errors
    assert not team.differences()
    stocks = len(team.shared.sql("FROM stock_list"))
    assert len(team.history.requests) == stocks
    assert team.most_requests_in_a_second <= RATE + 1
    asked = "FROM experience WHERE source = 'tencent' AND kind = 'asked'"
    team.wait_for(lambda: team.shared.store.catalog.value(f"SELECT sum(requests) {asked}") == stocks)
    assert team.shared.store.catalog.value(f"SELECT count(*) {asked}") > 1

    def leave_it_to_the_helpers(board, stage, pieces, compute):
        deadline = time.monotonic() + 200
        while not all(board.get(f"{stage}-{place}") for place in range(len(pieces))):
            assert time.monotonic() < deadline, team.said
            time.sleep(0.1)

    def swept(bench):
        result = bench.connect().backtest("C / REF(C, 1) * N", sweep={"N": [1, -1], "top": list(range(1, 9))})
        return result.summary, result["sweep"].to_csv(), result["trades"].to_csv()

    alone = swept(team.single)
    with monkeypatch.context() as patch:
        patch.setattr(TaskFolder, "take_part", leave_it_to_the_helpers)
        assert repr(swept(team.shared)) == repr(alone)
    with monkeypatch.context() as patch:
        # impact runs the saved sweep in a trial store, whose versions no helper has.
        patch.setattr(task_folder, "ask_for_help", lambda *_: pytest.fail("A trial asked for help."))
        ((symbol, low),) = team.shared.sql(
            f"SELECT symbol, low FROM kline WHERE trade_date = '{WEEK[1]}' AND low < close LIMIT 1"
        )
        team.shared.cli("correct", "kline", symbol, WEEK[1], f"close={low}", "--reason", "test")
        assert team.shared.connect().impact(team.shared.version).summary["backtests_checked"] == 1
        team.shared.cli("correct", "kline", symbol, WEEK[1], "--undo")
        team.shared.refresh()
    team.redis.stop()
    assert repr(swept(team.shared)) == repr(alone)
    assert "goes on without the workers" in caplog.text
    assert "s3cret" not in caplog.text
    assert not list(team.shared.home.path.glob(".spill-*/task.json"))


def test_a_run_waits_for_a_worker_unless_the_broker_has_lost_it(team):
    opened = team.shared.opened
    silences = SilenceTimer()
    run = team.instance.add_run(dg.DagsterRun("waiting", status=dg.DagsterRunStatus.STARTING))
    team.instance.run_launcher.celery.send_task("any", queue=RUNS)
    for awake in (0, 601, 5000):
        reap(team.instance, opened.store, opened.settings, silences, awake)
    assert not team.instance.get_run_by_id(run.run_id).is_finished
    assert "1 runs wait" in team.shared.cli("doctor", "--format", "csv").stdout
    team.instance.run_launcher.celery.control.purge()
    for awake in (5001, 5602):
        reap(team.instance, opened.store, opened.settings, silences, awake)
    assert team.instance.get_run_by_id(run.run_id).is_failure


def test_a_run_elsewhere_outlives_a_short_absence_and_is_reaped_though_the_broker_is_down(team):
    opened = team.shared.opened
    silences = SilenceTimer()
    tags = {"dagster-celery/task_id": "any"}
    run = team.instance.add_run(dg.DagsterRun("far", status=dg.DagsterRunStatus.STARTED, tags=tags))
    beat(opened.store.journal, run.run_id, f"1@0@0@{machine_number('far')}")
    team.redis.stop()
    assert "broker_url failed" in team.shared.cli("status", "--format", "json").stdout
    for awake, has_failed in ((0, False), (59, False), (61, True)):
        reap(team.instance, opened.store, opened.settings, silences, awake)
        assert team.instance.get_run_by_id(run.run_id).is_failure == has_failed
