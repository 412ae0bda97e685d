import re
import socket
from datetime import date, time
from functools import partial
from itertools import pairwise
from pathlib import Path

import dagster as dg
import pytest
import time_machine
from dagster._core.execution.backfill import PartitionBackfill

import stock_assets
from stock_assets.config.home import Home
from stock_assets.market.clock import at
from stock_assets.orchestrator.build import build_definitions
from stock_assets.orchestrator.reporting import RECENT_DAYS
from stock_assets.pipeline import writer
from stock_assets.storage.store import Store
from stock_assets_tests.support.bench import STOCKS, WEEK, csv_bar, ig50_bar
from stock_assets_tests.support.market import synthetic_market
from stock_assets_tests.support.orchestration import QUIET, failure, key
from stock_assets_tests.support.standin import DROPPED

KLINE = key("clean/kline")
BARS = ["raw/stock_list", "clean/stock_list", "raw/kline", "clean/kline"]


def test_loading_opens_no_socket_and_every_asset_is_documented(bench, monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("a socket was opened"))
    definitions = build_definitions(bench.home)
    dg.Definitions.validate_loadable(definitions)
    specs = {spec.key.to_user_string(): spec for spec in definitions.resolve_all_asset_specs()}
    for spec in specs.values():
        assert spec.description
        # A study is not a table.
        if spec.group_name != "research":
            assert all(column.description for column in spec.metadata["dagster/column_schema"].columns)
    journey = [
        "raw/stock_list",
        "clean/stock_list",
        "raw/kline",
        "clean/kline",
        "analysis/basic_stats",
        "analysis/daily_summary",
    ]
    for upstream, name in pairwise(journey):
        assert upstream in {dep.asset_key.to_user_string() for dep in specs[name].deps}
    assert [specs[name].group_name for name in journey[2:5]] == ["collector", "cleaner", "analyzer"]


def test_dagsters_private_names_are_used_in_one_module():
    private = re.compile(r"dagster\._|\.step_context\b|get_step_execution_context|\.repository_def\b")
    files = Path(stock_assets.__file__).parent.rglob("*.py")
    assert [path.name for path in files if private.search(path.read_text(encoding="utf-8"))] == ["compat.py"]


def test_the_lineage_has_what_is_consulted_and_only_the_imports_that_were_made(bench, dagster):
    def parents(asset):
        return {each.to_user_string() for each in dagster.definitions.resolve_asset_graph().get(key(asset)).parent_keys}

    assert "clean/corporate_actions" in parents("analysis/reference_prices")
    assert "clean/st_list" not in parents("analysis/price_limits")
    # No source of this home has it, so materializing everything must not fail for it.
    assert not dagster.definitions.resolve_asset_graph().get(key("clean/margin")).is_materializable
    assert "clean/margin" not in parents("analysis/factors")
    assert parents("clean/stock_history") == {"raw/stock_list"}
    bench.import_text("st.csv", "ts_code,trade_date,name", "600000.SH,20260821,ST模拟")
    dagster.reload()
    assert "clean/st_list" in parents("analysis/price_limits")


def test_f23_f24_closed_days_are_no_partitions(bench, dagster):
    bench.configure(history_start="2020-01-02", calendar={"closed": ["2026-08-18"]})
    keys = dagster.partitions.get_partition_keys()
    assert "2024-02-09" not in keys
    assert "2026-08-18" not in keys
    assert keys[keys.index("2020-01-23") + 1] == "2020-02-03"
    latest = [dagster.partitions.get_partition_keys(at(WEEK[4], moment))[-1] for moment in (time(15, 29), time(15, 30))]
    assert latest == [str(WEEK[3]), str(WEEK[4])], "Latest is the last finished day."


def test_index_bars_close_a_provisional_day(bench, dagster):
    last = bench.calendar.known_through
    closed, reopened = (bench.calendar.shift(last, n) for n in (1, 2))
    bench.now = at(reopened, time(18))
    bench.import_bars(csv_bar("000001.SH", bench.calendar.shift(closed, -1)), csv_bar("000001.SH", reopened))
    assert bench.calendar.days(closed, reopened) == [reopened]
    assert str(closed) not in dagster.partitions.get_partition_keys(bench.now)


