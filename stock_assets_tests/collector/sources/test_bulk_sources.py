"""BaoStock, Tushare and TDX's site: their recordings, and what they do when they are asked too much."""

import json
import os
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import date, time
from types import SimpleNamespace

import pandas as pd
import pytest

from stock_assets.collector.source import Blocked, FetchError, FetchRequest
from stock_assets.collector.sources.baostock import connection
from stock_assets.collector.sources.baostock import source as baostock
from stock_assets.collector.sources.baostock.connection import fields_of, message
from stock_assets.collector.sources.tdx.site import Tdx
from stock_assets.datasets import dataset_named
from stock_assets.datasets.batches.layouts import Piece
from stock_assets.market.clock import at
from stock_assets.text.errors import StockAssetsError
from stock_assets_tests.support.baostock import BaoStock
from stock_assets_tests.support.bench import WEEK
from stock_assets_tests.support.downloads import Files
from stock_assets_tests.support.free_sources import FreeSources
from stock_assets_tests.support.messages import has_message, message_with
from stock_assets_tests.support.standin import Reply
from stock_assets_tests.support.tushare import Tushare
from stock_assets_tests.support.vendors import QUICK
from stock_assets_tests.support.years import synthetic_years

YEARS = synthetic_years(WEEK)
PRICES = "SELECT symbol, trade_date, close, volume FROM kline ORDER BY ALL"
EXPECTED = sorted(
    pd.concat(map(YEARS.on, WEEK))[["symbol", "day", "close", "volume"]].itertuples(index=False, name=None)
)


@pytest.fixture
def free(bench):
    with closing(FreeSources(YEARS)) as servers:
        bench.configure(sources=servers.entries(), cross_check_stocks=0)
        yield servers


@pytest.fixture
def tushare(bench, stand_in):
    server = stand_in(Tushare(YEARS))
    bench.configure(sources={"tushare": {"base_url": server.url, "token": "s3cret-token", **QUICK}})
    return server


def cleaned(bench, dataset, day=WEEK[-1], symbols=()):
    source_feed = next(each for each in bench.feeds(dataset).all_ranked)
    table = source_feed.fetch(FetchRequest(symbols, day, day, bench.calendar, is_probe=True))
    return (
        bench.opened.cleaning.cleaner(dataset_named(dataset)).clean([Piece(source_feed.layout, table)])[0].to_pylist()
    )


def test_baostocks_recorded_replies_are_read_and_our_requests_are_spelt_as_its_clients_are(real_data):
    def recorded(name):
        return (real_data / f"recorded/baostock/{name}.bin").read_bytes()

    ours = message("15", "query_adjust_factor", "anonymous", "1", "10000", "sh.600000", "2023-01-01", "2023-12-31")
    assert ours[7:].rpartition(b"\x01")[0] == recorded("query_adjust_factor.request")[7:].rpartition(b"\x01")[0]
    reply = fields_of(recorded("query_hs300_stocks.response"), 2**20)
    members = baostock._table(reply[4], reply[-1])
    assert (members.num_rows, members["code"][0].as_py(), members["code_name"][0].as_py()) == (
        300,
        "sh.600000",
        "浦发银行",
    )
    reply = fields_of(recorded("query_history_k_data_plus.response"), 2**20)
    assert baostock._table(reply[4], reply[6])["date"][0].as_py() == "2024-01-02"
    with pytest.raises(FetchError, match="10004006"):
        fields_of(recorded("error_bad_arguments.response"), 2**20)
    with pytest.raises(FetchError, match="damaged"):
        fields_of(recorded("query_hs300_stocks.response").replace(b"600009", b"600008"), 2**20)


