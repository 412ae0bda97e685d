import struct
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stock_assets_tests.support.bench import WEEK, Bench, csv_bar


def record(price, volume, amount, spare=0, day=20260312):
    return struct.pack("<IIIIIfII", day, price, price, price, price, amount, volume, spare)


def test_f19_f20_only_the_marker_means_that_volume_overflowed(bench):
    bench.write("vipdoc/sh/lday/sh601868.day", record(300, 47_846_559, 1.435e10, 0xC364002F))
    bench.write("vipdoc/sh/lday/sh600000.day", record(300, 1_000_000, 3e6, 0))
    bench.write("vipdoc/sh/lday/sh600004.day", record(300, 1_000_000, 3e6, 0xC365002F))
    bench.import_(bench.folder / "vipdoc")
    assert bench.sql("SELECT volume FROM kline ORDER BY symbol") == [(1_000_000,), (1_000_000,), (4_784_655_947,)]


def test_f22_each_instrument_has_its_own_table_and_scale(bench):
    for name in ("sh510300", "sz000001", "sh000001", "sz200011", "sh019547"):
        bench.write(f"lday/{name}.day", record(4871, 1000, 4871 if name == "sh510300" else 48710))
    outcome = bench.import_(bench.folder / "lday")
    found = [
        bench.sql(f"SELECT symbol, close, volume FROM {table}") for table in ("fund_kline", "kline", "index_kline")
    ]
    assert found == [[("510300.SH", 4.871, 1000)], [("000001.SZ", 48.71, 1000)], [("000001.SH", 48.71, 100_000)]]
    assert outcome.file_report.not_covered == {"B share": 1, "bond": 1}


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("sh600000.day", record(1, 1, 1)[:-1], "cut short"),
        ("sh600000.day", b"x" * 64, "not a TDX file"),
        ("000001.day", record(1, 1, 1), "an index or a stock"),
        ("bars.day", record(1, 1, 1), "Name it like"),
    ],
)
def test_refusals_name_their_cause(bench, name, content, reason):
    path = bench.write(name, content)
    assert reason in bench.import_(path).file_report.refused[path]


def test_two_vendors_copies_of_a_bar_in_one_import_keep_the_fuller(bench):
    bench.write("both/sh600000.day", struct.pack("<IIIIIfII", 20260821, 1000, 1050, 950, 1000, 1000000.06, 100_001, 0))
    bench.write("both/daily.csv", "ts_code,trade_date,open,high,low,close,pre_close,vol,amount\n" + csv_bar())
    bench.import_(bench.folder / "both")
    assert bench.sql("SELECT trade_date, pre_close, source FROM kline") == [(WEEK[4], 10.0, "tushare")]


@settings(max_examples=10)
@given(
    st.lists(
        st.tuples(st.sampled_from([0, 20260230, 20260816, 20260821, 20251231]), st.binary(min_size=28, max_size=28)),
        max_size=6,
    )
)
def test_any_records_are_stored_or_quarantined(records):
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder))
        sound = b"".join(record(100, 100, 100, day=20260701 + n) for n in (0, 1, 2, 5, 6, 7))
        bench.import_(
            bench.write("sh600000.day", sound + b"".join(struct.pack("<I", day) + rest for day, rest in records))
        )
        assert bench.sql("SELECT (SELECT count(*) FROM kline) + count(*) FROM quarantine") == [(6 + len(records),)]


@pytest.mark.parametrize("decimals", [2, 3, 4])
@pytest.mark.parametrize("lot", [1, 10])
def test_a_bonds_price_and_volume_are_the_same_in_each_of_tdxs_scales(bench, decimals, lot):
    record = struct.pack("<5IfII", 20260821, *[round(124.65 * 10**decimals)] * 4, 124_650, 1000 // lot, 0)
    bench.import_(bench.write("sh110053.day", record))
    assert bench.sql("SELECT close, volume FROM bond_kline") == [(124.65, 1000)]
