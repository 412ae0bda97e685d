"""Dagster's own scheduler and sensor loop, on a moving clock. The bars are synthetic."""

from datetime import date, time

import pytest
import time_machine

from stock_assets.market.clock import at
from stock_assets.orchestrator.build import definitions_state
from stock_assets_tests.support.bench import STOCKS, WEEK, ig50_bar

pytestmark = pytest.mark.slow
EVE = date(2026, 9, 30)
HOLIDAY = date(2026, 10, 2)
REOPENING = date(2026, 10, 8)


@pytest.fixture
def clock(bench):
    with time_machine.travel(bench.now) as traveller:

        def move_to(day, *moment):
            bench.now = at(day, time(*moment))
            traveller.move_to(bench.now)

        yield move_to


def of_the_bars(runs):
    return [run for run in runs if run.job_name == "daily"]


def test_the_schedule_collects_the_day_at_its_tick(bench, clock, open_ui):
    bench.write_market()
    bench.configure(history_start=str(WEEK[4]))
    clock(WEEK[4], 15, 29)
    ui = open_ui()
    assert not ui.tick_schedules()
    clock(WEEK[4], 15, 30, 1)
    (run,) = of_the_bars(ui.tick_schedules())
    assert run.tags["dagster/schedule_name"] == "after_close"
    assert ui.execute(run).is_success
    assert ui.view("analysis/daily_summary").colours == {str(WEEK[4]): "green"}
    assert bench.sql("SELECT stocks FROM daily_summary") == [(20,)]


def test_a_late_source_is_waited_for_and_then_collected_by_the_sensor(bench, clock, open_ui):
    bench.write_market(bar=lambda symbol, day: (day < WEEK[4] or symbol in STOCKS[:9]) and ig50_bar(day))
    bench.configure(history_start=str(WEEK[4]))
    clock(WEEK[4], 15, 29)
    ui = open_ui()
    ui.tick_schedules()
    clock(WEEK[4], 15, 30, 1)
    assert not of_the_bars(ui.tick_schedules())
    assert "9 of 20 stocks" in ui.last_tick("after_close").skip_reason
    assert not of_the_bars(ui.tick_sensors())
    assert ui.view("clean/kline").colours == {}

    bench.write_market()
    clock(WEEK[4], 16, 0)
    ui.tick_sensors()
    clock(WEEK[4], 16, 2)
    (run,) = of_the_bars(ui.tick_sensors())
    assert ui.execute(run).is_success
    assert ui.view("clean/kline").colours == {str(WEEK[4]): "green"}


def test_in_a_holiday_nothing_runs_and_latest_is_the_eve_until_the_market_has_traded_again(bench, clock, open_ui):
    bench.write_market([EVE, REOPENING])
    bench.configure(history_start=str(EVE))
    clock(HOLIDAY, 15, 29)
    ui = open_ui()
    ui.tick_schedules()
    clock(HOLIDAY, 15, 30, 1)
    assert not ui.tick_schedules()
    assert ui.last_tick("after_close").skip_reason == f"The market is closed on {HOLIDAY}."
    everything = ui.view("clean/kline").partitions
    assert everything == [str(EVE)]
    bars = ["raw/stock_list", "clean/stock_list", "raw/kline", "clean/kline"]
    assert ui.backfill(bars, everything) == "COMPLETED_SUCCESS"

    def state():
        opened = bench.opened
        return definitions_state(opened.store, opened.settings, opened.clock)

    in_the_holiday = state()
    clock(REOPENING, 15, 29)
    assert state() == in_the_holiday
    clock(REOPENING, 15, 30, 1)
    assert state() != in_the_holiday, "That makes `up` reload the definitions."
    assert not of_the_bars(ui.tick_schedules())
    assert "the holiday is over" in ui.last_tick("after_close").skip_reason
    ui.restart()
    assert ui.view("clean/kline").partitions == [str(EVE), str(REOPENING)]
    (run,) = of_the_bars(ui.tick_sensors())
    assert run.tags["dagster/partition"] == str(REOPENING)
    assert ui.execute(run).is_success