def test_baostock_gives_two_exchanges_with_their_st_flags_and_tdx_the_third(bench, free, monkeypatch):
    monkeypatch.setattr(baostock, "PAGE_ROWS", 4)
    assert not bench.collect().unpublished
    assert bench.sql(PRICES) == EXPECTED
    by_exchange = dict(bench.sql("SELECT DISTINCT symbol[8:], source FROM kline"))
    assert by_exchange == {"SH": "baostock_live", "SZ": "baostock_live", "BJ": "tdx_live"}
    assert bench.sql("SELECT symbol, first_day FROM st_periods WHERE is_st") == [(YEARS.stocks.symbol[1], WEEK[2])]
    assert len(free.baostock.asked("query_daily_history_k_AStock")) == 5
    assert len(free.eastmoney.asked("clist")) == 1


def test_a_list_without_beijing_delists_none_of_it(bench, free):
    bench.collect(WEEK[-1:], ["stock_list"])
    bench.configure(sources={"baostock": bench.config["sources"]["baostock"]})
    assert not bench.collect(WEEK[-1:]).unpublished
    assert bench.sql("SELECT count(*) FROM stock_list WHERE is_listed") == [(len(YEARS.stocks),)]


def test_two_runs_never_have_two_connections_and_a_blacklisting_is_not_retried(bench, free, monkeypatch):
    monkeypatch.setattr(connection, "_IDLE_SECONDS", 0.05)

    def fetch(day):
        source = baostock.BaoStock(free.baostock.entry | QUICK, bench.home.path / "hosts")
        return source._stocks(FetchRequest((), day, day, bench.calendar))

    with ThreadPoolExecutor(3) as pool:
        assert all(table.num_rows for table in pool.map(fetch, WEEK[:3]))
        assert not free.baostock.is_blacklisted
    free.baostock.is_blacklisted = True
    before = len(free.baostock.asked("login"))
    for day in WEEK[:2]:
        with pytest.raises(Blocked):
            fetch(day)
    assert len(free.baostock.asked("login")) == before + 1


def test_a_day_that_a_source_has_only_in_part_goes_to_the_next_except_in_the_years_of_long_suspensions(bench, free):
    answer = free.baostock._of_day
    free.baostock._of_day = lambda method, day: ("99", answer(method, day)[1][: 9 if day == WEEK[1] else None])
    assert not bench.collect().unpublished
    assert bench.sql(PRICES) == EXPECTED
    days = bench.calendar.days(date(2015, 7, 6), date(2015, 7, 10))
    old = synthetic_years(days)
    old.bars = old.bars[(old.bars.day != days[2]) | (old.bars.index % 2 == 0)]
    with closing(BaoStock(old)) as server:
        bench.configure(sources={"baostock": server.entry | QUICK})
        assert not bench.collect(days).unpublished


@pytest.mark.parametrize("year", [2018, 2019])
def test_a_reply_that_lacks_an_exchange_or_most_stocks_is_not_the_whole_day(bench, year):
    days = bench.calendar.days(date(year, 6, 11), date(year, 6, 14))
    years = synthetic_years(days, 40)
    years.bars = years.bars[(years.bars.day != days[1]) | years.bars.symbol.astype(str).str.endswith("SH")]
    years.bars = years.bars[(years.bars.day != days[2]) | (years.bars.index % 2 == 0)]
    with closing(BaoStock(years)) as server:
        bench.configure(sources={"baostock": server.entry | QUICK})
        assert [verdict.day for verdict in bench.collect(days).unpublished] == days[1:3]


def test_collecting_a_day_again_keeps_the_st_flags_of_the_days_after_it(bench, free):
    bench.collect()
    before = bench.sql("FROM st_periods ORDER BY ALL")
    bench.collect(WEEK[2:3])
    assert bench.sql("FROM st_periods ORDER BY ALL") == before


