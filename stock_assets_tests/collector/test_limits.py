"""Budgets, bans and proxies."""

import json
from datetime import date, time, timedelta
from unittest.mock import patch

import psutil
import pytest
import time_machine
from pydantic import SecretStr

from stock_assets.collector.source import FetchRequest
from stock_assets.collector.sources.tencent import Tencent
from stock_assets.collector.web.paging import every_row
from stock_assets.config.proxy import proxy_for, transport_for
from stock_assets.config.renaming import rename
from stock_assets.datasets import primary
from stock_assets.market.clock import at
from stock_assets.operations.notifications import channels, send
from stock_assets.operations.status import status_of
from stock_assets.pipeline import catch_up
from stock_assets.pipeline.planning.due import what_is_due
from stock_assets.pipeline.planning.gaps import Gaps
from stock_assets.server.services import processes_of
from stock_assets.storage.engines.redis import RedisQuotes
from stock_assets_tests.support.bench import WEEK, flat_bar
from stock_assets_tests.support.market import synthetic_market
from stock_assets_tests.support.messages import has_message
from stock_assets_tests.support.standin import DROPPED, Reply
from stock_assets_tests.support.vendors import QUICK, with_reports


def catch_up_on(bench):
    with time_machine.travel(bench.now), bench.writing() as opened:
        days = Gaps(opened.sources.feeds(primary())).due()
        catch_up.fill(opened.ingest, primary(), days)
        return days, " ".join(status_of(opened.sources).notes)


def test_a_firewall_that_answers_501_stops_us_and_the_market_does_not_move_to_east_money(bench, serve):
    bench.configure(cross_check_stocks=0, history_start=str(WEEK[0]))
    servers = serve(synthetic_market(200))
    tencent = servers["tencent"]
    bench.collect(WEEK[-1:])
    tencent.fault = lambda request, _: request in tencent.requests[50:] and Reply(status=501)
    said = catch_up_on(bench)[1]
    assert "kline is blocked: 50 of 200 stocks are in, and 4 days wait" in said
    assert "not called until 08-21 23:15" in said
    assert "tencent is asked at 50% of its rate" in said
    assert not servers["eastmoney"].asked("kline")
    bench.now += timedelta(minutes=10)
    assert catch_up_on(bench)[0] == []


@pytest.mark.slow
def test_a_daily_budget_is_kept_and_progress_resets_the_attempts(bench, serve):
    bench.configure(cross_check_stocks=0, history_start=str(WEEK[0]))
    market = synthetic_market(30)
    tencent = serve(market, "sina", "tencent", daily_requests=1000)["tencent"]
    bench.collect(WEEK[-1:])
    bench.config["sources"]["tencent"]["daily_requests"] = 3
    bench.configure(calendar={"closed": [str(day) for day in bench.calendar.days(date(2026, 8, 24), date(2026, 9, 4))]})
    for day in range(1, 11):
        assert catch_up_on(bench)[0] == WEEK[:4]
        assert len(tencent.asked("kline")) == 3 * day
        bench.now += timedelta(days=1)
    assert bench.sql("SELECT symbol, trade_date, open, high, low, close FROM kline ORDER BY ALL") == market.rows(WEEK)


def test_catching_up_publishes_the_newest_days_first(bench, serve, monkeypatch):
    monkeypatch.setattr(catch_up, "DAYS_BY_STOCK", 2)
    bench.configure(cross_check_stocks=0, history_start=str(WEEK[0]))
    serve(synthetic_market(10), "sina", "tencent", daily_requests=10)
    bench.collect(WEEK[-1:])
    catch_up_on(bench)
    assert [day for (day,) in bench.sql("SELECT DISTINCT trade_date FROM kline ORDER BY 1")] == WEEK[2:]


def test_east_moneys_quote_hosts_share_a_budget_with_a_reserve_for_the_snapshots(bench, serve, stand_in):
    quotes = serve(synthetic_market(120), "eastmoney")["eastmoney"]
    history = stand_in(quotes.vendor)
    bench.config["sources"]["eastmoney"]["urls"] = {"history": history.url}
    bench.configure(cross_check_stocks=0)
    assert bench.collect(WEEK[:1]).unpublished
    assert len(quotes.requests) + len(history.requests) == 90
    assert all(request.query["ut"] for request in quotes.requests)
    with bench.writing() as opened:
        assert opened.collection.collect_days(primary(), WEEK[-1:]).verdicts[0].state == "published"


def test_east_moneys_ban_stops_both_quote_hosts_until_midnight_and_not_its_reports(bench, serve):
    server = serve(with_reports(synthetic_market(20)), "eastmoney")["eastmoney"]
    with time_machine.travel(bench.now):
        bench.collect(WEEK[-1:], ["stock_list"])
        server.fault = lambda request, _: "/qt/" in request.path and DROPPED
        errors = bench.collect(WEEK[-1:], ["kline", "l2_sign", "longhubang"]).errors
    assert len(server.asked("/qt/")) == 1 + 5
    assert "until 08-22 00:00" in errors[-1]
    assert bench.sql("FROM longhubang")


def test_while_the_market_is_open_yesterday_is_not_worth_a_request_for_each_stock(bench, serve):
    serve(synthetic_market(10))
    bench.now = at(WEEK[4], time(10))
    assert "waits until 08-21 15:40" in what_is_due(bench.feeds())


