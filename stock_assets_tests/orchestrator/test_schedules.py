from datetime import date, time, timedelta

import pytest
import time_machine

from stock_assets.market.clock import at
from stock_assets.orchestrator import compat
from stock_assets.pipeline.planning.due import what_is_due
from stock_assets.pipeline.planning.timetable import note_turned_off
from stock_assets_tests.support.bench import STOCKS, WEEK, ig50_bar
from stock_assets_tests.support.market import synthetic_market
from stock_assets_tests.support.vendors import with_reports


def due(dagster):
    return {request.job_name: request for request in dagster.tick("daily_after_close", remembers=False)}


def test_schedules_are_on_in_shanghais_time_and_skip_a_holiday_with_its_reason(bench, dagster):
    bench.write_market()
    bench.write_ig50("time/zijin/zjlrqs/600000", [])
    schedules = {each.name: each for each in dagster.definitions.schedules}
    assert {(each.execution_timezone, each.default_status.name) for each in schedules.values()} == {
        ("Asia/Shanghai", "RUNNING")
    }
    assert all(each.description for each in (*schedules.values(), *dagster.definitions.sensors))
    names = ("after_close", "zjlrqs_when_published", "morning_lists", "nightly_housekeeping")
    assert [schedules[name].cron_schedule for name in names] == [
        "30 15 * * 1-5",
        "15 4 * * 2-6",
        "10 9 * * 1-5",
        "30 2 * * *",
    ]
    national_day = date(2026, 10, 1)
    for name, days_later in zip(names, (0, 1, 0), strict=False):
        tick = dagster.tick_schedule(name, at(national_day + timedelta(days_later), time(9)))
        assert tick.skip_message == "The market is closed on 2026-10-01."
    assert len(dagster.tick_schedule("morning_lists", at(WEEK[4], time(9, 10))).run_requests) == 1


@pytest.mark.slow
def test_a_schedules_tick_collects_the_day_from_a_stand_in(bench, dagster, serve):
    market = synthetic_market(10)
    serve(market)
    moment = bench.feeds().ready_at(WEEK[4])
    assert (
        dagster.definitions.resolve_schedule_def("after_close").cron_schedule
        == f"{moment.minute} {moment.hour} * * 1-5"
    )
    with time_machine.travel(moment - timedelta(minutes=1)) as clock:
        dagster.tick("daily_after_close")
        clock.move_to(moment)
        (request,) = dagster.tick_schedule("after_close", moment).run_requests
        assert dagster.launch(request, "daily").success
        assert "next at" in dagster.tick_schedule("after_close", moment).skip_message
    assert bench.sql("SELECT symbol, trade_date, open, high, low, close FROM kline ORDER BY ALL") == market.rows(
        WEEK[4:]
    )


def test_the_sensor_leaves_a_day_to_its_schedule_first_and_obeys_its_switch(bench, dagster, monkeypatch):
    bench.write_market()
    bench.run(WEEK[:4])
    with time_machine.travel(at(WEEK[4], time(15, 29))) as clock:
        assert not dagster.tick("daily_after_close")
        clock.shift(70)
        assert not dagster.tick("daily_after_close")
        assert [request.job_name for request in dagster.tick("daily_after_close")] == ["daily"]
        monkeypatch.setattr(compat, "stopped_schedules_and_sensors", lambda _: {"after_close"})
        assert not dagster.tick("daily_after_close")


def test_status_promises_no_run_that_is_turned_off(bench):
    bench.write_market()
    bench.home.dagster.mkdir()

    def status(*turned_off):
        note_turned_off(bench.home, turned_off)
        with time_machine.travel(bench.now):
            return bench.cli("status").stdout

    assert "Next run: kline at 2026-08-21 23:00" in status()
    without_sensor = status("daily_after_close")
    assert "Next run: stock_list at 2026-08-24 09:10" in without_sensor
    assert "no runs: daily_after_close" in without_sensor
    assert "Next run" not in status("after_close", "morning_lists")


@pytest.mark.slow
def test_on_2027_01_04_the_daily_job_waits_for_the_source_and_then_runs(bench, dagster):
    eve = date(2026, 12, 31)
    monday = date(2027, 1, 4)
    bench.write_market(
        days=[eve, monday], bar=lambda s, day: None if day == monday and s in STOCKS[9:] else ig50_bar(day)
    )
    bench.now = at(monday, time(15, 31))
    with time_machine.travel(bench.now):
        assert "daily" not in due(dagster)
        assert "9 of 20 stocks" in what_is_due(bench.feeds())
        assert "9 of 20 stocks" in dagster.tick_schedule("after_close", bench.now).skip_message
        bench.write_market(days=[eve, monday])
        assert due(dagster)["daily"].partition_key == "2027-01-04"
        assert dagster.run("daily", monday).success
        assert not due(dagster)
        status = bench.cli("status").stdout
    assert bench.sql("SELECT trade_date, stocks FROM daily_summary") == [(monday, 20)]
    assert "2027-01-04, is usable" in status


@pytest.mark.slow
def test_the_sensor_launches_each_datasets_job_and_they_all_publish(bench, dagster, serve):
    serve(with_reports(synthetic_market(10)))
    bench.configure(watchlist=["600000", "510300"])
    launched = []
    with time_machine.travel(bench.now):
        for _ in range(2):
            for name, request in due(dagster).items():
                assert dagster.launch(request).success
                launched.append(name)
        assert not due(dagster)
    assert launched[0] == "daily"
    assert len(launched) == len(set(launched)) == len(bench.sources.with_jobs()) - 1
    assert bench.sql("SELECT DISTINCT state FROM verdicts") == [("published",)]
    assert dagster.checks("sources_agree")[str(WEEK[4])].description.endswith("agree on 10 stocks")
