"""How runs and backfills end, and what they leave in the UI. The rows are synthetic."""

import json
import shlex

import dagster as dg
import pytest
import time_machine

from stock_assets_tests.support.bench import STOCKS, WEEK, ig50_bar
from stock_assets_tests.support.messages import has_message
from stock_assets_tests.support.orchestration import failure
from stock_assets_tests.support.ui import log_of

pytestmark = pytest.mark.slow
KLINE = ["raw/kline", "clean/kline"]
QUOTES = ["raw/realtime", "clean/realtime"]


@pytest.fixture(autouse=True)
def friday_night(bench):
    bench.write_market()
    bench.write_ig50("time/real/600000", {})
    bench.configure(history_start=str(WEEK[0]))
    bench.collect(datasets=["stock_list"])
    with time_machine.travel(bench.now):
        yield


def in_lots_on(*days):
    return lambda symbol, day: ig50_bar(day, v=1000 if day in days else 100_000)


def test_a_backfill_of_stored_days_that_the_vendor_has_lost_fails_and_makes_up_no_materialization(bench, open_ui):
    ui = open_ui()
    assert ui.backfill(KLINE, WEEK) == "COMPLETED_SUCCESS"
    before = ui.materializations("clean/kline"), ui.view("clean/kline").checks
    bench.write_market(bar=lambda symbol, day: day not in WEEK[1:3] and ig50_bar(day))
    assert ui.backfill(KLINE, WEEK[1:3]) == "COMPLETED_FAILED"
    assert set(ui.view("clean/kline").colours.values()) == set(ui.view("raw/kline").colours.values()) == {"green"}
    assert (ui.materializations("clean/kline"), ui.view("clean/kline").checks) == before


def test_a_retry_from_the_failure_does_not_succeed_on_the_old_rows(bench, open_ui):
    ui = open_ui()
    assert ui.materialize(KLINE, WEEK[1]).is_success
    bench.write_market(days=WEEK[2:])
    retry = ui.retry_from_failure(ui.materialize(KLINE, WEEK[1]))
    assert retry.step_keys_to_execute == ["clean__kline"]
    assert retry.is_failure
    assert has_message(log_of(ui.instance, retry.run_id), "what was stored before is unchanged")


def test_all_that_is_upstream_of_the_summary_succeeds_on_earlier_days_without_the_quotes(bench, open_ui):
    ui = open_ui()
    graph = ui.dagster.definitions.resolve_asset_graph()
    keys = dg.AssetSelection.from_string('+key:"analysis/daily_summary"').resolve(graph)
    upstream = [key.to_user_string() for key in keys if graph.get(key).is_materializable]
    assert set(QUOTES) < set(upstream)
    assert ui.materialize(upstream, WEEK[0]).is_success
    assert ui.backfill(upstream, WEEK[1:4]) == "COMPLETED_SUCCESS"
    assert list(ui.view("analysis/daily_summary").colours.values()) == ["green"] * 4
    quotes = ui.view("clean/realtime")
    assert quotes.colours == {}
    assert not any(quotes.checks.values())


def test_quotes_that_are_asked_for_in_their_own_right_do_not_succeed_and_turn_nothing_red(open_ui):
    ui = open_ui()
    alone = ui.materialize(QUOTES, WEEK[0])
    assert alone.status == dg.DagsterRunStatus.CANCELED
    assert has_message(log_of(ui.instance, alone.run_id), "its sources keep only the latest day")
    assert ui.materialize([*QUOTES, *KLINE], WEEK[0]).is_failure
    assert ui.view("clean/kline").colours == {str(WEEK[0]): "green"}
    assert ui.view("clean/realtime").colours == ui.view("raw/realtime").colours == {}


def test_a_failed_check_stays_failed_and_is_the_one_that_its_page_opens_on(bench, open_ui):
    bench.write_market(
        bar=lambda symbol, day: ig50_bar(day, h=9) if (symbol, day) == (STOCKS[0], WEEK[3]) else ig50_bar(day)
    )
    ui = open_ui()
    assert ui.materialize(KLINE, WEEK[0], WEEK[3]).is_success
    assert ui.materialize(KLINE, WEEK[1]).is_success
    bench.write_market(days=WEEK[1:4])
    assert ui.materialize(KLINE, WEEK[0]).is_failure
    view = ui.view("clean/kline")
    assert list(view.checks["prices_ordered"].values()) == ["SUCCEEDED", "SUCCEEDED", "SUCCEEDED", "FAILED"]
    assert view.opens_on["prices_ordered"] == {"status": "FAILED", "evaluation": {"partition": str(WEEK[3])}}

    assert ui.materialize(KLINE, WEEK[4]).is_failure
    of_the_day = {
        name: days[str(WEEK[4])] for name, days in ui.view("clean/kline").checks.items() if str(WEEK[4]) in days
    }
    assert of_the_day == {"day_published": "FAILED"}, "There were no rows for the other checks."


