"""The three example scripts, each against a case worked by hand."""

from datetime import date

import pytest

from stock_assets_tests.support.bench import FOR_STUDIES, STOCKS
from stock_assets_tests.support.scripts import EXAMPLES, run_script
from stock_assets_tests.support.trading import DAYS, bars, listed, rows

pytestmark = pytest.mark.filterwarnings("ignore::stock_assets.StockAssetsWarning")
A, B, C = STOCKS[:3]


def test_the_small_cap_rotation_skips_an_st_stock_and_one_that_it_has_just_sold(bench):
    days = bench.calendar.days(date(2026, 7, 24), date(2026, 8, 17))
    listed(bench, A, B, C)
    bench.import_text("namechange.csv", "ts_code,name,start_date,end_date", f"{C},ST模拟,20260105,20260821")
    # A is smaller than B on every Friday but 07-31.
    prices = [10.9 if date(2026, 7, 31) <= day < date(2026, 8, 7) else 10 for day in days]
    bench.import_bars(
        *bars(A, *prices, days=days), *bars(B, *[10.5] * len(days), days=days), *bars(C, *[5] * len(days), days=days)
    )
    shares = (f"{symbol},{day:%Y%m%d},50000" for symbol in (A, B, C) for day in days)
    bench.import_text("daily_basic.csv", "ts_code,trade_date,total_share", *shares)
    bench.refresh(*FOR_STUDIES)
    result = run_script(bench, EXAMPLES / "small_cap.py", cash=100_000, parameters={"stock_num": 1, "cooling_days": 10})
    # Each side pays a transfer fee of 0.001%, and a sale a duty of 0.05%. On 08-10, A was sold only seven days ago.
    assert rows(result, "trades", "symbol", "shares", "price", "cash") == [
        (27, A, 9900, 10, -99_000.99),
        (3, A, -9900, 10.9, 107_854.96),
        (3, B, 10_300, 10.5, -108_151.08),
        (17, B, -10_300, 10.5, 108_094.84),
        (17, A, 10_800, 10, -108_001.08),
    ]


def test_the_turtle_sizes_by_atr_adds_once_and_sells_on_a_breakdown(bench):
    quiet = (4, 4.05, 3.95, 4)
    rising = [(4, 4.1, 4, 4.1), (4.1, 4.2, 4.1, 4.2), (4.2, 4.3, 4.2, 4.3)]
    bench.import_bars(*bars("510300.SH", quiet, quiet, *rising, (4.3, 4.3, 4.05, 4.05), 4))
    bench.refresh(*FOR_STUDIES)
    parameters = {"entry_days": 2, "exit_days": 2, "risk": 0.01005, "most_units": 2}
    result = run_script(bench, EXAMPLES / "turtle.py", start=DAYS[3], cash=100_000, parameters=parameters)
    # The ATR is 0.1. So a unit is 10,050 shares of an account of 100,000, and 10,150 of one of 101,000.
    assert rows(result, "trades", "shares", "price", "cash") == [
        (13, 10_000, 4.1, -41_000),
        (14, 10_100, 4.2, -42_420),
        (18, -20_100, 4, 80_400),
    ]


def test_the_grid_rests_its_orders_and_moves_with_each_fill(bench):
    falling = [(5, 5.02, 4.85, 4.9), (4.9, 4.95, 4.78, 4.8)]
    rising = [(4.8, 4.92, 4.79, 4.9), (4.9, 4.95, 4.85, 4.9), (5.05, 5.1, 5, 5.05)]
    bench.import_bars(*bars("510500.SH", 5, *falling, *rising))
    bench.refresh(*FOR_STUDIES)
    result = run_script(bench, EXAMPLES / "grid.py", cash=100_000, parameters={"step": 0.02})
    # The last sale rests at 4.996, and the fund opens above that.
    assert rows(result, "trades", "shares", "price", "cash") == [
        (11, 5000, 4.9, -24_500),
        (12, 5000, 4.802, -24_010),
        (13, -5000, 4.898, 24_490),
        (17, -5000, 5.05, 25_250),
    ]
    assert result["recorded"].level.round(3).tolist() == [4.9, 4.802, 4.898, 4.898, 4.996]