def test_tushares_recorded_replies_are_read(bench, tushare, real_data):
    def replying(name):
        tushare.fault = lambda *_: Reply((real_data / f"recorded/tushare/{name}.json").read_bytes())

    replying("margin_detail")
    (row,) = cleaned(bench, "margin", date(2022, 6, 15))
    assert (row["financing_balance"], row["short_shares"], row["source"]) == (4135797547, 14313037, "tushare_live")
    replying("index_daily")
    (row,) = cleaned(bench, "index_kline", date(2019, 3, 29), ("000001.SH",))
    assert (row["close"], row["volume"], row["amount"]) == (3090.758, 37508299100, 386699608700)
    replying("name_change")
    assert [row["name"] for row in cleaned(bench, "name_changes")] == ["贵州茅台", "G茅台", "贵州茅台"]
    replying("index_member_all")
    assert [(row["level_2"], row["start_date"]) for row in cleaned(bench, "industry_changes")] == [
        ("白酒Ⅱ", date(2001, 7, 31))
    ]
    replying("stock_basic")
    assert cleaned(bench, "stock_list")[0]["list_date"] == date(1991, 4, 3)
    replying("api_error_40203")
    with pytest.raises(FetchError, match=message_with("too few points")):
        cleaned(bench, "published_valuation")
    assert bench.feeds("published_valuation").why_not
    assert not bench.feeds("margin").why_not


def test_tushare_is_paged_and_an_api_that_ignores_paging_is_an_error(bench, tushare):
    tushare.vendor.cap = 7
    assert not bench.collect().unpublished
    assert bench.sql(PRICES) == EXPECTED
    first = tushare.vendor(SimpleNamespace(body=tushare.requests[-3].body))
    tushare.fault = lambda *_: Reply(first)
    with pytest.raises(FetchError, match="paged"):
        bench.sources.configured[0].call("daily", trade_date="20260817")


@pytest.mark.parametrize(
    "said",
    [
        "抱歉，您每小时最多访问该接口1次，权限的具体详情访问：https://tushare.pro",
        "抱歉，您访问接口(daily)频率超限(1次/小时)",
    ],
)
def test_too_many_calls_are_not_taken_for_too_few_points(bench, tushare, said):
    tushare.fault = lambda *_: Reply(Tushare.error(40203, said))
    for _ in range(2):
        with pytest.raises(Blocked, match=message_with("has had its calls")):
            bench.sources.configured[0].call("daily", trade_date="20260817")
    assert len(tushare.requests) == 1
    assert not bench.feeds("kline").why_not


def test_a_free_token_is_used_for_bars_alone_at_its_own_rate(bench, tushare):
    tushare.vendor.points = 120
    bench.sources.configured[0].find_out(WEEK[0])
    bench.configure(sources={"tushare": {"base_url": tushare.url, "token": "s3cret-token"}})
    source = bench.sources.configured[0]
    assert {feed.dataset for feed in source.feeds if source.delivers(feed)} == {"kline", "stock_list"}
    assert source.rate_of("api") * 60 == pytest.approx(50)
    assert source.daily_requests("api") == 8000


def test_a_token_is_never_shown_and_never_sent_in_clear(bench, tushare, caplog):
    caplog.set_level("DEBUG")
    tushare.vendor.token = "another"
    said = bench.cli("run", "--to", WEEK[4], "--dataset", "kline").output + bench.cli("doctor").output
    assert has_message(said, "does not know the token")
    assert "s3cret" not in said + caplog.text
    bench.configure(sources={"tushare": {"base_url": "http://tushare.invalid", "token": "s3cret-token"}})
    with pytest.raises(StockAssetsError, match=message_with("must be https")):
        _ = bench.sources.configured


