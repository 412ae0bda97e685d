"""No command writes over what it reads, or leaves a basket that could be sent by mistake."""

import pytest

from stock_assets_tests.support.bench import FOR_STUDIES, WEEK, csv_bar
from stock_assets_tests.support.messages import has_message
from stock_assets_tests.support.trading import listed

A = "600000.SH"
B = "000901.SZ"
HOLDINGS = "symbol,shares\n600000,300\n"


@pytest.fixture
def orders(bench):
    listed(bench, A, B)
    bench.import_bars(*(csv_bar(symbol, day, close) for symbol, close in ((A, 10), (B, 10.2)) for day in WEEK))
    bench.refresh(*FOR_STUDIES)
    holdings = bench.write("holdings.csv", HOLDINGS)

    def run(*options, day=WEEK[-1]):
        usual = "--top", 1, "--cash", 0, "--rebalance", "--holdings", holdings
        return bench.cli("orders", "C", *usual, "--date", day, *options)

    return run


@pytest.mark.parametrize("option", ["--basket", "--output"])
def test_the_holdings_are_not_overwritten(bench, orders, option):
    assert orders(option, bench.folder / "home/../holdings.csv").exit_code == 1
    assert (bench.folder / "holdings.csv").read_text() == HOLDINGS


def test_nor_are_formulas_imports_settings_or_the_homes_data(bench, orders):
    formula = bench.write("mine.txt", "C > 0")
    bars = bench.folder / "daily.csv"
    segment = next(bench.home.path.glob("data/kline/*.parquet"))
    for path, command in {
        formula: ("screen", f"@tdx {formula}", "--watchlist"),
        bars: ("import", "--dry-run", bench.folder, "--output"),
        bench.home.config: ("report", A, "--output"),
        segment: ("sql", "SELECT 1", "--output"),
    }.items():
        before = path.read_bytes()
        assert bench.cli(*command, path).exit_code == 1
        assert path.read_bytes() == before


def test_a_basket_is_a_csv_file_of_its_own(bench, orders):
    assert has_message(orders("--basket", bench.folder / "basket.xlsx").stderr, "must end in .csv")
    assert has_message(orders("--basket", bench.folder / "daily.csv").stderr, "no earlier basket")
    both = bench.folder / "both.csv"
    assert "two outputs" in orders("--basket", both, "--output", both).stderr


def test_qmts_layout_has_numbers_for_the_sides(bench, orders):
    basket = bench.folder / "basket.csv"
    orders("--basket", basket, "--basket-layout", "qmt")
    assert basket.read_text("gbk").split() == ["代码,市场,数量,相对权重,方向", "600000,SH,300,1,1", "000901,SZ,200,1,0"]


def test_when_orders_are_refused_the_earlier_basket_is_put_aside_with_its_date(bench, orders):
    basket = bench.folder / "basket.csv"
    orders("--basket", basket)
    earlier = basket.read_bytes()
    assert orders("--basket", basket, day="2026-08-24").exit_code == 1
    assert not basket.exists()
    assert [path.read_bytes() for path in bench.folder.glob("basket.stale-20??-??-??.csv")] == [earlier]
