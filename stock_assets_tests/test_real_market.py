"""The real whole market of 2026, served in each vendor's wire format."""

from datetime import date, time

import pytest
import time_machine

from stock_assets.market.clock import at
from stock_assets_tests.support.bench import WEEK
from stock_assets_tests.support.market import real_market

pytestmark = pytest.mark.slow

STORED = "SELECT symbol, trade_date, open, high, low, close, pre_close, volume, amount, source FROM kline ORDER BY ALL"


def assert_originals(bench, market, days, source):
    stored = bench.sql(STORED)
    assert [row[:6] for row in stored] == market.rows(days)
    assert {row[-1] for row in stored} == {source}
    for symbol, day, *_, pre_close, volume, amount, _ in stored:
        bar = market.bars[symbol][day]
        assert pre_close in (bar.pre_close, None)
        assert abs(volume - bar.volume) <= 50
        assert abs(amount - bar.amount) <= 50.01


@pytest.mark.parametrize("order", [[], ["tencent", "sina"], ["eastmoney"]], ids=str)
def test_a_whole_market_day_takes_at_most_150_requests(bench, serve, real_data, order):
    # The earlier day gives the stocks that were suspended all week a quote to be frozen at.
    market = real_market(real_data, [date(2026, 7, 1), *WEEK])
    servers = serve(market)
    bench.configure(source_order={"default": order})
    with time_machine.travel(at(WEEK[4], time(16))):
        assert bench.cli("run", "--dataset", "kline").exit_code == 0
    assert sum(len(server.requests) for server in servers.values()) <= 150
    assert_originals(bench, market, WEEK[4:], (order or ["sina"])[0])
    assert bench.sql("SELECT stocks, advancers, decliners FROM daily_summary") == [(5543, 2505, 2862)]
    coverage = bench.verdict(WEEK[4]).detail.coverage
    assert coverage.compared
    assert not (coverage.disagreements or coverage.failures)


@pytest.mark.parametrize("source", ["tencent", "eastmoney"])
def test_history_equals_the_originals(bench, serve, real_data, source):
    market = real_market(real_data, WEEK)
    market.listed = dict(list(market.listed.items())[::8])
    serve(market, daily_requests=10_000)
    bench.configure(source_order={"kline": [source]})
    bench.now = at(date(2026, 8, 24), time(10))
    assert not bench.run().unpublished
    assert_originals(bench, market, WEEK, source)
