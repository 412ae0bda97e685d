from datetime import date, time, timedelta

import pytest

from stock_assets.market.clock import at
from stock_assets.operations.status import status_of
from stock_assets.pipeline import run
from stock_assets.pipeline.planning.due import Due, what_is_due
from stock_assets_tests.support.bench import WEEK
from stock_assets_tests.support.market import synthetic_market
from stock_assets_tests.support.standin import DROPPED
from stock_assets_tests.support.vendors import with_reports

FRIDAY = WEEK[4]
SATURDAY = date(2026, 8, 22)
MONDAY = date(2026, 8, 24)


def due(bench, name, day, hour, minute=0):
    bench.now = at(day, time(hour, minute))
    found = what_is_due(bench.feeds(name))
    return found if isinstance(found, Due) else None


@pytest.fixture
def market(bench, serve):
    market = with_reports(synthetic_market(10))
    bench.servers = serve(market)
    return market


def test_each_dataset_waits_for_its_own_time(bench, market):
    bench.collect(datasets=["stock_list"])
    assert not due(bench, "kline", FRIDAY, 15, 35)
    assert due(bench, "kline", FRIDAY, 15, 40).day == FRIDAY
    assert not due(bench, "longhubang", FRIDAY, 19, 59)
    assert due(bench, "longhubang", FRIDAY, 20).day == FRIDAY
    bench.now = at(FRIDAY, time(17))
    assert "publishes it at 08-21 20:00" in bench.collect([FRIDAY], ["longhubang"]).unpublished[0].reason
    assert "20:00" in run.plan_run(bench.sources, None, None).skipped["longhubang"]
    bench.configure(ready_minutes_after_close={"longhubang": 120})
    assert due(bench, "longhubang", FRIDAY, 17, 30)


def test_ig50s_flows_are_collected_the_morning_after(bench):
    bench.write_market()
    bench.write_ig50("time/zijin/zjlrqs/600000", [])
    bench.collect(datasets=["stock_list"])
    assert due(bench, "zjlrqs", SATURDAY, 4, 0).day == WEEK[3]
    assert due(bench, "zjlrqs", SATURDAY, 4, 15).day == FRIDAY
    bench.now = at(FRIDAY, time(18))
    assert run.plan_run(bench.sources, None, None).days["zjlrqs"] == [WEEK[3]]


def test_a_report_published_on_a_saturday_is_picked_up_that_night(bench, market):
    bench.collect(datasets=["finance"])
    assert not due(bench, "finance", SATURDAY, 12)
    assert due(bench, "finance", SATURDAY, 22, 30)
    reports = market.reports["RPT_LICO_FN_CPD"]
    reports.append(
        reports[2] | {"SECUCODE": "600000.SH", "SECURITY_CODE": "600000", "NOTICE_DATE": f"{SATURDAY} 00:00:00"}
    )
    bench.collect(datasets=["finance"])
    assert bench.sql("SELECT symbol, max(announce_date), count(*) FROM finance GROUP BY 1 ORDER BY 1") == [
        ("002001.SZ", FRIDAY, 2),
        ("600000.SH", SATURDAY, 1),
    ]
    assert not due(bench, "finance", SATURDAY, 23)


def test_a_failed_day_is_tried_again_after_longer_and_longer_waits(bench, market):
    bench.servers["eastmoney"].fault = lambda *_: DROPPED
    attempts = set()
    for minutes in range(0, 200, 10):
        now = at(FRIDAY, time(20)) + timedelta(minutes=minutes)
        found = due(bench, "longhubang", FRIDAY, now.hour, now.minute)
        if found:
            assert bench.collect([FRIDAY], ["longhubang"]).errors
            attempts.add((minutes, found.attempt))
    assert sorted(dict(attempts)) == [0, 20, 40, 80, 160]
    assert len(set(dict(attempts).values())) == 5


def test_a_snapshot_is_never_filed_under_a_past_day_and_a_missed_day_is_lost(bench, market):
    for day in (WEEK[1], WEEK[4]):
        market.today = day
        bench.now = at(day, time(17))
        assert not bench.collect([day], ["realtime"]).unpublished
    assert [bench.verdict(day, "realtime").state for day in WEEK[1:]] == ["published", "lost", "lost", "published"]
    assert "realtime is lost on 2026-08-19, 2026-08-20" in " ".join(status_of(bench.sources).notes)
    bench.now = at(MONDAY, time(10))
    bench.servers["tencent"].requests = []
    assert {verdict.state for verdict in bench.collect(WEEK, ["realtime"]).unpublished} == {"lost"}
    assert bench.sql("SELECT DISTINCT trade_date FROM realtime ORDER BY 1") == [(WEEK[1],), (WEEK[4],)]
    assert bench.verdict(FRIDAY, "realtime").state == "published"
    assert not bench.servers["tencent"].requests


def test_heavy_feeds_keep_to_the_watchlist_unless_told(bench, market):
    assert "watchlist" in run.plan_run(bench.sources, None, None).skipped["onebyone"]
    bench.configure(watchlist=["sh600000"])
    bench.collect([FRIDAY], ["onebyone", "l2_sign"])
    assert bench.sql("SELECT symbol, sum(volume) FROM onebyone GROUP BY 1") == [("600000.SH", 17_000)]
    assert bench.sql("SELECT count(*), sum(main_net_5min), max(ddx) FROM l2_sign") == [(10, 400, 0.1)]
    bench.configure(whole_market=["onebyone"])
    bench.collect([FRIDAY], ["onebyone"])
    assert bench.sql("SELECT count(DISTINCT symbol), count(*) FROM onebyone") == [(10, 20)]


def test_code_9201_is_an_empty_day_only_once_a_later_day_has_finished(bench, market):
    market.reports["RPT_CUSTOM_SUSPEND_DATA_INTERFACE"] = []
    bench.collect(WEEK[3:], ["suspensions"])
    assert [bench.verdict(day, "suspensions").state for day in WEEK[3:]] == ["empty", "missing"]


@pytest.mark.slow
def test_a_plain_run_fills_every_table_and_a_second_changes_nothing(bench, market):
    bench.configure(watchlist=["600000", "510300"])
    outcome = bench.collect([FRIDAY], [])
    assert not (outcome.errors or outcome.unpublished)
    assert "08-24 09:20" in outcome.skipped.pop("margin")
    assert set(outcome.skipped.values()) == {"no source in config.json delivers it"}
    assert outcome.skipped.keys().isdisjoint(
        feed.dataset for source in bench.sources.configured for feed in source.feeds
    )
    assert bench.sql("SELECT symbol FROM suspensions") == [("002002.SZ",)]
    assert bench.sql("SELECT symbol FROM longhubang") == [("002001.SZ",)]
    assert bench.sql("SELECT DISTINCT reasons FROM quarantine") == [("traded",)]
    version = bench.version
    bench.collect([FRIDAY], [])
    assert bench.version == version


def test_weekly_and_monthly_bars(bench, market):
    bench.collect()
    expected = [(FRIDAY, 10.0, 10.15, 9.9, 10.05, 617_000, 5)]
    for table in ("kline_week", "kline_month"):
        assert (
            bench.sql(
                f"SELECT trade_date, open, high, low, close, volume, days FROM {table} WHERE symbol = '002001.SZ'"
            )
            == expected
        )