def test_the_daily_job_opens_the_store_once_and_publishes_it_once(bench, dagster, monkeypatch):
    bench.write_market()
    job = dagster.definitions.resolve_job_def("daily")
    calls = []
    with monkeypatch.context() as patch:
        opening = Store.__init__
        publishing = writer.publish_views
        patch.setattr(Store, "__init__", lambda *given: (calls.append("open"), opening(*given))[1])
        patch.setattr(writer, "publish_views", lambda store: (calls.append("publish"), publishing(store)))
        assert job.execute_in_process(QUIET, instance=dagster.instance, partition_key=str(WEEK[4])).success
    assert calls == ["open", "publish"]
    assert (bench.home.path / "stock.duckdb").exists()
    shown = dagster.metadata("clean/kline", WEEK[4])
    assert shown["dagster/partition_row_count"] == 20
    assert "600000.SH" in shown["preview"]
    assert "| 20 | 0 | 0 | 20 |" in dagster.metadata("analysis/daily_summary", WEEK[4])["market_overview"]
    assert dagster.metadata("clean/stock_history")["dagster/row_count"] == 20
    limits = dagster.checks("limits_known", "analysis/price_limits")[str(WEEK[4])]
    assert not limits.passed, "The list has no listing dates."
    assert "20 rows" in limits.description, "The list has no listing dates."
    assert "600000.SH" in limits.metadata["sample"].value
    assert not dagster.tick("partition_status")
    assert not dagster.tick("refresh_when_stale")


def test_a_held_day_fails_its_blocking_check_which_leads_to_the_rows(bench, dagster):
    bench.write_market(bar=lambda symbol, day: ig50_bar(day, v=1000))
    result = dagster.run("daily", WEEK[4])
    assert (
        failure(result)
        == f"kline is held on {WEEK[4]}: 20 of 20 rows were rejected, over the limit of 5% (units: 20).\n"
    )
    (gate,) = [each for each in result.get_asset_check_evaluations() if each.blocking and not each.passed]
    assert (gate.asset_key, gate.check_name, gate.severity.name) == (KLINE, "day_published", "ERROR")
    assert not [event for event in result.all_events if event.is_step_start and "analysis" in event.step_key]
    assert dagster.colours()[4] == "red"
    assert not bench.sql("FROM kline")
    assert [run.job_name for run in dagster.instance.get_runs()] == ["daily"], "No run is made up."
    shown = {name: each.value for name, each in dagster.checks("units")[str(WEEK[4])].metadata.items()}
    assert shown["columns"] == "high, low, volume, amount"
    assert "600000.SH" in shown["sample"]
    assert Path(shown["file"]) == bench.root / "time/history/trade/600000/Day"
    listed = bench.cli(*shown["all_rows"].split()[1:], "--format", "csv").stdout.splitlines()
    assert [line[:9] for line in listed[1:]] == STOCKS


def test_a_warning_leads_to_its_rows_and_its_name_fails_no_other_check(bench, dagster):
    bench.configure(rules={"kline": [{"name": "missing_a_trick", "when": "close > 10.1"}]})
    bench.write_market(bar=lambda symbol, day: ig50_bar(day, 10.2 if symbol == STOCKS[3] else 10.0))
    assets = [f"{layer}/{name}" for layer in ("raw", "clean") for name in ("stock_list", "kline")]
    assert dagster.materialize(assets, WEEK[4]).success
    assert dagster.checks("all_stocks_present")[str(WEEK[4])].passed
    warning = dagster.checks("missing_a_trick")[str(WEEK[4])]
    listed = bench.cli(*warning.metadata["all_rows"].value.split()[1:], "--format", "csv").stdout.splitlines()
    assert not warning.passed
    assert [line[:9] for line in listed[1:]] == [STOCKS[3]]


@pytest.mark.slow
def test_held_days_of_a_range_are_red_and_fail_the_run_while_its_good_days_publish(bench, dagster):
    def bar(symbol, day):
        is_absent = day == WEEK[1] and symbol in STOCKS[10:]
        return None if is_absent else ig50_bar(day, v=1000 if day == WEEK[3] else 100_000)

    bench.write_market(bar=bar)
    result = dagster.run("daily", WEEK[0], WEEK[4])
    assert not result.success
    assert f"kline is held on {WEEK[1]}: 10 of 20 expected" in failure(result)
    assert bench.sql("SELECT DISTINCT trade_date FROM kline ORDER BY 1") == [(day,) for day in WEEK[::2]]
    for asset in ("clean/kline", "analysis/daily_summary", "analysis/technical", "analysis/model_choice"):
        assert dagster.colours(asset) == ["green", "red", "green", "red", "green"], asset
    gate = dagster.checks("day_published")
    assert [gate[str(day)].passed for day in WEEK] == [True, False, True, False, True]
    assert dagster.checks("units")[str(WEEK[3])].severity == dg.AssetCheckSeverity.ERROR

    bench.write_market()
    before = bench.version
    assert dagster.run("daily", WEEK[3]).success
    assert dagster.colours() == ["green", "red", "green", "green", "green"]
    assert dagster.checks("day_published")[str(WEEK[3])].passed
    assert not bench.sql("FROM quarantine")
    computed = bench.sql(
        f"SELECT DISTINCT first_day, last_day FROM versions WHERE version > {before} AND read_version > 0"
    )
    assert computed == [(WEEK[3], WEEK[3])], "Later days are left to the refresh."
    assert [request.job_name for request in dagster.tick("refresh_when_stale")] == ["refresh_analyses"]


