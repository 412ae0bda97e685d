from collections import Counter
from dataclasses import replace

import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from stock_assets.cleaner.context import Context
from stock_assets.cleaner.engine import Cleaner
from stock_assets.cleaner.rules import rules_for
from stock_assets.cleaner.values import read_as
from stock_assets.datasets import dataset_named
from stock_assets.datasets.batches.layouts import Field, Piece
from stock_assets_tests.support.bench import STOCKS, WEEK

NAMES = ("open", "high", "low", "close", "volume")
PRICE = st.sampled_from([None, -1.0, 9.0, 10.0, 10.0, 10.0, 11.0])
ROW = st.tuples(
    st.sampled_from(STOCKS[:3]), st.sampled_from(WEEK[:2]), PRICE, PRICE, PRICE, PRICE, st.sampled_from([0, 100])
)


def kept_by_hand(rows):
    bars = [row for row in rows if row[6]]
    kept = {}
    for row in sorted(bars, key=lambda row: row.count(None)):
        kept.setdefault(row[:2], row)
    for row in bars:
        first = kept.get(row[:2])
        if first and any(None not in pair and pair[0] != pair[1] for pair in zip(row, first, strict=True)):
            del kept[row[:2]]
    sound = (row for row in kept.values() if None not in row and min(row[2:6]) > 0)
    return sorted(row for row in sound if row[4] <= min(row[2], row[5]) and row[3] >= max(row[2], row[5]))


@given(st.lists(ROW, min_size=1, max_size=8))
def test_the_engine_agrees_with_a_row_by_row_reading_and_loses_nothing(rows):
    kline = dataset_named("kline")
    symbols, days, *values = zip(*rows, strict=True)
    raw = pa.table(
        {"_symbol": symbols, "_day": days, **{n: pa.array(v, pa.float64()) for n, v in zip(NAMES, values, strict=True)}}
    )
    cleaner = Cleaner(kline, rules_for(kline, []), lambda _: {name: Field(name) for name in NAMES}, Context())
    kept, rejected = cleaner.clean([Piece("test", raw)])
    assert [tuple(row.values()) for row in kept.select(["symbol", "trade_date", *NAMES]).to_pylist()] == kept_by_hand(
        rows
    )
    repeats = sum(tally.fired.get("not_repeated", 0) for tally in cleaner.tallies.values())
    every = replace(cleaner, quarantines_repeats=True, tallies={}).clean([Piece("test", raw)])[1]
    assert len(kept) + len(every or []) == len(rows)
    assert 0 <= len(every or []) - len(rejected or []) <= repeats
    assert {day: tally.rows for day, tally in cleaner.tallies.items()} == Counter(days)


@given(st.integers(0, 10**13))
def test_scaled_numbers_equal_their_decimal_text_however_they_are_spelt(fen):
    thousands = f"{fen // 100_000}.{fen % 100_000:05}"
    spellings = [thousands, f" {thousands} ", f"+{thousands}", f"{fen // 100_000:,}.{fen % 100_000:05}", "--", "1,2"]
    values, unreadable = read_as(pa.array(spellings), "DOUBLE", scale=1000, decimals=2)
    assert values.to_pylist() == [float(f"{fen // 100}.{fen % 100:02}")] * 4 + [None, None]
    assert unreadable.to_pylist() == [False] * 5 + [True]
