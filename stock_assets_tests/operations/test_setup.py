import json
from contextlib import closing
from datetime import date, time
from unittest.mock import patch

import pytest
import time_machine

from stock_assets.collector.sources.baostock.source import BaoStock
from stock_assets.datasets import collected
from stock_assets.market.clock import at
from stock_assets.operations.setup.state import saved_state
from stock_assets.pipeline.run import carry_out, plan_run
from stock_assets_tests.support.bench import WEEK
from stock_assets_tests.support.downloads import BOT_CHECK, gbbq
from stock_assets_tests.support.free_sources import FreeSources
from stock_assets_tests.support.market import synthetic_market
from stock_assets_tests.support.standin import DROPPED, Reply
from stock_assets_tests.support.tushare import Tushare
from stock_assets_tests.support.vendors import QUICK, with_reports
from stock_assets_tests.support.years import INDEX, real_years, synthetic_years

FIRST = date(2026, 7, 20)
NEEDED = ("Daily bars", "Adjusted prices", "Price limits", "ST flags", "Market values", "Index members", "Industries")


@pytest.fixture
def years(bench):
    return synthetic_years(bench.calendar.days(FIRST, WEEK[-1]))


@pytest.fixture
def free(bench, years):
    with closing(FreeSources(years)) as servers:
        bench.configure(sources=servers.entries(), indices=[INDEX], history_start=str(FIRST))
        yield servers


def set_up(bench, *flags):
    with time_machine.travel(bench.now):
        result = bench.cli("setup", "--yes", "--no-search", "--format", "json", *flags)
    return result, {row["part"]: row["state"] for row in json.loads(result.stdout)}


def test_the_plan_is_shown_and_nothing_is_asked(bench, free):
    plan = json.loads(bench.cli("setup", "--dry-run", "--no-search", "--format", "json").stdout)
    sources = {row["step"]: (row["source"], row["download_mb"]) for row in plan}
    assert sources["All daily bars"] == ("tdx", 550)
    assert sources["Index members"] == ("baostock", 0)
    assert not free.tdx.requests
    assert not free.baostock.requests
    assert not bench.version


@pytest.mark.slow
def test_with_no_token_a_home_is_filled_though_replies_are_cut_and_a_second_run_asks_for_little(bench, free, years):
    def cut(request, reply):
        return (
            "hsjday" in request.path and len(reply.body) > 3000 and Reply(reply.body, reply.status, reply.headers, 3000)
        )

    free.tdx.fault = cut
    free.baostock.fault = lambda method, reply: len(free.baostock.requests) % 17 == 0 and reply[:-30]
    result, parts = set_up(bench)
    assert result.exit_code == 0, result.stderr
    assert {name for name, state in parts.items() if state != "ready"} == {
        "Index weights",
        "Limit details",
        "Margin trading",
    }
    assert "Limit details would add LIMIT_OPEN_TIMES" in result.stderr
    assert not free.baostock.is_blacklisted
    assert sum(int(each.headers.get("Range", "bytes=0-")[6:-1]) > 0 for each in free.tdx.asked("hsjday")) >= 2
    split, st = years.stocks.symbol[:2]
    own = years.bars[years.bars.symbol == split]
    assert bench.sql(f"SELECT total_value FROM valuation WHERE symbol = '{split}' ORDER BY trade_date") == [
        (pytest.approx(value),) for value in own.close * own.shares
    ]
    home = bench.connect()
    assert ["last restated" in str(home.screen(each).cautions) for each in ("bp > 0", "size > 0")] == [True, False]
    assert home.screen("IS_ST")["hits"].symbol.tolist() == [st]
    assert len(home.screen("IN_INDEX('000300.SH') AND INDUSTRY = '银行' AND size > 0 AND PE_TTM > 0")["hits"]) == 5
    assert dict(
        bench.sql("SELECT source, count(DISTINCT symbol) FROM kline WHERE pre_close > 0 GROUP BY 1")
    ).keys() <= {"baostock_live", "tdx"}
    assert len(free.baostock.asked("query_daily_history_k_AStock")) < len(years.days) + 12
    before = len(free.baostock.requests), len(free.tdx.requests)
    assert set_up(bench)[0].exit_code == 0
    assert len(free.baostock.requests) - before[0] < 8
    assert len(free.tdx.requests) == before[1]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("down", "gaps"),
    [
        ("tdx", {"Beijing's bars"}),
        ("baostock", {"ST flags", "Price limits", "Index members"}),
        ("shenwan", {"Industries"}),
        ("eastmoney", set()),
        ("csi", set()),
    ],
)
def test_with_one_source_down_the_rest_is_filled_and_the_gap_is_named(bench, free, down, gaps):
    getattr(free, down).fault = lambda *_: b"\n" if down == "baostock" else DROPPED
    result, parts = set_up(bench)
    lacking = {name for name in (*NEEDED, "Beijing's bars") if parts[name] != "ready"}
    assert lacking <= gaps, result.stderr
    assert all(f"{name} would add" in result.stderr for name in lacking), result.stderr
    assert result.exit_code == 1
    assert f"{down}:" in result.stderr.rpartition("Step ")[2]
    assert len(getattr(free, down).requests) < 60


@pytest.mark.slow
def test_a_page_that_checks_for_a_browser_names_the_file_to_save_and_the_saved_file_is_used(bench, free):
    free.tdx.fault = lambda request, reply: "hsjday" in request.path and Reply(BOT_CHECK)
    saved = bench.home.path / "downloads/hsjday.zip"
    result, parts = set_up(bench)
    assert f"You can save {free.tdx.url}/vipdoc/hsjday.zip with a browser, as {saved}" in result.stderr
    assert parts["Beijing's bars"] == "ready"
    saved.write_bytes(free.files.content("hsjday.zip"))
    with time_machine.travel(bench.now):
        saved.touch()
    result, parts = set_up(bench)
    assert result.exit_code == 0
    assert parts["Convertibles"] == "ready"
    assert len(free.tdx.asked("hsjday")) == 1


