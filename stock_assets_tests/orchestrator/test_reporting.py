"""What the UI shows of work that commands did."""

from datetime import timedelta

import pytest
import time_machine

from stock_assets.datasets import dataset_named
from stock_assets.orchestrator.reporting import Reporter
from stock_assets_tests.support.bench import HEADER, STOCKS, WEEK, csv_bar
from stock_assets_tests.support.orchestration import failure, key


def week_with_a_bad_tuesday():
    return [csv_bar(symbol, day, vol=10 if day == WEEK[1] else 1000) for symbol in STOCKS for day in WEEK[:3]]


@pytest.mark.slow
def test_an_import_that_holds_a_day_is_a_failed_run_and_its_check_names_the_file(bench, dagster):
    path = bench.write("daily.csv", "\n".join([HEADER, *week_with_a_bad_tuesday()]))
    assert bench.cli("import", path).exit_code == 1
    (run,) = dagster.instance.get_runs()
    assert (run.job_name, run.is_failure, dagster.colours()[1]) == ("import_files", True, "red")
    assert [result.success for result in dagster.report()] == [True]
    assert not dagster.report()
    assert dagster.colours() == ["green", "red", "green", None, None]
    assert dagster.checks("units")[str(WEEK[1])].metadata["file"].value == str(path)

    bench.import_bars(*(csv_bar(symbol, WEEK[1]) for symbol in STOCKS))
    dagster.report()
    assert dagster.colours() == ["green", "green", "green", None, None]
    assert dagster.checks("units")[str(WEEK[1])].passed
    newest = dagster.instance.get_latest_materialization_event(key("clean/kline"))
    assert newest.asset_materialization.partition == str(WEEK[2])


def test_a_first_start_shows_the_stored_days_without_a_run(bench, dagster):
    bench.import_bars(*week_with_a_bad_tuesday())
    reporter = Reporter.of(dagster.instance, bench.opened)
    for _ in range(2):
        reporter.asset(dataset_named("kline")).show_colours(with_previews=False)
    assert dagster.colours() == ["green", None, "green", None, None]
    assert not dagster.instance.get_runs()
    records = dagster.instance.fetch_materializations(key("clean/kline"), limit=10).records
    assert [record.partition_key for record in records] == [str(WEEK[2]), str(WEEK[0])]


def test_a_day_that_a_rollback_takes_away_is_no_longer_green(bench, dagster):
    bench.import_bars(csv_bar(day=WEEK[0]))
    before = bench.version
    bench.import_bars(csv_bar(day=WEEK[1]))
    dagster.report()
    assert bench.cli("rollback", before).exit_code == 0
    (result,) = dagster.report()
    assert f"kline is missing on {WEEK[1]}" in failure(result)
    assert dagster.colours()[:2] == ["green", "red"]


@pytest.mark.slow
def test_the_overview_of_a_day_follows_its_choice_of_model(bench, dagster):
    bench.import_bars(*(csv_bar(symbol, day) for symbol in STOCKS for day in WEEK[:2]))
    bench.refresh()
    dagster.report()
    before = dagster.metadata("analysis/daily_summary", WEEK[1])
    bench.configure(model_choice={"min_days": 77})
    assert not bench.refresh()["daily_summary"]
    dagster.report()
    ((reason,),) = bench.sql(f"SELECT reason FROM model_choice WHERE trade_date = '{WEEK[1]}'")
    assert dagster.metadata("analysis/daily_summary", WEEK[1])["market_overview"] != before["market_overview"], reason


@pytest.mark.slow
def test_old_runs_are_deleted_and_their_days_keep_their_colours(bench, dagster):
    bench.write_market()
    with time_machine.travel(bench.now):
        good = dagster.run("daily", WEEK[4])
        bench.cli("import", bench.write("daily.csv", "\n".join([HEADER, *week_with_a_bad_tuesday()])))
    for days, is_kept in ((29, True), (31, False)):
        with time_machine.travel(bench.now + timedelta(days)):
            assert dagster.run("housekeeping").success
        assert dagster.instance.has_run(good.run_id) == is_kept
    assert dagster.colours(days=[WEEK[1], WEEK[4]]) == ["red", "green"]
