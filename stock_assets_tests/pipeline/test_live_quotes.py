import json
import threading
import time as timer
from datetime import datetime, time

import pytest
import time_machine

from stock_assets.market.clock import at
from stock_assets.pipeline.live_quotes import Poller, PollerThread
from stock_assets_tests.support.bench import WEEK
from stock_assets_tests.support.market import synthetic_market
from stock_assets_tests.support.standin import DROPPED, Reply

LIVE = "SELECT symbol, price, quote_time, is_live, stale FROM realtime ORDER BY symbol"


@pytest.fixture
def trading(bench, serve):
    """A Friday morning, with the vendors' quotes two seconds old."""
    bench.market = synthetic_market(200)
    servers = serve(bench.market)
    bench.configure(watchlist=["688001", "510300"])
    bench.collect(datasets=["stock_list"])
    bench.now = at(WEEK[4], time(10, 0, 2))
    for server in servers.values():
        server.fault = lambda _, reply: Reply(
            reply.body.replace(b"161448", b"100000").replace(b"15:35:15", b"10:00:00")
        )
    with time_machine.travel(bench.now) as bench.clock:
        yield servers


@pytest.mark.parametrize("engine", ["sqlite", "redis"])
@pytest.mark.slow
def test_live_quotes_go_stale_expire_and_yield_to_the_close(bench, trading, engine, request):
    if engine == "redis":
        bench.configure(redis={"url": request.getfixturevalue("redis_server").url})
    Poller(bench.sources).tick()
    asked = [request.path.count(",") + 1 for request in trading["tencent"].requests]
    assert asked == [2, 80, 80, 39]
    assert "sh688001" in trading["tencent"].requests[0].path
    assert bench.sql(LIVE)[0] == ("002001.SZ", 10.05, datetime(2026, 8, 21, 10), True, False)
    assert len(bench.sql(LIVE)) == 201
    assert bench.sql(LIVE, as_of=bench.version) == []
    bench.clock.shift(600)
    assert bench.sql("SELECT DISTINCT stale FROM realtime") == [(True,)]

    trading["tencent"].fault = None
    bench.now = at(WEEK[4], time(17))
    bench.collect(WEEK[4:], ["realtime"])
    assert bench.sql("SELECT symbol FROM realtime WHERE is_live") == [("510300.SH",)]
    bench.configure(live={"expire_seconds": 1})
    Poller(bench.sources).poll(["510300.SH"])
    timer.sleep(1.1)
    assert bench.sql("SELECT count(*), count(*) FILTER (is_live) FROM realtime") == [(200, 0)]


def test_the_poller_fails_over_and_rests_outside_trading_hours(bench, trading):
    trading["tencent"].fault = lambda *_: DROPPED
    said = []

    def one_round():
        stop = threading.Event()
        stop.wait = lambda seconds: stop.set()
        Poller(bench.sources).run(stop, said.append)

    bench.now = at(WEEK[4], time(12))
    one_round()
    assert bench.sql(LIVE) == []
    bench.now = at(WEEK[4], time(10))
    one_round()
    assert bench.sql("SELECT source, count(*) FROM realtime GROUP BY 1") == [("sina", 201)]
    assert not said


def test_quotes_stay_whole_while_redis_is_down_and_go_back_to_it(bench, trading, redis_server, caplog):
    bench.configure(redis={"url": redis_server.url})
    poller = Poller(bench.sources)
    poller.tick()
    assert redis_server.size == 201
    redis_server.stop()
    poller.poll(["000001.SZ"])
    assert len(bench.sql(LIVE)) == 202
    assert "in SQLite until Redis is back" in caplog.text
    assert "s3cret" not in caplog.text
    redis_server.start()
    stop = threading.Event()
    stop.wait = lambda seconds: stop.set()
    bench.now = at(WEEK[4], time(12))
    poller.run(stop, print)
    assert redis_server.size == 202


def test_a_poller_that_has_died_is_started_again(bench, trading, monkeypatch):
    runs = []
    monkeypatch.setattr(Poller, "run", lambda *_: runs.append(1))
    thread = PollerThread(print)
    for _ in range(2):
        thread.keep_running(bench.sources)
        thread._thread.join()
    assert len(runs) == 2


def test_the_poller_follows_an_edit_of_the_config(bench, trading, monkeypatch):
    watched = []
    monkeypatch.setattr(
        Poller, "run", lambda self, stop, _: (watched.append(self.feeds.settings.watchlist), stop.wait())
    )
    thread = PollerThread(print)
    for keys in ({}, {}, {"watchlist": ["600000"]}, {"live": {"enabled": False}}):
        bench.configure(**keys)
        thread.keep_running(bench.sources)
    assert watched == [["688001.SH", "510300.SH"], ["600000.SH"]]
    assert thread._thread is None


def test_watch(bench, trading):
    (row,) = json.loads(bench.cli("watch", "sz002001", "--format", "json").stdout)
    assert (row["name"], row["price"], row["change_pct"], row["stale"]) == ("模拟亊0", 10.05, 0.1, False)
    assert "510300.SH" in bench.cli("watch").stdout
    assert bench.cli("watch", "60000").exit_code == 1


def test_a_frozen_source_yields_to_a_live_one(bench, trading):
    trading["tencent"].fault = lambda _, reply: Reply(reply.body.replace(b"161448", b"093100"))
    Poller(bench.sources).poll(["688001.SH"])
    assert bench.sql("SELECT source, stale FROM realtime") == [("sina", False)]
