from dataclasses import replace
from datetime import date, time, timedelta
from itertools import pairwise

import pytest

from stock_assets.collector import host
from stock_assets.collector.traffic import Traffic
from stock_assets.collector.tuning import learn
from stock_assets.config.settings import GateSettings
from stock_assets.datasets import dataset_named
from stock_assets.datasets.batches.experience import Experience
from stock_assets.market.calendar import Calendar, published_holidays
from stock_assets.market.clock import at
from stock_assets.operations.status import status_of
from stock_assets.pipeline.catch_up import fill
from stock_assets.pipeline.planning.due import Due, what_is_due
from stock_assets.text.errors import StockAssetsError
from stock_assets_tests.support.bench import Bench
from stock_assets_tests.support.market import synthetic_market
from stock_assets_tests.support.standin import Reply, StandIn
from stock_assets_tests.support.vendors import EastMoney, Sina, Tencent

MONTH = Calendar(*published_holidays()).days(date(2026, 7, 1), date(2026, 7, 30))
RATE = 10
HIDDEN_RATE = 4


class Clock:
    """Stands in for `time` in the rate limiter, so that a month's waiting takes none."""

    def __init__(self):
        self.now = 1e6

    def sleep(self, seconds):
        self.now += seconds

    def monotonic(self):
        return self.now

    time = monotonic


def collect(bench, name, day):
    with bench.writing() as opened:
        try:
            fill(opened.ingest, dataset_named(name), [day])
        except StockAssetsError:
            return False
    return bench.verdict(day, name).is_usable


def month(folder, learning, clock):
    """Sina sends lots from the 5th day to the 14th. East Money, which has the flows, blocks above its hidden rate."""
    bench = Bench(folder)
    market = synthetic_market(20, MONTH)
    in_lots = {
        s: {day: bar._replace(volume=bar.volume // 100) for day, bar in own.items()} for s, own in market.bars.items()
    }
    servers = {
        "sina": StandIn(Sina(market)),
        "tencent": StandIn(Tencent(market)),
        "eastmoney": StandIn(EastMoney(market)),
    }
    served = []
    asked = []
    refused = []
    sources = []
    notes = []

    def throttle(request, reply):
        asked.append(clock.now)
        if sum(moment > clock.now - 1 for moment in served) >= HIDDEN_RATE:
            refused.append(request)
            return Reply(status=403)
        return served.append(clock.now)

    servers["eastmoney"].fault = throttle
    # With a cooldown set, a refusal is not taken for a ban, which would end the month at once.
    limits = {
        "cooldown_seconds": 900,
        "daily_requests": 10**6,
        "rate": RATE,
        "backoff_seconds": 0,
        "concurrency": 1,
        "retries": 8,
    }
    bench.configure(
        history_start=str(MONTH[0]),
        sources={name: {"base_url": server.url, **limits} for name, server in servers.items()},
        watchlist=list(market.listed),
        cross_check_stocks=0,
        learning=learning,
    )
    bench.import_text("stock_basic.csv", "ts_code,name,list_date", *(f"{s},x,20000104" for s in market.listed))
    for number, day in enumerate(MONTH):
        market.today = day
        bench.now = at(day, time(18))
        servers["sina"].vendor.market = replace(market, bars=in_lots) if 4 <= number < 14 else market
        clock.sleep(86_400)
        if not collect(bench, "kline", day):
            bench.now += timedelta(minutes=20)
            collect(bench, "kline", day)
        collect(bench, "zlzjzs", day)
        sources.append(
            ",".join(s for (s,) in bench.sql(f"SELECT DISTINCT source FROM kline WHERE trade_date = '{day}'"))
        )
        notes += status_of(bench.sources).notes if number in (6, len(MONTH) - 1) else []
    for server in servers.values():
        server.close()
    assert min(b - a for a, b in pairwise(asked)) >= 1 / RATE
    assert bench.sql("SELECT sum(failed), sum(blocks) FROM source_scorecard") == [(len(refused), len(refused))]
    return len(refused), bench.sql("SELECT sum(rejected) FROM source_scorecard")[0][0], sources, "\n".join(notes)


@pytest.mark.slow
def test_a_month_with_learning_has_fewer_failures_and_rejects(tmp_path, monkeypatch):
    clock = Clock()
    monkeypatch.setattr(host, "time", clock)
    fixed, learnt = (month(tmp_path / str(learning), learning, clock) for learning in (False, True))
    print(f"failed requests {fixed[0]} and {learnt[0]}, rejected rows {fixed[1]} and {learnt[1]}")
    assert learnt[0] < fixed[0] / 4
    assert learnt[1] < fixed[1]
    assert fixed[2] == ["sina"] * 4 + [""] * 10 + ["sina"] * 8
    assert learnt[2] == ["sina"] * 4 + ["tencent"] * 12 + ["sina"] * 6
    for said in (
        "sina is asked last for kline since 2026-07-07",
        "sina has its place for kline again",
        "eastmoney is asked at",
    ):
        assert said in learnt[3]
        assert said not in fixed[3]


def test_the_users_order_stands(bench, serve):
    serve(synthetic_market())
    bench.sources.note_experience([Experience("sina", "kline", "cleaned", "2026-08-21 16:00:00", 60, 60)])
    assert bench.feeds().ranked[-1].source.name == "sina"
    bench.configure(source_order={"kline": ["sina"]})
    assert bench.feeds().ranked[0].source.name == "sina"


def test_a_source_that_is_often_late_is_first_tried_later(bench, serve):
    market = synthetic_market(20, MONTH)
    serve(market, "sina")
    bench.configure(history_start=str(MONTH[0]))
    bench.import_text("stock_basic.csv", "ts_code,name,list_date", *(f"{s},x,20000104" for s in market.listed))

    def is_due(day, minutes):
        feeds = bench.feeds()
        bench.now = feeds.ready_at(day) + timedelta(minutes=minutes)
        return isinstance(what_is_due(feeds), Due)

    for before, day in pairwise(MONTH[:4]):
        market.today = before
        assert is_due(day, 0)
        assert not collect(bench, "kline", day)
    assert not is_due(MONTH[4], 19)
    assert is_due(MONTH[4], 20)
    assert "it was late on 3 days" in " ".join(status_of(bench.sources).notes)
    bench.configure(ready_minutes_after_close={"kline": 30})
    assert is_due(MONTH[4], 0)


def test_neither_an_outage_nor_a_stray_failure_is_taken_for_throttling():
    down = Traffic(may_slow=True)
    flaky = Traffic(may_slow=True)
    for number in range(200):
        down.count(True, True)
        flaky.count(number % 15 == 0, number % 15 == 0)
    assert down.pace == flaky.pace == 1


def test_the_pace_recovers_and_stays_under_what_was_blocked():
    days = [Experience("x", "kline", "asked", f"2026-07-{n:02}", requests=50) for n in range(1, 30)]
    days[0] = days[0]._replace(failed=3, blocks=3, slowed_to=0.5)
    assert [learn(days[:n], GateSettings()).pace["x"].value for n in (6, 7, 13, 29)] == [0.5, 0.625, 0.78125, 0.8]