def test_cleaning_alone_says_that_the_source_must_be_asked_again(bench, dagster):
    bench.write_market(bar=in_lots_on(WEEK[4]))
    assert "raw/kline" not in failure(dagster.materialize(KLINE, WEEK[4]))
    bench.write_market()
    assert "materialize raw/kline together with it" in failure(dagster.materialize(["clean/kline"], WEEK[4]))
    assert dagster.materialize(KLINE, WEEK[4]).success


def test_a_wipe_is_undone_with_its_red_days_and_its_checks(bench, open_ui):
    bench.write_market(bar=in_lots_on(WEEK[1]))
    ui = open_ui()
    ui.materialize(KLINE, WEEK[0], WEEK[4])
    ui.settle()
    before = ui.view("clean/kline")
    for asset in ("clean/kline", "clean/stock_history"):
        ui.wipe(asset)
    assert ui.view("clean/kline").colours == {}
    ui.settle()
    after = ui.view("clean/kline")
    assert list(after.colours.values()).count("green") == 4
    assert (after.colours, after.checks) == (before.colours, before.checks)
    assert "20 of 20 rows were rejected" in ui.reason_for("clean/kline", WEEK[1])
    assert ui.materializations("clean/stock_history") == 1


def crash(ui, day):
    run = ui.queue(KLINE, day, day)
    ui.instance.report_run_failed(run)
    return run


@pytest.mark.parametrize("has_sensor_seen_it", [True, False])
def test_a_day_is_grey_again_once_the_run_that_crashed_on_it_is_deleted(open_ui, has_sensor_seen_it):
    ui = open_ui()
    ui.materialize(KLINE, WEEK[0])
    ui.settle()
    run = crash(ui, WEEK[1])
    if has_sensor_seen_it:
        ui.settle()
    assert ui.view("clean/kline").colours == {str(WEEK[0]): "green", str(WEEK[1]): "red"}
    ui.instance.delete_run(run.run_id)
    ui.settle()
    assert ui.view("clean/kline").colours == {str(WEEK[0]): "green"}


def test_a_day_that_is_rolled_back_is_not_green_though_its_run_was_deleted(bench, open_ui):
    ui = open_ui()
    ui.materialize(KLINE, WEEK[1])
    version = bench.version
    run = ui.materialize(KLINE, WEEK[0])
    assert ui.view("clean/kline").colours == {str(WEEK[0]): "green", str(WEEK[1]): "green"}
    bench.cli("rollback", version)
    ui.instance.delete_run(run.run_id)
    ui.settle()
    assert ui.view("clean/kline").colours == {str(WEEK[0]): "red", str(WEEK[1]): "green"}
    assert "rolled back" in ui.reason_for("clean/kline", WEEK[0])


def test_a_day_turns_green_though_its_events_take_the_ids_of_a_deleted_run(open_ui):
    ui = open_ui()
    ui.materialize(KLINE, WEEK[0])
    ui.settle()
    runs = [crash(ui, WEEK[1]) for _ in range(3)]
    ui.view("clean/kline")
    for run in runs:
        ui.instance.delete_run(run.run_id)
    ui.materialize(KLINE, WEEK[1])
    ui.settle()
    assert ui.view("clean/kline").colours == {str(WEEK[0]): "green", str(WEEK[1]): "green"}


def test_a_sample_has_a_line_for_each_field_and_its_command_names_the_home(bench, dagster):
    bench.write_market(bar=lambda symbol, day: ig50_bar(day, h=9) if symbol == STOCKS[0] else ig50_bar(day))
    dagster.materialize(KLINE, WEEK[4])
    result = dagster.checks("prices_ordered")[str(WEEK[4])]
    assert "1 row rejected" in result.description
    identity = json.loads(bench.cli("quarantine", "--format", "json").stdout)[0]["id"]
    lines = result.metadata["sample"].value.splitlines()
    assert lines[0] == f"| id | {identity} |"
    assert "| h (as sent) | 9.0 |" in lines
    assert shlex.split(result.metadata["all_rows"].value)[:3] == ["stock-assets", "--home", str(bench.home.path)]