def test_suspensions_are_asked_for_once_and_past_days_are_marked_as_partial(bench, serve):
    market = with_reports(synthetic_market(10))
    market.reports["RPT_CUSTOM_SUSPEND_DATA_INTERFACE"][0]["SUSPEND_START_TIME"] = f"{WEEK[3]} 09:30:00"
    server = serve(market, "eastmoney")["eastmoney"]
    bench.collect(WEEK, ["suspensions"])
    assert bench.sql("SELECT trade_date, is_partial FROM suspensions ORDER BY 1") == [(WEEK[3], True), (WEEK[4], False)]
    assert len(server.asked("/api/data")) == 1


def test_rows_that_come_in_while_we_page_do_not_start_it_again_for_ever():
    rows = [{"n": 100 + n} for n in range(50)]
    calls = []

    def page(number):
        calls.append(rows.insert(0, {"n": len(calls)}))
        return rows[(number - 1) * 10 :][:10], len(rows)

    found = {row["n"] for row in every_row(FetchRequest((), WEEK[0], WEEK[0], None), page, "n")}
    assert found >= {*range(100, 150), *range(6)}
    assert len(calls) < 15


def test_a_proxy_is_the_settings_or_the_systems_and_never_for_this_machine(monkeypatch, stand_in, tmp_path, bench):
    for name in ("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("all_proxy", "socks5://127.0.0.1:1")
    monkeypatch.setenv("no_proxy", ".inner.invalid")
    urls = ("https://vendor.invalid", "http://a.inner.invalid", "http://127.0.0.1:11434", "http://localhost")
    assert [proxy_for(url, None) for url in urls] == ["socks5://127.0.0.1:1", None, None, None]
    assert transport_for(urls[0], None)
    assert proxy_for(urls[0], SecretStr("none")) is None
    proxy = stand_in(lambda request: b"through " + request.headers["Host"].encode())
    source = Tencent({"base_url": "http://vendor.invalid", **QUICK}, tmp_path)
    source.proxy = SecretStr(proxy.url)
    assert source.get("quotes", "/", None, bytes) == b"through vendor.invalid"
    entry = {"base_url": "http://vendor.invalid", **QUICK}
    bench.configure(sources={"tencent": entry}, proxy=proxy.url.replace("//", "//me:s3cret@"))
    said = bench.cli("doctor", "--format", "csv").output
    assert f"requests go through {proxy.url}" in said
    assert "s3cret" not in said


@pytest.mark.parametrize("address", ["dingtalk://SECabc@abcdef", "wecombot://abcdef"])
def test_a_robot_that_refuses_with_http_200_has_not_taken_the_alert(bench, stand_in, address):
    server = stand_in(lambda request: b'{"errcode": 0}')
    bench.configure(alerts={"urls": [address]})
    (channel,) = channels(bench.opened.settings.alerts).values()
    channel.notify_url = channel.api_url = f"{server.url}/send?key=abcdef"
    assert send(bench.home, channel, ["通知"]) is None
    assert "通知" in json.loads(server.requests[0].body)["text"]["content"]
    assert server.requests[0].query["key"] == "abcdef"
    assert ("sign" in server.requests[0].query) == ("SEC" in address)
    server.fault = lambda *_: Reply(b'{"errcode": 310000}')
    assert "310000" in send(bench.home, channel, ["通知"])


def test_doctor_sends_a_test_message_when_asked(bench, webhook):
    bench.configure(sources={})
    assert bench.cli("doctor").exit_code == 0
    assert not webhook.lines
    assert has_message(bench.cli("doctor", "--test-alerts").stdout, "took a test message")
    assert len(webhook.lines) == 1


def test_other_systems_quirks(bench, tmp_path):
    assert RedisQuotes("redis://127.0.0.1:1", bench.home).client.connection_pool.connection_kwargs["protocol"] == 2
    with patch.object(psutil.Process, "environ", side_effect=SystemError):
        assert processes_of(bench.home) == []
    with patch("pathlib.Path.replace", side_effect=[PermissionError, PermissionError, None]) as replace:
        rename(tmp_path / "new", tmp_path / "old")
    assert replace.call_count == 3


def test_east_moneys_silence_about_a_delisted_stock_is_no_proof_that_it_had_no_ex_date(bench, serve):
    market = with_reports(synthetic_market(1000))
    model = market.reports["RPT_SHAREBONUS_DET"][0]
    days = ("2026-08-10 00:00:00", "2026-08-24 00:00:00")
    market.reports["RPT_SHAREBONUS_DET"] = [
        model | {"SECUCODE": symbol, "SECURITY_CODE": symbol[:6], "EX_DIVIDEND_DATE": days[place % 2]}
        for place, symbol in enumerate(market.listed)
    ]
    market.listed["603001.SH"] = "模拟"
    market.delisted = ["603002.SH"]
    serve(market, "eastmoney")
    bench.collect(WEEK[-1:], ["corporate_actions"])
    bench.import_bars(*(flat_bar(symbol, day, 10) for symbol in ("603001.SH", "603002.SH") for day in WEEK[:2]))
    bench.refresh("reference_prices")
    bases = bench.sql(f"SELECT basis FROM reference_prices WHERE trade_date = '{WEEK[1]}' ORDER BY symbol")
    assert bases == [("corporate_actions",), ("previous_close",)]
