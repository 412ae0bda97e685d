from datetime import date, timedelta

from stock_assets.market.calendar import Calendar, published_holidays
from stock_assets.pipeline.recheck import recheck
from stock_assets.pipeline.run import Plan
from stock_assets_tests.support.bench import STOCKS, WEEK, csv_bar, ig50_bar
from stock_assets_tests.support.market import synthetic_market
from stock_assets_tests.support.messages import has_message

DAYS = Calendar(*published_holidays()).days(date(2026, 7, 1), WEEK[-1])
CHANGES = "SELECT symbol, trade_date, close FROM kline WHERE close != 10 ORDER BY ALL"


def read_again(bench):
    said = []
    with bench.writing() as opened:
        opened.progress.say = said.append
        recheck(opened.cleaning, WEEK[-1])
    bench.now += timedelta(minutes=1)
    return " ".join(said)


def rewrite(bench, changes):
    bench.write_market(DAYS, bar=lambda symbol, day: ig50_bar(day, **changes.get((symbol, day), {})))


def test_the_window_is_read_for_all_and_older_history_in_turn(bench):
    bench.configure(recheck={"days": 3, "stocks": 10})
    bench.write_market(DAYS)
    bench.run(DAYS)
    version = bench.version
    assert "20 stocks" in read_again(bench)
    assert bench.version == version

    rewrite(bench, {(STOCKS[3], WEEK[2]): {"c": 10.1}} | {(symbol, DAYS[1]): {"c": 10.2} for symbol in STOCKS})
    read_again(bench)
    assert (STOCKS[3], WEEK[2], 10.1) in bench.sql(CHANGES)
    assert len(bench.sql(CHANGES)) == 11
    read_again(bench)
    assert len(bench.sql(CHANGES)) == 21
    assert bench.verdict(DAYS[1]).detail.coverage.expected == 20


def test_coarser_lacking_or_unsound_values_are_no_correction(bench):
    rewrite(bench, {(STOCKS[0], WEEK[0]): {"v": 100_040}})
    bench.run(WEEK)
    version = bench.version
    rewrite(bench, {(STOCKS[1], WEEK[1]): {"zs": None, "e": None}, (STOCKS[2], WEEK[1]): {"v": 1000}})
    read_again(bench)
    assert bench.version == version
    rewrite(bench, {(STOCKS[1], WEEK[1]): {"zs": None, "e": None, "c": 10.3}})
    read_again(bench)
    assert bench.sql("SELECT close, pre_close, amount FROM kline WHERE close != 10") == [(10.3, 10, 1_000_000)]


def test_neither_an_import_nor_a_whole_history_is_overwritten(bench):
    bench.write_market(DAYS)
    bench.run(DAYS)
    bench.import_bars(csv_bar(STOCKS[1], WEEK[0], 10.4))
    rewrite(bench, {(STOCKS[0], day): {"close": 9.9} for day in DAYS})
    assert f"other closes for {STOCKS[0]}" in read_again(bench)
    assert bench.sql(CHANGES) == [(STOCKS[1], WEEK[0], 10.4)]


def test_requests_keep_to_the_budget_and_the_watchlist_comes_first(bench, serve):
    market = synthetic_market(20)
    (server,) = serve(market, "tencent", retries=1).values()
    bench.import_text("stock_basic.csv", "ts_code,name,list_date", *(f"{s},x,20000104" for s in market.listed))
    with bench.writing() as opened:
        assert not opened.run(Plan({"kline": WEEK})).unpublished
    watched = list(market.listed)[7]
    bench.configure(recheck={"days": 2, "stocks": 4, "requests": 6}, watchlist=[watched])
    market.bars[watched][WEEK[3]] = bar = market.bars[watched][WEEK[3]]._replace(high=99.0)
    server.requests.clear()
    read_again(bench)
    assert len(server.requests) == 6
    assert bench.sql("SELECT max(high) FROM kline") == [(bar.high,)]
    server.fault = lambda request, reply: reply.__class__(status=500)
    server.requests.clear()
    assert has_message(read_again(bench), "could not be read")
    assert len(server.requests) == 6