def test_days_that_the_vendor_lacks_fail_the_run(bench, dagster):
    bench.write_market()
    bench.write_ig50("time/zijin/zjlrqs/600000", [])
    bench.run(datasets=["stock_list"])
    result = dagster.materialize(["raw/zjlrqs", "clean/zjlrqs"], WEEK[0], WEEK[4])
    assert not result.success
    assert not result.get_asset_materialization_events()
    assert dagster.colours("clean/zjlrqs") == dagster.colours("raw/zjlrqs") == ["red"] * 5


@pytest.mark.slow
def test_a_failed_rerun_of_a_stored_day_leaves_it_green_and_names_the_file(bench, dagster):
    bench.write_market(stocks=STOCKS[:1])
    assert dagster.materialize(BARS, WEEK[4]).success
    path = bench.write("ig50/time/history/trade/600000/Day", '[{"d": "2026-08-21", "o": 1')
    result = dagster.materialize(BARS, WEEK[4])
    assert not result.success
    assert str(path) in failure(result)
    assert dagster.colours()[4] == dagster.colours("raw/kline")[4] == "green"
    assert dagster.checks("day_published")[str(WEEK[4])].passed


def test_a_day_that_is_not_published_yet_is_turned_away_with_nothing_red(bench, dagster):
    bench.write_market()
    bench.configure(ready_minutes_after_close={"kline": 120})
    with time_machine.travel(at(WEEK[4], time(16))):
        result = dagster.run("daily", WEEK[4])
    assert dagster.instance.get_run_by_id(result.run_id).status == dg.DagsterRunStatus.CANCELED
    assert any(
        "publishes it at 08-21 17:00" in (each.message or "") for each in dagster.instance.all_logs(result.run_id)
    )
    assert dagster.colours() == [None] * 5
    assert not bench.sql("FROM verdicts")


@pytest.mark.slow
def test_a_table_that_is_only_consulted_does_not_stop_the_analysis_that_consults_it(bench, dagster):
    bench.write_market()
    bench.write("ig50/time/f10/share/600000", "{")
    assets = [*BARS, "raw/corporate_actions", "clean/corporate_actions", "analysis/reference_prices"]
    result = dagster.materialize(assets, WEEK[4])
    assert not result.success
    assert "Could not collect corporate_actions" in failure(result)
    assert dagster.colours("analysis/reference_prices")[4] == "green"


@pytest.mark.slow
def test_a_backfill_asks_for_each_stock_once_however_its_days_are_split(bench, dagster, instance, serve):
    market = synthetic_market(10)
    servers = serve(market)
    servers["tencent"].fault = lambda request, reply: "sh600001" in request.query.get("param", "") and DROPPED
    bench.configure(cross_check_stocks=0)
    repository = build_definitions(bench.home).get_repository_def()
    keys = [dg.AssetKey(["raw", "kline"]), KLINE]
    backfill = PartitionBackfill.from_asset_partitions(
        "backfill",
        repository.asset_graph,
        list(map(str, WEEK[:4])),
        keys,
        bench.now.timestamp(),
        {},
        instance,
        False,
        None,
        None,
        None,
    )
    instance.add_backfill(backfill)
    for day in (WEEK[2], WEEK[0], WEEK[3], WEEK[1]):
        execute = partial(dg.execute_job, instance=instance, run_config=QUIET)
        tags = {"dagster/backfill": "backfill", "dagster/partition": str(day)}
        with execute(dg.build_reconstructable_job(__name__, "daily_job_of", (str(bench.home.path),)), tags=tags) as run:
            assert run.success
    assert bench.sql("SELECT symbol, trade_date, open, high, low, close FROM kline ORDER BY ALL") == market.rows(
        WEEK[:4]
    )
    served = [request for request in servers["tencent"].requests if "sh600001" not in request.query["param"]]
    assert len(served) == 9
    assert len(servers["eastmoney"].asked("kline")) == 1
    assert not dagster.checks("first_source_served")[str(WEEK[0])].passed


def daily_job_of(home):
    return build_definitions(Home(Path(home))).resolve_job_def("daily")


def test_every_day_of_a_long_range_is_green_and_in_the_runs_log_with_its_own_overview(bench, dagster):
    days = bench.calendar.days(date(2026, 8, 3), WEEK[-1])
    bench.write_market(days, bar=lambda symbol, day: ig50_bar(day, close=10 + day.day / 100))
    result = dagster.run("daily", days[0], days[-1])
    assert result.success
    assert len(days) > RECENT_DAYS
    assert dagster.colours("analysis/daily_summary", days) == ["green"] * len(days)
    logged = dagster.instance.all_logs(result.run_id, dg.DagsterEventType.ASSET_MATERIALIZATION)
    partitions = [entry.dagster_event.partition for entry in logged if entry.step_key == "clean__kline"]
    assert partitions == list(map(str, days))
    overview = dagster.metadata("analysis/daily_summary", days[0])["market_overview"]
    assert "2026-08-03" in overview
    assert "| 10.03 | +0.30% |" in overview
