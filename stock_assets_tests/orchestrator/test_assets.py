import socket
from datetime import date, time
from functools import partial
from itertools import pairwise
from pathlib import Path

import dagster as dg
import pytest
import time_machine
from dagster._core.execution.backfill import PartitionBackfill
from dagster._core.storage.partition_status_cache import AssetPartitionStatus

from stock_assets.datasets import collected, dataset_named
from stock_assets.home import Home
from stock_assets.market.clock import at
from stock_assets.orchestrator.build import build_definitions
from stock_assets.orchestrator.partitions import trading_days
from stock_assets.orchestrator.platform import Platform
from stock_assets.orchestrator.steps.schedule import what_is_due
from stock_assets.orchestrator.steps.supply import Supply
from stock_assets_tests.support.bench import STOCKS, WEEK, csv_bar, ig50_bar
from stock_assets_tests.support.market import synthetic_market
from stock_assets_tests.support.standin import DROPPED
from stock_assets_tests.support.vendors import with_reports

KLINE = dg.AssetKey(["clean", "kline"])
QUIET = {"loggers": {"console": {"config": {"log_level": "ERROR"}}}}


def run_daily(bench, instance, first, last=None):
    job = build_definitions(bench.home).resolve_job_def("daily")
    if last is None:
        return job.execute_in_process(QUIET, instance=instance, partition_key=str(first))
    tags = {"dagster/asset_partition_range_start": str(first), "dagster/asset_partition_range_end": str(last)}
    return job.execute_in_process(QUIET, instance=instance, tags=tags)


def tick(bench, instance, name):
    definitions = build_definitions(bench.home)
    with dg.build_sensor_context(
        instance=instance, definitions=definitions, resources=definitions.resources
    ) as context:
        return definitions.resolve_sensor_def(name).evaluate_tick(context)


def due(bench, instance):
    return {request.job_name: request for request in tick(bench, instance, "daily_after_close").run_requests}


def statuses(bench, instance, key=KLINE):
    found = instance.get_status_by_partition(key, list(map(str, WEEK)), trading_days(bench.platform))
    return [
        {AssetPartitionStatus.MATERIALIZED: "ok", AssetPartitionStatus.FAILED: "red"}.get(found[str(day)])
        for day in WEEK
    ]


def check_results(instance, name):
    records = instance.event_log_storage.get_asset_check_execution_history(dg.AssetCheckKey(KLINE, name), 100)
    return {record.partition: record.evaluation for record in reversed(records) if record.partition}


def test_loading_opens_no_socket_and_every_asset_is_documented(bench, monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("a socket was opened"))
    definitions = build_definitions(bench.home)
    dg.Definitions.validate_loadable(definitions)
    specs = {spec.key.to_user_string(): spec for spec in definitions.resolve_all_asset_specs()}
    for spec in specs.values():
        assert spec.description
        # A study is no table.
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
    for upstream, key in pairwise(journey):
        assert upstream in {dep.asset_key.to_user_string() for dep in specs[key].deps}
    assert [specs[key].group_name for key in journey[2:5]] == ["collector", "cleaner", "analyzer"]


def test_f23_f24_closed_days_are_no_partitions(bench):
    bench.configure(history_start="2020-01-02", calendar={"closed": ["2026-08-18"]})
    keys = trading_days(bench.platform).get_partition_keys()
    assert "2024-02-09" not in keys and "2026-08-18" not in keys
    assert keys[keys.index("2020-01-23") + 1] == "2020-02-03"


@pytest.mark.slow
def test_held_days_of_a_range_are_red_with_their_reasons_until_mended(bench, instance):
    def bar(symbol, day):
        return (
            None if day == WEEK[1] and symbol in STOCKS[10:] else ig50_bar(day, v=1000 if day == WEEK[3] else 100_000)
        )

    bench.write_market(bar=bar)
    assert run_daily(bench, instance, WEEK[0], WEEK[4]).success
    assert bench.sql("SELECT DISTINCT trade_date FROM kline ORDER BY 1") == [(day,) for day in WEEK[::2]]
    summary = dg.AssetKey(["analysis", "daily_summary"])
    assert statuses(bench, instance) == statuses(bench, instance, summary) == ["ok", "red", "ok", "red", "ok"]
    gate = check_results(instance, "day_published")
    assert [gate[str(day)].passed for day in WEEK] == [True, False, True, False, True]
    assert "10 of 20 expected stocks are missing" in gate[str(WEEK[1])].description
    assert check_results(instance, "units")[str(WEEK[3])].severity == dg.AssetCheckSeverity.ERROR

    bench.write_market()
    result = run_daily(bench, instance, WEEK[3])
    assert statuses(bench, instance) == ["ok", "red", "ok", "ok", "ok"]
    assert check_results(instance, "day_published")[str(WEEK[3])].passed
    metadata = {e.asset_key: e.materialization.metadata for e in result.get_asset_materialization_events()}
    assert (
        metadata[KLINE]["dagster/partition_row_count"].value == 20 and "600000.SH" in metadata[KLINE]["preview"].value
    )
    assert "| 20 | 0 | 0 | 20 |" in metadata[summary]["market_overview"].value


