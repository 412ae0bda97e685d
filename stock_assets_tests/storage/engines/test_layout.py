from datetime import date

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from stock_assets.datasets import dataset_named
from stock_assets.storage.writing.draft import Draft
from stock_assets.storage.writing.merge import stage_query


def test_a_month_of_minute_bars_lies_in_two_halves_whether_it_is_new_or_rewritten(tmp_path):
    rows = pa.Table.from_pylist(
        [
            {"symbol": symbol, "level": 5, "trade_date": date(2026, 7, day), "bar_time": None}
            for symbol in "AB"
            for day in (14, 15, 16)
        ]
    )
    with Draft(dataset_named("minute_kline"), tmp_path) as draft, duckdb.connect() as duck:
        draft.add(rows)
        stage_query(duck.register("given", rows), draft, "FROM given")
        stored = [pq.read_table(staged.path).to_pylist() for staged in draft.files]
        assert pq.read_metadata(draft.files[0].path).num_row_groups == 2
    orders = [" ".join(f"{row['symbol']}{row['trade_date'].day}" for row in each) for each in stored]
    assert orders == ["A14 A15 B14 B15 A16 B16"] * 2