@pytest.mark.slow
def test_a_first_up_goes_on_with_a_fill_that_was_stopped_and_then_leaves_the_gaps_to_catching_up(bench, free, dagster):
    def wanted():
        return [each for each in dagster.tick("keep_up", remembers=False) if each.job_name != "housekeeping"]

    with time_machine.travel(bench.now):
        assert [each.job_name for each in wanted()] == ["first_fill"]
        with patch.object(BaoStock, "_members", side_effect=KeyboardInterrupt):
            assert "Stopped" in bench.cli("setup", "--yes", "--no-search").stderr
        assert "all_bars" in saved_state(bench.home).done
        assert not bench.connect().screen("C > 0")["hits"].empty
        (request,) = wanted()
        assert dagster.launch(request).success
        assert saved_state(bench.home).has_ended
        assert len(free.tdx.asked("hsjday")) == 1
        assert bench.sql("SELECT count(*) > 0 FROM margin") == [(True,)]
        assert [each.job_name for each in wanted()] == ["catch_up"]


@pytest.mark.slow
def test_a_tdx_install_spares_the_download_and_a_token_is_found_and_never_shown(
    bench, free, years, stand_in, monkeypatch
):
    for name, content in free.files._bars().items():
        bench.write(f"new_tdx/vipdoc/{name[:2]}/lday/{name}", content)
    bench.write("new_tdx/T0002/hq_cache/gbbq", gbbq(years.actions))
    assert set_up(bench, "--tdx", bench.folder / "new_tdx")[1]["Index weights"] == "partial"
    tushare = stand_in(Tushare(years, points=2000))
    bench.configure(sources=free.entries() | {"tushare": {"base_url": tushare.url, "token": "s3cret-token", **QUICK}})
    result, parts = set_up(bench, "--tdx", bench.folder / "new_tdx")
    assert result.exit_code == 0, result.stderr
    assert not free.tdx.asked("hsjday"), result.stderr
    assert parts["Index weights"] == "ready", result.stderr
    assert bench.sql("SELECT DISTINCT source FROM name_changes") == [("tushare_live",)]
    assert "s3cret" not in result.output
    assert [p.name for p in bench.home.path.rglob("*") if p.is_file() and b"s3cret" in p.read_bytes()] == [
        "config.json"
    ]


@pytest.mark.slow
def test_the_real_data_gives_a_home_that_a_small_cap_or_an_index_strategy_can_run_on(bench, real_data):
    first = date(2020, 3, 2)
    last = date(2020, 9, 30)
    bench.now = at(last, time(23))
    years = real_years(real_data, first, last)
    with closing(FreeSources(years)) as free:
        # Nothing real is at hand for these.
        unreal = ["margin", "finance", "bond_terms", "index_weights", "fund_kline", "bond_kline"]
        bench.configure(sources=free.entries(), indices=[INDEX], history_start=str(first), skip_datasets=unreal)
        result, parts = set_up(bench)
    assert [name for name in NEEDED if parts[name] != "ready"] == [], result.stderr
    jumps = bench.sql(
        "SELECT trade_date FROM valuation WHERE symbol = '000800.SZ' "
        "QUALIFY total_shares > 2 * lag(total_shares) OVER (ORDER BY trade_date)"
    )
    assert jumps == [(date(2020, 4, 8),)]
    # The list is of 2023, so its names would mislead about the last day.
    last = bench.calendar.shift(last, -1)
    home = bench.connect()
    traded = years.on(last).query("volume > 0")
    assert set(home.screen("IS_ST", date=last)["hits"].symbol) == set(traded.symbol[traded.is_st == 1]) != set()
    in_index = set(home.screen("IN_INDEX('沪深300')", date=last)["hits"].symbol)
    assert in_index == set(years.members[INDEX](last)) & set(traded.symbol)
    assert {"600036.SH", "000001.SZ"} < set(home.screen("INDUSTRY = '银行'", date=last)["hits"].symbol)
    assert home.backtest("-size", top=10, where="IN_INDEX('000300.SH')", end=last).summary["trades"]


@pytest.mark.slow
def test_a_normal_day_costs_under_40_requests_to_east_moneys_quote_hosts(bench, serve):
    market = with_reports(synthetic_market(5500, WEEK[-2:]))
    market.listed = dict(pair for pair in market.listed.items() if pair[0] < "920341")
    servers = serve(market)
    years = synthetic_years(WEEK)
    years.stocks = years.stocks.iloc[[0] * len(market.listed)].assign(symbol=list(market.listed))
    with closing(FreeSources(years)) as free:
        bench.configure(sources=bench.config["sources"] | {"baostock": free.baostock.entry | QUICK})
        names = [
            each.name for each in collected() if each.name in ("kline", "realtime", "l2_sign", "zjlrqs", "index_kline")
        ]
        for moment, wanted in ((time(9, 10), ["stock_list"]), (time(16, 30), names)):
            bench.now = at(WEEK[-1], moment)
            with bench.writing() as opened:
                outcome = carry_out(opened.ingest, plan_run(opened.sources, None, None, wanted))
            assert not outcome.errors
            assert not outcome.unpublished
    assert bench.sql("SELECT count(*), count(list_date) FROM stock_list WHERE is_listed") == [(len(market.listed),) * 2]
    assert 2 * len(market.listed) / 400 < len(servers["eastmoney"].asked("/api/qt/")) < 40
