"""An import gives the same store however little memory it has."""

import tempfile
from datetime import date
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stock_assets.collector.files import row_buffer
from stock_assets_tests.support.bench import STOCKS, Bench

DAYS = [date(2025, 12, 31), date(2026, 1, 5), date(2026, 1, 6)]
BAR = st.tuples(
    st.sampled_from([*STOCKS[:4], "what"]),
    st.sampled_from(DAYS),
    st.sampled_from([35, 40]),
    st.sampled_from([10, 11, -1]),
)
TABLES = (
    "minute_kline",
    "(SELECT dataset, symbol, reasons FROM quarantine)",
    "(SELECT dataset, day, state, detail -> 'tally' FROM verdicts)",
)


def imported(folder, files):
    bench = Bench(Path(tempfile.mkdtemp(dir=folder)))
    for number, bars in enumerate(files):
        rows = (f"{s},{day} 09:{minute}:00,{p},{p},{p},{p},100,{100 * p}" for s, day, minute, p in bars)
        sound = (f"{STOCKS[9 + number]},{DAYS[1]} 10:{minute}:00,9,9,9,9,100,900" for minute in (10, 15, 20))
        bench.write(f"files/{number}.csv", "\n".join(("code,time,open,high,low,close,volume,amount", *rows, *sound)))
    assert bench.import_(bench.folder / "files").file_report.files_read
    assert not list(bench.home.path.glob(".spill-*"))
    tables = [bench.sql(f"FROM {table} ORDER BY ALL") for table in TABLES]
    return tables, bench.store.catalog.rows_by_day("raw/minute_kline")


@settings(max_examples=8)
@given(files=st.lists(st.lists(BAR, min_size=2, max_size=8), min_size=2, max_size=4), held=st.sampled_from([0, 1]))
@pytest.mark.slow
def test_spilling_and_chunks_change_nothing(tmp_path, monkeypatch, files, held):
    roomy = imported(tmp_path, files)
    with monkeypatch.context() as patch:
        patch.setattr(row_buffer, "_HELD", held)
        patch.setattr(row_buffer, "_CHUNK", 1e-7)
        assert imported(tmp_path, files) == roomy
        assert roomy[0][0]
