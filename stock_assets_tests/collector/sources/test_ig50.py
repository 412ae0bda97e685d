import json
from datetime import date

import pytest

from stock_assets.collector import collect
from stock_assets_tests.support.bench import STOCKS, WEEK, ig50_bar

FIRST_FILE = "time/history/trade/600000/Day"


def test_the_vendors_own_examples(bench, real_data):
    bench.write("ig50/base/gplist", (real_data / "recorded/ig50/gplist.json").read_bytes())
    # The vendor documents no daily bar. Its minute bar has the same fields.
    bar = (real_data / "recorded/ig50/history_minute_202605.json").read_bytes()
    bench.write("ig50/time/history/trade/688300/Day", bar.replace(b"2026-05-12 15:00", b"2026-05-12"))
    bench.collect([date(2026, 5, 12)])
    assert bench.sql("SELECT symbol, name, board FROM stock_list") == [("688300.SH", "联瑞新材", "star")]
    expected = ("688300.SH", date(2026, 5, 12), 11.23, 11.25, 11.23, 11.25, 11.24, 2394600, 26928518.0, "ig50")
    assert bench.sql("FROM kline") == [expected]


def test_a_half_written_file_is_read_again(bench):
    bench.write_market()
    whole = (bench.root / FIRST_FILE).read_bytes()
    (bench.root / FIRST_FILE).write_bytes(whole[:200])
    pause = collect.time.sleep
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            collect.time, "sleep", lambda seconds: (bench.root / FIRST_FILE).write_bytes(whole) if seconds else pause(0)
        )
        bench.collect()
    assert bench.sql("SELECT count(*) FROM kline") == [(100,)]


@pytest.mark.parametrize("content", [b"", b'[{"d":"2026-08-17","o":1', b"<html>", b"{}", b"null", b'[{"x":1}]'])
@pytest.mark.slow
def test_a_file_that_stays_broken_is_reported(bench, monkeypatch, content):
    monkeypatch.setattr(collect, "RETRY_PAUSES", (0.01,))
    bench.write_market()
    (bench.root / FIRST_FILE).write_bytes(content)
    bench.collect()
    assert list(bench.verdict(WEEK[4]).detail.coverage.failures) == ["600000.SH"]
    assert f"600000.SH (ig50: {bench.root / FIRST_FILE}: it" in bench.cli("status").stdout


def test_odd_values_reach_quarantine_without_costing_the_file(bench):
    bench.write_market()
    bars = [ig50_bar(WEEK[0], c="停牌"), ig50_bar(WEEK[1], c="10.25"), ig50_bar(WEEK[2], ud=f"{WEEK[2]} 11:30:00")]
    bench.write(f"ig50/{FIRST_FILE}", "\ufeff" + json.dumps([*bars, ig50_bar("2026-13-01")], indent=2))
    bench.collect()
    assert bench.sql("SELECT trade_date, close FROM kline WHERE symbol = '600000.SH'") == [(WEEK[1], 10.25)]
    found = bench.sql("SELECT trade_date, reasons FROM quarantine ORDER BY 1")
    assert found == [(WEEK[0], "readable,prices_positive"), (WEEK[2], "finished"), (None, "trading_day")]


def test_a_new_listing_that_the_list_lacks_is_collected(bench):
    bench.write_market()
    bench.write_ig50("time/history/trade/301999/Day", [ig50_bar(WEEK[4])])
    bench.collect(WEEK[4:])
    assert bench.sql("SELECT count(*) FROM kline") == [(len(STOCKS) + 1,)]


def test_collecting_again_makes_no_version(bench):
    bench.write_market()
    bench.collect()
    version = bench.version
    bench.collect()
    bench.collect(WEEK[1:3])
    assert bench.version == version


def test_synthetic_and_real_data_never_share_a_home(bench):
    bench.write_market()
    bench.write("ig50/SYNTHETIC.txt", "")
    assert "synthetic" in bench.collect().errors[0]
    assert bench.version == 0
