"""What a screen shows and writes, the other markets, and the fields that pasted formulas ask for."""

import numpy as np
import pytest

from stock_assets import StockAssetsError
from stock_assets_tests.support import trading
from stock_assets_tests.support.bench import FOR_STUDIES, WEEK, csv_bar, flat_bar
from stock_assets_tests.support.messages import has_message, message_with

pytestmark = pytest.mark.filterwarnings("ignore::stock_assets.StockAssetsWarning")
CLOSES = {"000001.SZ": 10.1, "300750.SZ": 10.4, "600000.SH": 9.9, "920267.BJ": 10.3}
NAN = np.nan


@pytest.fixture
def bars(bench):
    bench.import_bars(*(csv_bar(symbol, day, close) for symbol, close in CLOSES.items() for day in WEEK))
    bench.import_text("classes.csv", "股票代码,计入日期,行业代码", "000001.SZ,2020-01-01,480301")
    bench.refresh(*FOR_STUDIES)
    return bench


def values(bench, formula, symbol="600000.SH", **options):
    return pytest.approx(bench.connect().compute({"x": formula}, symbol, **options).x.tolist(), nan_ok=True)


def test_a_screen_is_sorted_and_cut_and_writes_a_watchlist(bars, tmp_path):
    result = bars.connect().screen("C > 10", sort="-C", limit=2)
    hits = result["hits"].fillna("")
    assert hits[["symbol", "return_pct", "amount", "industry", "sort"]].values.tolist() == [
        ["000001.SZ", 1, 1_010_000, "银行", -10.1],
        ["920267.BJ", 3, 1_030_000, "", -10.3],
    ]
    assert result.summary["hits"] == 3
    assert result.watchlist(tmp_path / "a.txt").read_bytes() == b"000001\r\n920267\r\n"
    formula = bars.write("选股.txt", "{涨}\r\nXG:DYNAINFO(14)<0.035\r\n AND VOL=1000;".encode("gbk"))
    said = bars.cli("screen", f"@tdx {formula}", "--sort", "C", "--watchlist", tmp_path / "a.EBK")
    assert (tmp_path / "a.EBK").read_bytes() == b"\r\n2920267\r\n0000001\r\n1600000\r\n", said.output
    assert has_message(bars.cli("screen", "C > 0", "--watchlist", "a.csv").stderr, "must end in .ebk")


def test_compute_is_a_command_that_takes_files_of_formulas(bars):
    file = bars.write("mine.tsv", "\ufeffnumber\tformula\r\n1\tmin(close, 2.5)\r\n\r\nlog\tlog(open / close)\r\n")
    printed = bars.cli(
        "compute", "-AMOUNT", f"@alpha101 {file}", "--symbols", "600000", "--from", WEEK[4], "--format", "csv"
    )
    header, row = (line.split(",") for line in printed.stdout.split())
    assert header == ["symbol", "trade_date", "'-AMOUNT", "mine_1", "log"]
    assert row[:2] == ["600000.SH", "2026-08-21"]
    assert list(map(float, row[2:])) == pytest.approx([-990_000, 9.9, 0])
    assert "Line 2" in bars.cli("compute", bars.write("bad.tsv", "a\tC\na\tO")).stderr


def test_funds_bonds_and_indices_have_screens_and_values_of_their_own(bench):
    prices = [(4, 4), (4.2, 4), (2.1, 2.1), (2.2, 2.1), (2.3, 2.2)]
    bench.import_bars(*(flat_bar("510300.SH", day, *each) for day, each in zip(WEEK, prices, strict=True)))
    bench.import_bars(*(flat_bar("000300.SH", day, 100 + n) for n, day in enumerate(WEEK) if n != 2))
    unknown = dict.fromkeys(WEEK, "")
    bench.import_bars(*trading.bars("113050.SH", 100, 101, None, 103, 104, days=WEEK, references=unknown))
    assert values(bench, "MA(C, 2)", "510300", market="fund") == [NAN, 4.1, 2.1, 2.15, 2.25]
    assert values(bench, "RETURNS", "113050", market="bond") == [NAN, 0.01, NAN, 1 / 103]
    assert values(bench, "RANK(C) + INDEX_CLOSE", "000300.SH", market="index") == [101, 102, 104, 105]
    hits = bench.connect().screen("C > REF(C, 1)", market="index")["hits"]
    assert hits[["symbol", "name"]].values.tolist() == [["000300.SH", "沪深300"]]
    with pytest.raises(StockAssetsError, match="known for stocks and not for funds"):
        bench.connect().screen("NOT IS_ST", market="fund")
    with pytest.raises(StockAssetsError, match=message_with("give `market`")):
        bench.connect().compute("C", "510300")


def test_a_name_is_the_one_of_that_day(bars):
    bars.import_text(
        "namechange.csv", "ts_code,name,start_date", "600000.SH,浦发银行,20260818", "600000.SH,*ST 浦发,20260820"
    )
    bars.refresh(*FOR_STUDIES)
    assert values(bars, "NAMEINCLUDE('银行')") == [NAN, 1, 1, 0, 0]
    assert values(bars, "NAMELIKE('*st浦')") == [NAN, 0, 0, 1, 1]
    assert values(bars, "NAMELIKE('S') OR NAMELIKE('*ST')", start=WEEK[1]) == [0, 0, 1, 1]


def test_dates_codes_and_the_index_of_a_stocks_own_market(bars):
    bars.import_bars(
        *(flat_bar(s, day, level) for s, level in (("000001.SH", 3000), ("399006.SZ", 2000)) for day in WEEK)
    )
    assert values(bars, "@tdx DATE + WEEKDAY / 10") == [1260817.1, 1260818.2, 1260819.3, 1260820.4, 1260821.5]
    found = bars.connect().compute({"x": "@tdx INDEXC", "y": "@tdx 10 * SETCODE + CODELIKE('30')"}, start=WEEK[4])
    assert (found.x.fillna(0).tolist(), found.y.tolist()) == ([0, 2000, 3000, 0], [0, 1, 10, 20])


def test_the_dragon_tiger_list_is_never_summed_and_a_day_without_one_is_unknown(bars):
    bars.import_text(
        "top_list.csv",
        "trade_date,ts_code,reason,l_buy,l_sell,net_amount",
        "20260818,600000.SH,连续三个交易日内涨幅偏离值累计达到20%,900,100,800",
        "20260818,600000.SH,日涨幅偏离值达到7%,500,200,300",
        "20260818,600000.SH,日换手率达到20%,500,200,300",
        "20260819,600000.SH,连续三个交易日内涨幅偏离值累计达到20%,900,100,800",
        "20260820,000001.SZ,日换手率达到20%,500,200,300",
    )
    assert values(bars, "ON_LONGHUBANG") == [NAN, 1, 1, 0, NAN]
    assert values(bars, "LONGHUBANG_NET") == [NAN, 300, NAN, 0, NAN]


def test_level_2_fields_are_the_days_own(bars):
    bars.import_text("l2.csv", "代码,日期,zljlr,ddx", "600000,2026-08-18,5000,0.25")
    assert values(bars, "L2_MAIN_NET + L2_DDX") == [NAN, 5000.25, NAN, NAN, NAN]


def test_a_weekly_average_that_has_not_settled_gets_a_caution(bars):
    said = [" ".join(bars.connect().screen(f"{mean} > 0").cautions) for mean in ("WEEKLY(ema12)", "ema12")]
    assert ["to settle" in each for each in said] == [True, False]