def test_each_version_of_a_statement_is_visible_from_its_own_publication(bench, tushare):
    def row(kind, flag, announced, profit):
        dates = {"end_date": "20250630", "ann_date": "20250820", "f_ann_date": announced}
        return {"ts_code": "600000.SH", **dates, "report_type": kind, "update_flag": flag, "n_income_attr_p": profit}

    income = [row("1", "1", "20250820", 110), row("1", "0", "20250820", 100), row("4", "1", "20260819", 90)]
    nothing = pd.DataFrame(columns=["ts_code", "end_date", "ann_date"])
    tushare.vendor.tables = dict.fromkeys(("balancesheet_vip", "cashflow_vip"), nothing)
    ratios = {"ts_code": "600000.SH", "end_date": "20250630", "ann_date": "20250820", "update_flag": "1", "roe_waa": 4}
    tushare.vendor.tables["fina_indicator_vip"] = pd.DataFrame([ratios])
    for moment in (at(date(2025, 9, 1), time(23)), bench.now, bench.now):
        tushare.vendor.tables["income_vip"] = pd.DataFrame(income[: 2 if moment.year == 2025 else 3])
        bench.now = moment
        bench.configure(history_start="2025-08-01")
        assert not bench.collect([moment.date()], ["finance"]).errors
    assert bench.sql("SELECT visible_date, net_profit, roe_pct, date_basis FROM finance_pit ORDER BY 1") == [
        (date(2025, 8, 21), 100, None, "announced"),
        (date(2025, 9, 2), 110, 4, "restated"),
        (date(2026, 8, 20), 90, 4, "announced"),
    ]


def test_a_download_goes_on_where_it_was_cut_but_not_into_another_edition(tmp_path, stand_in):
    files = Files(YEARS)
    server = stand_in(files)
    seen = []
    download = Tdx({"base_url": server.url, **QUICK, "retries": 0}, tmp_path / "hosts").all_bars
    whole = files.content("hsjday.zip")

    def cut_twice(request, reply):
        if len(server.requests) == 2:
            files.edition = '"2"'
        return len(server.requests) <= 2 and Reply(reply.body, reply.status, reply.headers, 1000)

    server.fault = cut_twice
    assert download.fetch(progress=lambda *done: seen.append(done)).read_bytes() == whole
    assert seen
    assert [each.headers.get("Range") for each in server.requests] == [None, "bytes=1000-", "bytes=2000-"]
    assert download.fetch()
    assert len(server.requests) == 3
    os.utime(download.path, (0, 0))
    server.fault = lambda *_: Reply(whole[:-50])
    with pytest.raises(FetchError, match="damaged"):
        download.fetch()
    assert zipfile.is_zipfile(download.path)


def test_doctor_probes_each_new_source(bench, free, stand_in):
    server = stand_in(Tushare(YEARS, points=2000))
    bench.configure(sources=free.entries() | {"tushare": {"base_url": server.url, "token": "s3cret-token", **QUICK}})
    found = {row["part"]: row["state"] for row in json.loads(bench.cli("doctor", "--format", "json").stdout)}
    parts = {part.split("_live")[0] for part in found if "_live" in part}
    assert parts == {"baostock", "tdx", "shenwan", "csi", "tushare"}
    assert not free.baostock.is_blacklisted
    assert found["tushare_live.cb_call bond_calls"] == "unused"
    assert found["shenwan_live industry_changes"] == "ok"


def test_one_exchanges_margin_alone_is_not_the_day(bench, tushare):
    rows = Tushare(YEARS)._by_day("margin_detail", {"trade_date": "20260820"})
    tushare.vendor.tables["margin_detail"] = rows[rows.ts_code.astype(str).str.endswith("SH")]
    assert "no rows of the exchange SZ yet" in bench.collect(WEEK[3:4], ["margin"]).errors[0]
    assert bench.feeds("margin").ready_at(WEEK[4]) == at(date(2026, 8, 24), time(9, 20))


def test_rows_from_a_vendor_and_from_its_files_are_told_apart(bench, tushare):
    bench.collect(WEEK[:1])
    bench.import_text(
        "daily.csv", "ts_code,trade_date,open,high,low,close,vol,amount", "600000.SH,20260818,9,9,9,9,10,9"
    )
    assert bench.sql("SELECT source FROM kline WHERE symbol = '600000.SH' ORDER BY trade_date") == [
        ("tushare_live",),
        ("tushare",),
    ]
    assert {row[0] for row in bench.sql("SELECT source FROM source_scorecard")} == {"tushare"}
