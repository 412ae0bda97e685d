"""Collecting the minute bars that a backtest lacked."""

from contextlib import closing

import pytest

from stock_assets_tests.support.baostock import BaoStock
from stock_assets_tests.support.bench import FOR_STUDIES, WEEK
from stock_assets_tests.support.scripts import run_script
from stock_assets_tests.support.vendors import QUICK
from stock_assets_tests.support.years import synthetic_years

pytestmark = pytest.mark.filterwarnings("ignore::stock_assets.StockAssetsWarning")
BUYING = """
def initialize(context):
    run_weekly(lambda context: order("600000.XSHG", 100), 2, "10:00")
"""


def test_one_command_collects_just_what_was_lacking_and_the_fill_is_then_true(bench):
    with closing(BaoStock(synthetic_years(WEEK))) as server:
        bench.configure(sources={"baostock": server.entry | QUICK})
        bench.collect()
        bench.refresh(*FOR_STUDIES)
        (day,) = bench.sql(f"SELECT open, close FROM kline WHERE symbol = '600000.SH' AND trade_date = '{WEEK[2]}'")
        assert run_script(bench, BUYING)["trades"][["price", "is_moved"]].to_numpy().tolist() == [[day[0], True]]
        assert bench.cli("minutes").exit_code == 0
        assert bench.cli("minutes").exit_code == 0
    (request,) = server.asked("query_history_k_data_plus")
    assert (request[4], *request[6:9]) == ("sh.600000", str(WEEK[2]), str(WEEK[2]), "5")
    assert bench.sql("SELECT symbol, level, count(*) FROM minute_kline GROUP BY ALL") == [("600000.SH", 5, 48)]
    assert run_script(bench, BUYING)["trades"][["price", "is_moved"]].to_numpy().tolist() == [[day[1], False]]


def test_a_funds_minute_bars_are_stored_to_its_own_tick(bench):
    lines = (f"510300.SH,2026-08-21 {time}:00,4.001,4.003,4.001,4.002,1000,4002" for time in ("10:30", "11:30"))
    bench.import_text("60min.csv", "ts_code,trade_time,open,high,low,close,vol,amount", *lines)
    assert bench.sql("SELECT DISTINCT symbol, close FROM minute_kline") == [("510300.SH", 4.002)]
