"""However a vendor misbehaves, a day ends complete and right, or unpublished with its missing stocks named."""

from dataclasses import replace
from datetime import date, time, timedelta

import pytest

from stock_assets.market.clock import at
from stock_assets.operations.status import status_of
from stock_assets.pipeline.planning.due import what_is_due
from stock_assets_tests.support.bench import WEEK
from stock_assets_tests.support.market import synthetic_market
from stock_assets_tests.support.messages import has_message
from stock_assets_tests.support.standin import DROPPED, Reply
from stock_assets_tests.support.vendors import with_reports

PRICES = "SELECT symbol, trade_date, open, high, low, close FROM kline ORDER BY ALL"
FAULTS = {
    "dropped": lambda reply: DROPPED,
    "429": lambda reply: Reply(status=429, headers={"Retry-After": "0"}),
    "empty": lambda reply: Reply(),
    "html": lambda reply: Reply(b"<html>captcha</html>"),
    "cut in transit": lambda reply: replace(reply, cut_at=len(reply.body) // 2),
    "cut at the source": lambda reply: Reply(reply.body[: len(reply.body) // 2 + 7]),
}


def sources(bench):
    return dict(bench.sql("SELECT source, count(*) FROM kline GROUP BY 1"))


def notes(bench):
    return " ".join(status_of(bench.sources).notes)


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize(("days", "first"), [(WEEK[4:], "sina"), (WEEK[:4], "tencent")], ids=["snapshot", "history"])
@pytest.mark.slow
def test_a_broken_first_source_is_replaced_with_a_warning(bench, serve, fault, days, first):
    market = synthetic_market(20)
    serve(market)[first].fault = lambda request, reply: FAULTS[fault](reply)
    assert not bench.collect(days).unpublished
    assert bench.sql(PRICES) == market.rows(days)
    assert first not in sources(bench)
    assert f"as a backup on {days[-1]} ({first}: " in notes(bench)


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.slow
def test_with_no_backup_a_day_lacking_one_stock_is_held_and_names_it(bench, serve, fault):
    market = synthetic_market(20)
    server = serve(market, "eastmoney")["eastmoney"]
    server.fault = lambda request, reply: request.query.get("secid") == "0.301002" and FAULTS[fault](reply)
    bench.collect(WEEK[:2])
    assert bench.sql(PRICES) == []
    assert bench.verdict(WEEK[0]).state == "held"
    assert "301002.SZ" in bench.verdict(WEEK[0]).reason
    server.fault = None
    server.requests = []
    bench.collect(WEEK[:2])
    assert bench.sql(PRICES) == market.rows(WEEK[:2])
    assert len(server.asked("kline")) == 1


@pytest.mark.parametrize("fault", FAULTS)
def test_a_passing_fault_is_retried(bench, serve, fault):
    market = synthetic_market(10)
    # With two connections, one stock could get every faulty reply.
    server = serve(market, "eastmoney", concurrency=1)["eastmoney"]
    server.fault = lambda request, reply: len(server.requests) % 2 and FAULTS[fault](reply)
    bench.collect()
    assert bench.sql(PRICES) == market.rows(WEEK)


@pytest.mark.slow
def test_f13_a_block_after_200_stocks_keeps_progress_and_resumes(bench, serve):
    market = synthetic_market(260)
    servers = serve(market, "sina", "tencent")
    tencent = servers["tencent"]
    tencent.fault = lambda request, reply: request in tencent.requests[200:] and DROPPED
    bench.collect(WEEK[:4])
    assert {bench.verdict(day).state for day in WEEK[:4]} == {"held"}
    assert bench.sql(PRICES) == []
    assert len(bench.verdict(WEEK[0]).detail.coverage.unanswered) == 60
    assert len(tencent.requests) <= 211, "The breaker did not open."

    tencent.fault = None
    tencent.requests = []
    bench.collect(WEEK[:4])
    assert not tencent.requests
    assert has_message(bench.verdict(WEEK[0]).reason, "is not called until")
    for path in bench.folder.glob("state/**/breaker"):
        path.unlink()
    bench.collect(WEEK[:4])
    assert bench.sql(PRICES) == market.rows(WEEK[:4])
    assert len(tencent.requests) == 60


def test_a_block_fails_over_stock_by_stock(bench, serve):
    market = synthetic_market(260)
    bench.configure(cross_check_stocks=0)
    servers = serve(market)
    servers["tencent"].fault = lambda request, reply: request in servers["tencent"].requests[200:] and DROPPED
    bench.collect(WEEK[:1])
    assert bench.sql(PRICES) == market.rows(WEEK[:1])
    assert sources(bench) == {"tencent": 200, "eastmoney": 60}
    assert len(servers["eastmoney"].asked("kline")) == 60


def test_yesterdays_data_is_never_filed_under_today(bench, serve):
    market = synthetic_market(20)
    servers = serve(market.on(WEEK[3]))
    outcome = bench.collect(WEEK[4:], ["kline", "realtime"])
    assert bench.sql("FROM kline") == bench.sql("FROM realtime") == []
    assert "002001.SZ" in bench.verdict(WEEK[4]).reason
    assert "its data is of 2026-08-20" in outcome.errors[0]
    servers["eastmoney"].vendor.market = market
    bench.collect(WEEK[4:])
    assert bench.sql(PRICES) == market.rows(WEEK[4:])
    assert sources(bench) == {"eastmoney": 20}


def test_a_few_stocks_left_at_yesterday_hold_the_day(bench, serve):
    market = synthetic_market(100)
    bench.now = at(date(2026, 8, 24), time(10))
    for symbol in list(market.listed)[:4]:
        del market.bars[symbol][WEEK[4]]
    serve(market, "sina", "tencent")
    bench.collect(WEEK[3:])
    assert bench.sql(PRICES) == market.rows(WEEK[3:4])
    assert "002004.SZ" in bench.verdict(WEEK[4]).reason


def test_a_snapshot_from_before_the_close_is_no_bar(bench, serve):
    market = synthetic_market(20)
    serve(market)["sina"].fault = lambda request, reply: Reply(reply.body.replace(b"15:35:15", b"14:57:00"))
    bench.collect(WEEK[4:])
    assert sources(bench) == {"tencent": 20}


@pytest.mark.parametrize("vendor", ["sina", "tencent", "eastmoney"])
@pytest.mark.slow
def test_a_suspended_stock_is_no_fault(bench, serve, vendor):
    market = synthetic_market(20)
    del market.bars["600001.SH"][WEEK[4]], market.bars["600002.SH"][WEEK[2]]
    serve(market)
    bench.configure(source_order={"kline": [vendor]})
    assert not bench.collect().unpublished
    assert bench.sql(PRICES) == market.rows(WEEK)
    assert "lacks" not in notes(bench)
    assert "backup" not in notes(bench)


@pytest.mark.parametrize(("stocks", "cap"), [(5400, 100), (5028, 5000), (330, 40)], ids=["F11", "F12", "a lower cap"])
def test_the_list_is_whole_whatever_the_page_cap(bench, serve, stocks, cap):
    serve(synthetic_market(stocks, WEEK[4:]), "eastmoney")["eastmoney"].vendor.page_cap = cap
    bench.collect(datasets=["stock_list"])
    assert bench.sql("SELECT count(DISTINCT symbol) FROM stock_list") == [(stocks,)]


def test_f11_a_server_that_gives_only_its_first_page_publishes_no_list(bench, serve):
    server = serve(synthetic_market(330), "eastmoney")["eastmoney"]
    server.fault = lambda request, reply: Reply(server.vendor(replace(request, query=request.query | {"pn": "1"})))
    assert "100 different rows of the 330" in bench.collect(datasets=["stock_list"]).errors[0]
    assert bench.sql("FROM stock_list") == []


@pytest.mark.parametrize("vendor", ["sina", "eastmoney"])
@pytest.mark.parametrize("change", ["a stock leaves", "a stock joins", "a row repeats"])
def test_pages_that_shift_lose_no_stock(bench, serve, vendor, change):
    market = synthetic_market(250)
    server = serve(market, vendor)[vendor]

    def shift(request, reply):
        if len(server.requests) == 2 and change == "a stock leaves":
            del market.listed["002002.SZ"], market.listed["920002.BJ"]
        if len(server.requests) == 2 and change == "a stock joins":
            market.listed["002000.SZ"] = "模拟"
        if len(server.requests) == 2 and change == "a row repeats":
            return Reply(reply.body.replace(b"600003", b"600004").replace(b"301003", b"301004"))
        return None

    server.fault = shift
    if bench.collect(datasets=["stock_list"]).errors:
        assert bench.sql("FROM stock_list") == []
        bench.collect(datasets=["stock_list"])
    assert {symbol for (symbol,) in bench.sql("SELECT symbol FROM stock_list")} == set(market.listed)


def test_f14_a_hole_before_the_newest_day_is_asked_for_again(bench, serve):
    market = synthetic_market(40)
    holed = synthetic_market(40)
    for symbol in list(holed.listed)[4:]:
        del holed.bars[symbol][WEEK[1]], holed.bars[symbol][WEEK[2]]
    servers = serve(holed)
    bench.collect()
    assert [bench.verdict(day).state for day in WEEK] == ["published", "held", "held", "published", "published"]
    servers["eastmoney"].vendor.market = market
    bench.collect()
    assert bench.sql(PRICES) == market.rows(WEEK)


def test_f18_an_index_is_never_swapped_for_the_stock_of_its_code(bench, serve):
    servers = serve(synthetic_market(5), "eastmoney", "sina")
    east = servers["eastmoney"]

    def swap(request, reply):
        query = {name: value.replace("1.000001", "0.000001") for name, value in request.query.items()}
        return Reply(east.vendor(replace(request, query=query)))

    east.fault = swap
    bench.configure(source_order={"default": ["eastmoney"]})
    bench.collect(WEEK[3:], ["index_kline"])
    assert bench.sql("SELECT symbol, trade_date, close, volume, source FROM index_kline") == [
        ("000001.SH", WEEK[4], 3800.05, 123_400, "sina")
    ]


def test_f27_a_delisted_stock_is_collected_or_its_gap_is_stated(bench, serve):
    market = synthetic_market(20)
    market.delisted += ["600087.SH", "000033.SZ", "831167.BJ"]
    market.listed["920267.BJ"] = "模拟"
    market.bars["920267.BJ"] = market.bars["600000.SH"]
    market.bars["600087.SH"] = {day: market.bars["600000.SH"][day] for day in WEEK[:2]}
    servers = serve(market)
    assert not bench.collect().unpublished
    assert bench.sql(PRICES) == market.rows(WEEK)
    assert "no source has 1 delisted stocks: 000033.SZ" in notes(bench)
    servers["tencent"].requests.clear()
    bench.collect(WEEK[4:])
    assert not servers["tencent"].asked("kline")


def test_tencents_history_is_paged_past_a_silent_cap_and_knows_later_listings(bench, serve):
    days = bench.calendar.days(date(2026, 6, 1), WEEK[4])
    market = synthetic_market(10, days)
    for symbol in list(market.listed)[:5]:
        market.bars[symbol] = {day: market.bars[symbol][day] for day in WEEK}
    serve(market, "sina", "tencent")["tencent"].vendor.page_cap = 7
    assert not bench.collect(days[:40]).unpublished
    assert bench.sql(PRICES) == market.rows(days[:40])


def test_a_second_source_that_disagrees_is_reported(bench, serve):
    market = synthetic_market(10)
    other = synthetic_market(10)
    other.bars["600001.SH"][WEEK[4]] = other.bars["600001.SH"][WEEK[4]]._replace(open=10.5)
    serve(market)["tencent"].vendor.market = other
    bench.collect(WEEK[4:])
    assert bench.verdict(WEEK[4]).detail.coverage.compared == 10
    assert "600001.SH has open 10.54 against 10.5 at tencent" in notes(bench)


def test_ig50s_missing_file_is_served_by_a_free_source(bench, serve):
    market = synthetic_market(5)
    serve(market, "tencent")
    bench.write_market(stocks=list(market.listed))
    (bench.root / "time/history/trade/600000/Day").unlink()
    bench.configure(sources={"ig50": {"root": str(bench.root)}, **bench.config["sources"]})
    bench.collect()
    assert sources(bench) == {"ig50": 20, "tencent": 5}


def test_an_indexs_history_closes_a_provisional_holiday(bench, serve):
    eve = bench.calendar.known_through
    closed, reopened = (bench.calendar.shift(eve, n) for n in (1, 2))
    bench.now = at(reopened, time(18))
    serve(synthetic_market(5, [eve - timedelta(days=1), eve, reopened]))
    assert not bench.collect([reopened], ["index_kline"]).unpublished
    assert not bench.calendar.is_open(closed)


def test_a_source_that_shows_much_of_the_market_as_suspended_is_not_believed(bench, serve):
    market = synthetic_market(50)
    frozen = synthetic_market(50)
    for symbol in list(frozen.listed)[:20]:
        del frozen.bars[symbol][WEEK[4]]
    serve(market)["sina"].vendor.market = frozen
    bench.collect(WEEK[4:])
    assert bench.sql(PRICES) == market.rows(WEEK[4:])
    assert sources(bench) == {"sina": 30, "tencent": 20}


@pytest.mark.parametrize(("dropped", "state"), [(2, "published"), (20, "held")])
def test_stocks_that_a_list_drops_by_mistake_keep_their_bars(bench, serve, dropped, state):
    market = synthetic_market(50)
    wrong = synthetic_market(50)
    east = serve(market)["eastmoney"]
    bench.now = at(WEEK[3], time(23))
    bench.collect(WEEK[3:4], ["stock_list"])
    for symbol in list(wrong.listed)[:dropped]:
        wrong.delisted.append(symbol)
        del wrong.listed[symbol]
    east.vendor.market = wrong
    bench.now = at(WEEK[4], time(23))
    bench.collect(WEEK[4:])
    assert bench.verdict(WEEK[4], "stock_list").state == state
    assert bench.sql(PRICES) == market.rows(WEEK[4:])


def test_a_history_cut_short_at_its_start_is_completed_by_the_next_source(bench, serve):
    market = synthetic_market(10)
    short = synthetic_market(10)
    del short.bars["600001.SH"][WEEK[0]], short.bars["600001.SH"][WEEK[1]]
    serve(market)["tencent"].vendor.market = short
    bench.collect(WEEK[:4])
    assert bench.sql(PRICES) == market.rows(WEEK[:4])
    assert sources(bench)["eastmoney"] == 2


def test_a_source_frozen_during_trading_gives_no_bar_from_its_history_either(bench, serve):
    for server in serve(synthetic_market(10), "sina", "tencent").values():
        server.fault = lambda _, reply: Reply(
            reply.body.replace(b"15:35:15", b"11:30:00").replace(b"161448", b"113000")
        )
    bench.collect(WEEK[4:])
    assert bench.sql(PRICES) == []
    assert "002001.SZ" in bench.verdict(WEEK[4], "raw/kline").reason


def test_half_a_day_of_minutes_or_of_northbound_is_not_published(bench, serve):
    market = with_reports(synthetic_market(5))
    del market.reports["RPT_MUTUAL_DEAL_HISTORY"][2]
    server = serve(market, "eastmoney")["eastmoney"]
    server.fault = lambda _, reply: Reply(reply.body.replace(b"21 15:00", b"21 10:30"))
    bench.configure(watchlist=["600000"])
    bench.collect(WEEK[4:], ["minute_kline", "bshgt"])
    assert bench.sql("FROM minute_kline") == bench.sql("FROM bshgt") == []
    assert "bshgt has not come for 2026-08-21" in notes(bench)


def test_a_failed_request_for_a_delisted_stock_is_not_taken_for_absence(bench, serve):
    market = synthetic_market(10)
    market.delisted.append("600087.SH")
    serve(market, "eastmoney")["eastmoney"].fault = lambda request, _: (
        request.query.get("secid") == "1.600087" and Reply(status=500)
    )
    bench.collect(WEEK[:2])
    assert "600087.SH (eastmoney: it answered HTTP 500)" in notes(bench)
    assert "survivors" not in notes(bench)


def test_bars_are_due_again_when_a_late_list_brings_that_days_listing(bench, serve):
    market = synthetic_market(10)
    name = market.listed.pop("600001.SH")
    serve(market)
    bench.now = at(WEEK[4], time(16))
    bench.collect(WEEK[4:])
    market.listed["600001.SH"] = name
    market.list_dates["600001.SH"] = WEEK[4]
    bench.now = at(WEEK[4], time(17))
    bench.collect(WEEK[4:], ["stock_list"])
    assert what_is_due(bench.feeds()).day == WEEK[4]
