import json
import shutil
import socket
import subprocess
import threading
import time as timer
from datetime import datetime, time

import pytest
import redis
import time_machine
from tenacity import Retrying, stop_after_delay, wait_fixed

from stock_assets.market.clock import at
from stock_assets.orchestrator.live import Poller
from stock_assets_tests.support.bench import WEEK
from stock_assets_tests.support.market import synthetic_market
from stock_assets_tests.support.standin import DROPPED, Reply

LIVE = "SELECT symbol, price, quote_time, is_live, stale FROM realtime ORDER BY symbol"


def free_port():
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        return free.getsockname()[1]


@pytest.fixture
def redis_url(tmp_path):
    program, port = shutil.which("redis-server") or pytest.skip("redis-server is not on PATH"), free_port()
    command = [program, "--bind", "127.0.0.1", "--port", str(port), "--save", "", "--requirepass", "s3cret"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL) as server:
        url = f"redis://:s3cret@127.0.0.1:{port}/0"
        try:
            Retrying(stop=stop_after_delay(20), wait=wait_fixed(0.05))(redis.from_url(url).ping)
            yield url
        finally:
            server.terminate()


@pytest.fixture
def trading(bench, serve):
    """A Friday morning, with the vendors' quotes two seconds old."""
    bench.market = synthetic_market(200)
    servers = serve(bench.market)
    bench.configure(watchlist=["688001", "510300"])
    bench.run(datasets=["stock_list"])
    bench.now = at(WEEK[4], time(10, 0, 2))
    for server in servers.values():
        server.fault = lambda _, reply: Reply(
            reply.body.replace(b"161448", b"100000").replace(b"15:35:15", b"10:00:00")
        )
    with time_machine.travel(bench.now) as bench.clock:
        yield servers


@pytest.mark.parametrize("engine", ["sqlite", "redis"])
def test_live_quotes_go_stale_expire_and_yield_to_the_close(bench, trading, engine, request):
    if engine == "redis":
        bench.configure(redis={"url": request.getfixturevalue("redis_url")})
    Poller(bench.platform).tick()
    asked = [request.path.count(",") + 1 for request in trading["tencent"].requests]
    assert asked == [2, 80, 80, 39] and "sh688001" in trading["tencent"].requests[0].path
    assert bench.sql(LIVE)[0] == ("002001.SZ", 10.05, datetime(2026, 8, 21, 10), True, False)
    assert len(bench.sql(LIVE)) == 201 and bench.sql(LIVE, as_of=bench.version) == []
    bench.clock.shift(600)
    assert bench.sql("SELECT DISTINCT stale FROM realtime") == [(True,)]

    trading["tencent"].fault, bench.now = None, at(WEEK[4], time(17))
    bench.run(WEEK[4:], ["realtime"])
    assert bench.sql("SELECT symbol FROM realtime WHERE is_live") == [("510300.SH",)]
    bench.configure(live={"expire_seconds": 1})
    Poller(bench.platform).poll(["510300.SH"])
    timer.sleep(1.1)
    assert bench.sql("SELECT count(*), count(*) FILTER (is_live) FROM realtime") == [(200, 0)]


def test_the_poller_fails_over_and_rests_outside_trading_hours(bench, trading):
    trading["tencent"].fault, said = lambda *_: DROPPED, []

    def one_round():
        stop = threading.Event()
        stop.wait = lambda seconds: stop.set()
        Poller(bench.platform).run(stop, said.append)

    bench.now = at(WEEK[4], time(12))
    one_round()
    assert bench.sql(LIVE) == []
    bench.now = at(WEEK[4], time(10))
    one_round()
    assert bench.sql("SELECT source, count(*) FROM realtime GROUP BY 1") == [("sina", 201)] and not said
    bench.configure(redis={"url": f"redis://:s3cret@127.0.0.1:{free_port()}/0"})
    one_round()
    assert "Start it" in said[0] and "s3cret" not in said[0]


def test_watch(bench, trading):
    (row,) = json.loads(bench.cli("watch", "sz002001", "--format", "json").stdout)
    assert (row["name"], row["price"], row["change_pct"], row["stale"]) == ("模拟亊0", 10.05, 0.1, False)
    assert "510300.SH" in bench.cli("watch").stdout and bench.cli("watch", "60000").exit_code == 1


def test_a_frozen_source_yields_to_a_live_one(bench, trading):
    trading["tencent"].fault = lambda _, reply: Reply(reply.body.replace(b"161448", b"093100"))
    Poller(bench.platform).poll(["688001.SH"])
    assert bench.sql("SELECT source, stale FROM realtime") == [("sina", False)]
