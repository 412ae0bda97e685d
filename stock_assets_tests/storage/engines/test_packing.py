from datetime import date

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
from hypothesis import given
from hypothesis import strategies as st

from stock_assets.datasets.technical import DATASET
from stock_assets.storage import sqltext
from stock_assets.storage.writing.draft import Draft
from stock_assets.storage.writing.merge import stage_query

MILLIONTHS = st.integers(-9 * 10**15 + 10**6, 9 * 10**15 - 10**6).map(lambda number: number / 1e6)
# A released home has six decimals, and rows that are computed now have four.
PRICES = st.integers(-(10**10), 10**10).map(lambda number: number / 1e6)
NEW_PRICES = st.integers(-9 * 10**13 + 10**4, 9 * 10**13 - 10**4).map(lambda number: number / 1e4)


def rows(symbol, values):
    days = [date.fromordinal(date(2026, 1, 1).toordinal() + place) for place in range(len(values))]
    return pa.table({"symbol": [symbol] * len(values), "trade_date": days, "ma5": pa.array(values, pa.float64())})


@given(
    st.lists(PRICES | st.none(), min_size=1) | st.lists(NEW_PRICES, min_size=1),
    st.lists(MILLIONTHS | st.floats(allow_nan=False), min_size=1),
)
def test_packed_and_unpacked_files_read_back_and_compact_to_the_bit(tmp_path_factory, prices, others):
    def read(files):
        query = sqltext.union(DATASET, [sqltext.parquet_rows(each.path for each in files)])
        return query, repr(
            [value for (value,) in duck.sql(f"SELECT ma5 FROM ({query}) ORDER BY symbol, trade_date").fetchall()]
        )

    with Draft(DATASET, tmp_path_factory.mktemp("draft")) as draft, duckdb.connect() as duck:
        draft.add(rows("000001.SZ", prices))
        draft.add(rows("600000.SH", others))
        assert pa.types.is_decimal(pq.read_schema(draft.files[0].path).field("ma5").type)
        assert read(draft.files[:1])[1] == repr(prices)
        query, both = read(draft.files)
        assert both == read(stage_query(duck, draft, query))[1] == repr(prices + others)