@pytest.mark.slow
def test_the_sensor_reports_an_import_and_then_its_correction(bench, instance):
    bench.import_bars(*(csv_bar(s, day, vol=10 if day == WEEK[1] else 1000) for s in STOCKS for day in WEEK[:4]))
    tick(bench, instance, "partition_status")
    assert statuses(bench, instance) == ["ok", "red", "ok", "ok", None]
    bench.import_bars(*(csv_bar(symbol, WEEK[1]) for symbol in STOCKS))
    tick(bench, instance, "partition_status")
    assert statuses(bench, instance) == ["ok", "ok", "ok", "ok", None]
    assert check_results(instance, "units")[str(WEEK[1])].passed


@pytest.mark.slow
def test_on_2027_01_04_the_daily_job_waits_for_the_source_and_then_runs(bench, instance):
    eve, monday = date(2026, 12, 31), date(2027, 1, 4)
    bench.write_market(
        days=[eve, monday], bar=lambda s, day: None if day == monday and s in STOCKS[9:] else ig50_bar(day)
    )
    with time_machine.travel(at(monday, time(15, 31))):
        assert "daily" not in due(bench, instance)
        assert "9 of 20 stocks" in what_is_due(Supply(Platform(bench.home), dataset_named("kline")))
        bench.write_market(days=[eve, monday])
        assert due(bench, instance)["daily"].partition_key == "2027-01-04"
        assert run_daily(bench, instance, monday).success
        assert not due(bench, instance)
        status = bench.cli("status").stdout
    assert bench.sql("SELECT trade_date, stocks FROM daily_summary") == [(monday, 20)]
    assert "2027-01-04, is usable" in status


def test_the_daily_job_does_not_start_before_1530(bench, instance):
    bench.write_market()
    bench.run(WEEK[:4])
    with time_machine.travel(at(WEEK[4], time(15, 29))):
        assert not due(bench, instance)


def test_index_bars_close_a_provisional_day(bench):
    last = bench.platform.calendar.known_through
    closed, reopened = (bench.platform.calendar.shift(last, n) for n in (1, 2))
    bench.now = at(reopened, time(18))
    bench.import_bars(csv_bar("000001.SH", bench.platform.calendar.shift(closed, -1)), csv_bar("000001.SH", reopened))
    assert bench.platform.calendar.days(closed, reopened) == [reopened]
    assert str(closed) not in trading_days(bench.platform).get_partition_keys(bench.now)


@pytest.mark.slow
def test_the_sensor_launches_each_datasets_job_and_they_all_publish(bench, instance, serve):
    serve(with_reports(synthetic_market(10)))
    bench.configure(watchlist=["600000", "510300"])
    definitions, launched = build_definitions(bench.home), []
    with time_machine.travel(bench.now):
        for _ in range(2):
            for name, request in due(bench, instance).items():
                job = definitions.resolve_job_def(name)
                assert job.execute_in_process(QUIET, instance=instance, partition_key=request.partition_key).success
                launched.append(name)
        assert not due(bench, instance)
    assert launched[0] == "daily" and len(launched) == len(set(launched)) == len(collected()) - 1
    assert bench.sql("SELECT DISTINCT state FROM verdicts") == [("published",)]
    assert check_results(instance, "sources_agree")[str(WEEK[4])].description.endswith("10 stocks agree")


@pytest.mark.slow
def test_a_backfill_asks_for_each_stock_once_however_its_days_are_split(bench, instance, serve):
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
    assert len(served) == 9 and len(servers["eastmoney"].asked("kline")) == 1
    assert not check_results(instance, "first_source_served")[str(WEEK[0])].passed


def daily_job_of(home):
    return build_definitions(Home(Path(home))).resolve_job_def("daily")


@pytest.mark.slow
def test_a_late_input_is_refreshed_by_the_sensor_and_an_analysis_has_checks(bench, instance):
    bench.write_market()
    run_daily(bench, instance, WEEK[4])
    key = dg.AssetCheckKey(dg.AssetKey(["analysis", "price_limits"]), "limits_known")
    evaluation = instance.event_log_storage.get_asset_check_execution_history(key, 1)[0].evaluation
    assert not evaluation.passed and "20 rows" in evaluation.description, "The list has no listing dates."
    assert not tick(bench, instance, "refresh_when_stale").run_requests
    bench.import_(bench.write("stk_limit.csv", "ts_code,trade_date,up_limit,down_limit\n600000.SH,20260821,10.5,9.5\n"))
    assert tick(bench, instance, "refresh_when_stale").run_requests
    build_definitions(bench.home).resolve_job_def("refresh_analyses").execute_in_process(QUIET, instance=instance)
    assert bench.sql("SELECT up_limit, basis FROM price_limits WHERE symbol = '600000.SH'") == [(10.5, "published")]
