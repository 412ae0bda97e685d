"""What a token is found to allow, against a stand-in that counts its calls as users report."""

import json
from collections import Counter

import pytest

from stock_assets.collector.source import FetchError
from stock_assets_tests.support.bench import WEEK
from stock_assets_tests.support.standin import Reply
from stock_assets_tests.support.tushare import Tushare
from stock_assets_tests.support.vendors import QUICK
from stock_assets_tests.support.years import synthetic_years

TRIALS = ("daily_basic", "adj_factor", "index_daily", "stock_basic")


class FreeTushare(Tushare):
    POINTS = dict.fromkeys(("daily", *TRIALS), 120)

    def __init__(self, years):
        super().__init__(years, points=120)
        self.calls = Counter()

    def __call__(self, request):
        api = json.loads(request.body)["api_name"]
        self.calls[api] += 1
        if api in TRIALS and self.calls[api] > 1:
            return self.error(40203, f"抱歉，您访问接口({api})频率超限(1次/分钟)")
        return super().__call__(request)


@pytest.fixture
def serve(bench, stand_in):
    def start(vendor_class):
        server = stand_in(vendor_class(synthetic_years(WEEK)))
        bench.configure(sources={"tushare": {"base_url": server.url, "token": "s3cret-token", **QUICK}})
        return server, bench.sources.configured[0]

    return start


def test_trial_calls_are_not_taken_for_points(bench, serve):
    _, source = serve(FreeTushare)
    source.find_out(WEEK[0])
    assert source.access.calls_a_minute("daily") == 50
    assert {feed.name for feed in source.feeds if source.delivers(feed)} == {"daily", "stock_basic"}


def test_two_answers_within_a_minute_show_points(bench, serve):
    _, source = serve(Tushare)
    source.find_out(WEEK[0])
    assert source.access.calls_a_minute("daily") == 200


def test_one_trial_call_gives_the_listed_stocks(bench, serve):
    serve(FreeTushare)
    assert not bench.collect().unpublished
    assert bench.sql("SELECT count(*) > 0 FROM stock_list") == [(True,)]


def test_whole_days_are_collected_without_a_list(bench, serve):
    server, _ = serve(FreeTushare)
    server.vendor.calls["stock_basic"] = 1
    bench.collect()
    assert bench.sql("SELECT count(*) FROM stock_list") == [(0,)]
    assert bench.sql("SELECT count(DISTINCT trade_date) FROM kline") == [(5,)]


def test_the_number_in_a_refusal_sets_the_pace(bench, serve):
    server, source = serve(Tushare)
    source.be_brief()
    server.fault = lambda *_: Reply(Tushare.error(40203, "抱歉，您每分钟最多访问该接口30次"))
    with pytest.raises(FetchError):
        source.call("daily", trade_date="20260817")
    assert source.access.calls_a_minute("daily") == 30
