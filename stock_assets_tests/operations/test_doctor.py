import json

import pytest
import time_machine

from stock_assets_tests.support.market import synthetic_market
from stock_assets_tests.support.standin import DROPPED, Reply
from stock_assets_tests.support.vendors import with_reports


@pytest.fixture
def servers(bench, serve):
    market = with_reports(synthetic_market(10))
    with time_machine.travel(bench.now):
        yield serve(market, failures_to_block=100)


def diagnose(bench):
    result = bench.cli("doctor", "--format", "json")
    return result.exit_code, {row["part"]: row for row in json.loads(result.stdout)}


def test_sound_sources_are_probed_with_few_requests_and_nothing_is_stored(bench, servers):
    code, found = diagnose(bench)
    assert {part: row for part, row in found.items() if row["state"] not in ("ok", "unused")} == {}
    assert code == 0
    assert found["onebyone"]["state"] == "unused"
    assert found["eastmoney onebyone"]["state"] == "ok"
    assert len(servers["eastmoney"].asked("/api/qt/")) <= 16
    assert len(servers["eastmoney"].requests) <= 30
    assert bench.version == 0


def test_probing_while_offline_blocks_no_host(bench, serve):
    with time_machine.travel(bench.now):
        server = serve(with_reports(synthetic_market(10)), "eastmoney")["eastmoney"]
        server.fault = lambda *_: DROPPED
        assert diagnose(bench)[0] == 1
        server.fault = None
        assert diagnose(bench)[0] == 0


def test_it_tells_a_changed_shape_from_a_changed_unit_and_from_an_outage(bench, servers):
    servers["sina"].fault = lambda *_: DROPPED
    servers["tencent"].fault = lambda _, reply: Reply(reply.body.replace(b"~1234~", b"~123400~"))
    servers["eastmoney"].fault = lambda _, reply: Reply(
        reply.body.replace(b"BILLBOARD_BUY_AMT", b"BUY").replace(b"klines", b"rows")
    )
    code, found = diagnose(bench)
    assert code == 1
    assert found["sina.quotes kline"]["state"] == "failed"
    assert "network" in found["sina.quotes kline"]["advice"]
    assert "units" in found["tencent.quotes kline"]["finding"]
    assert found["tencent.history kline"]["state"] == "ok"
    assert "no longer have BILLBOARD_BUY_AMT" in found["eastmoney longhubang"]["finding"]
    assert found["eastmoney.history kline"]["state"] == "changed"
    assert "klines" in found["eastmoney.history kline"]["finding"]


def test_a_lost_file_is_named(bench):
    bench.write_market()
    bench.collect()
    next(bench.home.path.glob("data/kline/*")).unlink()
    assert "1 files are gone" in diagnose(bench)[1]["duckdb"]["finding"]
