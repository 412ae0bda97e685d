import gzip
import logging
import time
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stock_assets.collector.source import Blocked, FetchError, FetchRequest
from stock_assets.collector.sources.tencent import Tencent
from stock_assets.collector.web.paging import every_row
from stock_assets_tests.support.bench import WEEK
from stock_assets_tests.support.messages import message_with
from stock_assets_tests.support.standin import DROPPED, Reply
from stock_assets_tests.support.vendors import QUICK, ig50_over_http


@pytest.fixture
def server(stand_in):
    return stand_in(lambda request: b"fine")


@pytest.fixture
def client(server, tmp_path):
    """Each is as separate from the others as another run's would be."""

    def new(**settings):
        source = Tencent({"base_url": server.url, **QUICK, **settings}, tmp_path)
        return lambda *_: source.get("quotes", "/", None, bytes)

    return new


def test_clients_share_one_rate_and_one_bound_on_connections(server, client):
    server.latency = 0.1
    clients = [client(rate=50, concurrency=3) for _ in range(8)]
    started = time.perf_counter()
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda get: get(), clients * 2)) == [b"fine"] * 16
    assert server.most_at_once <= 3
    server.latency = 0
    started = time.perf_counter()
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda get: get(), clients * 3))
    assert time.perf_counter() - started >= 23 / 50


def test_retry_after_pauses_the_host(server, client):
    server.fault = lambda *_: len(server.requests) == 1 and Reply(status=429, headers={"Retry-After": "1"})
    assert client()() == b"fine"
    assert server.requests[1].at - server.requests[0].at >= 1


@pytest.mark.parametrize("when", ["3600", formatdate(time.time() + 7200, usegmt=True)], ids=["seconds", "date"])
def test_a_long_retry_after_opens_the_breaker_for_every_client(server, client, when):
    server.fault = lambda *_: Reply(status=503, headers={"Retry-After": when})
    for get in (client(), client()):
        with pytest.raises(Blocked):
            get()
    assert len(server.requests) == 1


def test_the_breaker_closes_after_its_cooldown_and_one_failure_opens_it_again(server, client):
    get = client(failures_to_block=3, cooldown_seconds=1, retries=5)
    server.fault = lambda *_: DROPPED
    for requests in (3, 4):
        with pytest.raises(Blocked):
            get()
        assert len(server.requests) == requests
        time.sleep(1)
    server.fault = None
    assert get() == b"fine"


def test_retries_back_off(server, client):
    server.fault = lambda *_: Reply(status=502)
    with pytest.raises(FetchError, match="HTTP 502"):
        client(backoff_seconds=0.05)()
    waits = [later.at - earlier.at for earlier, later in pairwise(server.requests)]
    assert all(wait >= least for wait, least in zip(waits, (0.05, 0.1, 0.2), strict=True))


def test_a_slow_a_huge_and_a_redirected_reply_are_refused(server, client):
    server.fault = lambda *_: Reply(gzip.compress(b"0" * 2**21), headers={"Content-Encoding": "gzip"})
    with pytest.raises(FetchError, match=message_with("the reply is larger than the limit")):
        client(max_reply_mb=1, retries=0)()
    server.fault = lambda *_: Reply(status=302, headers={"Location": server.url + "/elsewhere"})
    with pytest.raises(FetchError, match="HTTP 302"):
        client(retries=0)()
    server.latency = 1
    with pytest.raises(FetchError, match=r"within 0\.1 seconds"):
        client(timeout_seconds=0.1, retries=0)()


def test_ig50_over_http_keeps_its_licence_out_of_logs_messages_and_the_store(bench, stand_in, caplog):
    caplog.set_level(logging.DEBUG)
    bench.write_market()
    server = stand_in(ig50_over_http(bench.root, "s3cret-licence"))
    bench.configure(sources={"ig50": {"base_url": f"{server.url}/", "licence": "s3cret-licence", **QUICK}})
    assert not bench.collect().unpublished
    assert bench.sql("SELECT count(*) FROM kline") == [(100,)]
    server.fault = lambda *_: DROPPED
    said = bench.cli("run", "--to", WEEK[4], "--dataset", "kline").output + bench.cli("doctor").output
    assert "the connection closed" in said
    assert "s3cret" not in said + caplog.text
    leaks = [p.name for p in bench.home.path.rglob("*") if p.is_file() and b"s3cret" in p.read_bytes()]
    assert leaks == ["config.json"]


@given(st.integers(0, 60), st.integers(1, 25), st.lists(st.tuples(st.integers(1, 12), st.integers(0, 59)), max_size=3))
def test_paging_returns_a_list_that_once_was_or_raises(length, cap, departures):
    rows = [{"n": n} for n in range(length)]
    calls = []

    def page(number):
        calls.append(number)
        rows[:] = [row for row in rows if (len(calls), row["n"]) not in departures]
        return rows[(number - 1) * cap :][:cap], len(rows)

    try:
        assert every_row(FetchRequest((), WEEK[0], WEEK[0], None), page, "n") == rows
    except FetchError:
        assert len(rows) < length
