"""Whatever a parser is given, it reads it or refuses it with a reason. Any other exception fails these tests."""

import json
import struct
import zlib
from datetime import date

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from stock_assets.collector.files.holdings import read_holdings
from stock_assets.collector.files.signals import signal_in_file
from stock_assets.collector.files.weights import read_weights
from stock_assets.collector.source import FetchError
from stock_assets.collector.sources.baostock import connection
from stock_assets.collector.sources.baostock.source import BaoStock
from stock_assets.pipeline.import_preview import preview
from stock_assets.pipeline.imports import import_options
from stock_assets.text.errors import StockAssetsError
from stock_assets_tests.support import downloads
from stock_assets_tests.support.bench import HEADER, WEEK, csv_bar
from stock_assets_tests.support.formulas import evaluate
from stock_assets_tests.support.fuzzing import damaged

BARS = "\n".join([HEADER, csv_bar("600000.SH", WEEK[0]), csv_bar("000001.SZ", WEEK[1])])
TDX_EXPORT = (
    "600000 模拟甲 日线 不复权\n      日期\t    开盘\t    最高\t    最低\t    收盘\t    成交量\t    成交额\n"
    "2026/08/17,10.00,10.50,9.50,10.00,100000,1000000.00\n数据来源:通达信\n"
)
DIVIDENDS = "ts_code,ann_date,div_proc,stk_div,cash_div_tax,ex_date\n600000.SH,20260810,实施,0.1,0.5,20260818\n"
HOLDINGS = "余额:1,000.50\n证券代码\t证券名称\t证券数量\t成本价\t买入日期\n600000\t模拟甲\t1,200\t10.5\t2026-08-17\n"
LONG_VALUES = "trade_date,symbol,weight\n2026-08-17,600000,30%\n2026-08-18,000001.SZ,0.4\n"
WIDE_VALUES = "date,600000.SH,000001.SZ\n2026-08-17,0.3,0.25\n2026-08-18,0,0.4\n"
PROFILE = b"\x00000001\x00" + "模拟甲".encode("gbk").ljust(9, b"\0") + (20120802).to_bytes(47, "little")
IMPORTED = {
    "daily.csv": BARS.encode(),
    "dividend.csv": DIVIDENDS.encode(),
    "SH#600000.txt": TDX_EXPORT.encode("gbk"),
    "sh600000.day": struct.pack("<5IfII", 20260817, 1000, 1050, 950, 1000, 1e6, 100_000, 0) * 2,
    "sh600000.lc5": struct.pack("<2H5fII", 22 * 2048 + 817, 575, 10, 10.5, 9.5, 10, 1e6, 100_000, 0) * 2,
    "gbbq": downloads.gbbq([("600000.SH", WEEK[1], 1, 5, 0, 1, 0), ("600000.SH", WEEK[1], 5, 1, 2, 3, 4)]),
    "gpcw20260331.dat": downloads.gpcw(date(2026, 3, 31), {"600000": {1: 1, 314: 260428}}, fields=320),
    "profile.dat": PROFILE * 2,
    "sh260817.cod": struct.pack("<6s26xH116x", b"600000", 0),
    "sh260817.md1": struct.pack("<12x4d12xq8xd432x", 10, 10.5, 9.5, 10, 100_000, 1e6),
}
FORMULAS = [
    "RANK(-DELTA(C, 2)) / STD(V, 3) + IF(C > REF(C, 1), 1, 0.5)",
    '@tdx N:=2; A:MA(C,N),COLORRED; {note} CROSS(C,A) AND "MACD.DIF">0 AND BARSLAST(C>O)<3;',
    "@qlib Mean($close, 3) / Ref($close, 1) - Corr($high, Log($volume + 1), 3)",
    "@alpha101 (close < open) ? ts_rank(close, 3.7) : -1 * signedpower(returns, 2)",
]
WORDS = [word.encode() for word in ("MA(", "REF(", "EMA(", "SUM(", "C", "0", "1e308", "^", "?", "NOT ", "#WEEK", "'a'")]
BAOSTOCK_ROWS = json.dumps({"record": [["2026-08-17", "sh.600000", "10.0"], ["2026-08-17", "sz.000001", ""]]})
BAOSTOCK_BODY = "\1".join(["0", "success", "query", "anonymous", BAOSTOCK_ROWS, "date,code,close"]).encode()


def read_or_refused(read, refusal=StockAssetsError):
    try:
        assert read() is not None
    except refusal as reason:
        assert str(reason)


@pytest.mark.parametrize("name", IMPORTED)
@given(data=st.data())
def test_a_fuzzed_file_is_read_or_refused(bench, name, data):
    paths = {name: bench.write(name, content) for name, content in IMPORTED.items()}
    paths[name].write_bytes(data.draw(damaged(IMPORTED[name])))
    path = paths["sh260817.md1" if name.endswith(".cod") else name]
    read_or_refused(lambda: preview([path], import_options(bench.opened.clock)))


@given(content=damaged(HOLDINGS.encode()))
def test_fuzzed_holdings_are_read_or_refused(bench, content):
    read_or_refused(lambda: read_holdings(bench.write("holdings.txt", content), lambda symbols: {}))


@given(content=damaged(LONG_VALUES.encode()) | damaged(WIDE_VALUES.encode()))
@example(content=b"\t")
@example(content="date,symbol,weight\n2026-08-17,600000,30%\n合计,30%\n2026-08-18,000001.SZ,0.4\n".encode())
def test_fuzzed_weights_and_signals_are_read_or_refused(bench, content):
    path = bench.write("values.csv", content)
    read_or_refused(lambda: read_weights(path))
    read_or_refused(lambda: signal_in_file(path, "mine", None))


@given(st.one_of(damaged(formula.encode(), WORDS) for formula in FORMULAS))
def test_a_fuzzed_formula_is_computed_or_refused(formula):
    read_or_refused(lambda: evaluate(formula.decode(errors="ignore"), others=2.0, CLOSE=[1, 2, 3, 2, 1]))


@given(body=damaged(BAOSTOCK_BODY), is_compressed=st.booleans())
def test_a_fuzzed_reply_of_baostocks_is_read_or_refused(tmp_path, body, is_compressed):
    if is_compressed:
        reply = b"00.9.40\x0199\x010000000000" + zlib.compress(body)
    else:
        text = b"00.9.40\x0134\x010000000000" + body
        reply = text + b"\x01%d" % zlib.crc32(text)
    source = BaoStock({"retries": 0, "rate": 1000}, tmp_path / str(zlib.crc32(reply)))
    source._connection.ask = lambda *request: connection.fields_of(reply, 2**20)
    read_or_refused(lambda: source._of_day("98", "query", WEEK[0]), FetchError)
