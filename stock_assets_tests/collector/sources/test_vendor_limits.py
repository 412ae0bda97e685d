"""Limits that vendors have, by their documentation or by users' reports."""

from datetime import date

import pytest

from stock_assets.collector.source import Blocked, FetchRequest
from stock_assets.collector.sources.eastmoney import data_centre
from stock_assets_tests.support.bench import WEEK, Bench
from stock_assets_tests.support.market import Market
from stock_assets_tests.support.standin import Reply
from stock_assets_tests.support.vendors import QUICK, EastMoney


def test_two_homes_of_one_user_share_a_hosts_budget_and_baostocks_lock(tmp_path):
    sources = {"baostock": {"daily_requests": 1, **QUICK}}
    first, second = (Bench(tmp_path / name, sources=sources).sources.configured[0] for name in "ab")
    assert first.request("", lambda: "reply", str) == "reply"
    with pytest.raises(Blocked):
        second.request("", lambda: "reply", str)
    assert first.folder == second.folder


def test_baostock_is_not_asked_for_funds_before_it_has_any(bench):
    bench.configure(sources={"baostock": {}})
    assert bench.feeds("fund_kline").oldest_day == date(2026, 1, 5)


def test_tencents_budget_is_under_most_reported_blocks(bench):
    bench.configure(sources={"tencent": {}})
    assert bench.sources.configured[0].daily_requests("history") < 600


def test_a_report_of_more_than_a_hundred_pages_is_read_in_spans(bench, stand_in):
    rows = [{"TRADE_DATE": str(day), "TRADE_ID": str(number)} for day in WEEK for number in range(42)]
    server = stand_in(EastMoney(Market({}, {}, WEEK[-1], {}, [], {"LIST": rows})))
    server.fault = lambda request, _: Reply(b'{"code":9701}') if int(request.query["pageNumber"]) > 100 else None
    bench.configure(sources={"eastmoney": {"base_url": server.url, "report_page_rows": 2, **QUICK}})
    request = FetchRequest((), WEEK[0], WEEK[-1], bench.calendar)
    table = data_centre.report_of_days(bench.sources.configured[0], request, "LIST", "TRADE_DATE", "TRADE_DATE")
    assert table.to_pylist() == rows
