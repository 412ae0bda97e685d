"""Whole real data sets, through the commands. The figures come from the files, by other means."""

import json
from datetime import date

import numpy as np
import pandas as pd
import pytest

from stock_assets.datasets import dataset_named
from stock_assets_tests.support.bench import Bench

pytestmark = pytest.mark.slow


def test_tushare_by_day_2026(bench, real_data):
    folder = real_data / "tushare_by_day_2026"
    withheld = sorted(folder.glob("*/stk_limit.csv"))
    given = [path for name in ("daily", "stock_basic", "namechange") for path in folder.glob(f"*/{name}.csv")]
    given.append(real_data / "reference/tushare_2026/st_stock.parquet")
    assert bench.cli("import", *given).exit_code == bench.cli("refresh").exit_code == 0
    totals = """SELECT count(*), count(DISTINCT symbol), count(DISTINCT trade_date), round(sum(close), 2), sum(volume)
        FROM kline"""
    assert bench.sql(totals) == [(769_899, 5_567, 140, 22_870_732.71, 19_393_909_921_613)]
    assert bench.sql("SELECT stocks, advancers, decliners FROM daily_summary WHERE trade_date = '2026-08-21'") == [
        (5543, 2505, 2862)
    ]
    assert "Daily bars are missing for 2026-04-08," in bench.cli("status").stdout
    # An ex-date, in a file that gives only the percentage.
    assert bench.sql("SELECT pre_close FROM kline WHERE symbol = '600519.SH' AND trade_date = '2026-06-26'") == [
        (1184.08,)
    ]
    vendor = pd.read_csv(folder / "20260409/daily.csv").sort_values("ts_code")
    ours = bench.sql(
        "SELECT return_pct, volume_change_pct FROM basic_stats WHERE trade_date = '2026-04-09' ORDER BY symbol"
    )
    assert [row[0] for row in ours] == pytest.approx(vendor.pct_chg.tolist(), abs=1e-4)
    assert {row[1] for row in ours} == {None}
    assert bench.sql("SELECT DISTINCT step FROM reference_prices WHERE trade_date = '2026-04-09'") == [(1,)]
    assert bench.sql("SELECT limit_up, limit_down FROM daily_summary WHERE trade_date = '2026-08-21'") == [(58, 15)]

    computed = bench.connect().sql("SELECT *, strftime(trade_date, '%Y%m%d')::INT AS day FROM price_limits")
    both = computed.merge(
        pd.concat(map(pd.read_csv, withheld)), left_on=["symbol", "day"], right_on=["ts_code", "trade_date"]
    )
    is_equal = (both.up_limit_x == both.up_limit_y) & (both.down_limit_x == both.down_limit_y)
    assert len(both) == 325_798
    assert (is_equal | ((both.status == "no_limit") & (both.up_limit_y > 99_999))).all()

    version = bench.version
    assert bench.cli("import", *given).exit_code == 0
    assert bench.version == version


def test_tdx_vipdoc_2023(bench, real_data):
    folder = real_data / "tdx_vipdoc_2023"
    result = bench.cli("import", folder, "--format", "json")
    counts = {row["dataset"]: row for row in json.loads(result.stdout)}
    assert result.exit_code == 0
    assert bench.sql("SELECT count(*) FROM kline") == [(6_559_609,)]
    assert bench.sql("SELECT reasons, count(*) FROM quarantine WHERE dataset = 'kline' GROUP BY 1") == [("traded", 7)]
    assert "Left out 3,556 rows of a kind that their table does not cover (B share)" in result.stderr
    assert counts["bond_kline"]["kept"] == 401
    records = sum(path.stat().st_size for path in folder.rglob("*.day")) // 32
    assert sum(row["kept"] + row["rejected"] for row in counts.values()) + 3_556 == records
    assert bench.sql("SELECT trade_date FROM kline WHERE symbol = '600519.SH' AND close = 2601") == [
        (date(2021, 2, 10),)
    ]

    other = pd.read_csv(next((real_data / "baostock_csi300_2020_2025").rglob("*600519*"))).query("date <= '2023-02-24'")
    ours = bench.sql(
        "SELECT close, volume FROM kline WHERE symbol = '600519.SH' AND trade_date >= '2020-01-02' ORDER BY trade_date"
    )
    assert [row[0] for row in ours] == other.close.tolist()
    assert [row[1] for row in ours] == pytest.approx(other.volume.tolist(), rel=0.01)


def test_factors_match_tushares(bench, real_data):
    folder = real_data / "adjusted_oracles/tushare_factor_2024"
    bench.import_(folder)
    bench.refresh()
    theirs = pd.concat(map(pd.read_csv, folder.iterdir())).sort_values(["股票代码", "交易日期"])
    expected = theirs["收盘价"] * theirs["复权因子"] / theirs.groupby("股票代码")["复权因子"].transform("first")
    assert bench.connect().bars(adjust="hfq").close.tolist() == pytest.approx(expected.tolist(), rel=0.0005)


@pytest.fixture(scope="module")
def csi300(tmp_path_factory, real_data):
    """BaoStock's rows, and a home with the same stocks' TDX bars and corporate actions."""
    bench = Bench(tmp_path_factory.mktemp("csi300"))
    events = pd.concat(map(pd.read_csv, (real_data / "baostock_csi300_2020_2025").iterdir()))
    names = {code.replace(".", "") for code in events.code}
    bench.import_(
        real_data / "tdx_gbbq/2021/gbbq",
        *(p for p in (real_data / "tdx_vipdoc_2023").rglob("*.day") if p.stem in names),
    )
    with bench.writing() as opened:
        for name in ("reference_prices", "price_limits"):
            opened.analysis.refresh_one(dataset_named(name))
    return events, bench


def test_baostock_csi300(bench, real_data):
    bench.import_(real_data / "baostock_csi300_2020_2025")
    assert bench.sql("SELECT count(*) FROM kline") == [(368_626,)]


def test_tdx_bars_with_gbbq_give_baostocks_reference_prices(csi300):
    events, bench = csi300
    query = """SELECT lower(symbol[8:]) || '.' || symbol[:6] AS code, trade_date::VARCHAR AS date, reference
        FROM reference_prices SEMI JOIN (SELECT symbol, ex_date AS trade_date FROM corporate_actions)
        USING (symbol, trade_date)"""
    shared = events.merge(bench.connect().sql(query))
    assert len(shared) == 540
    assert ((shared.reference - shared.preclose).abs() < 0.0101).sum() >= 531


@pytest.mark.filterwarnings("ignore::stock_assets.StockAssetsWarning")
def test_a_backtests_cash_and_holdings_reconcile_daily(csi300):
    connection = csi300[1].connect()
    result = connection.backtest("reversal_20", top=20, start="2016-01-01", end="2021-06-30")
    trades = result["trades"]
    equity = result["equity"].set_index("trade_date")
    bars = connection.bars().set_index(["trade_date", "symbol"])
    shares = trades.pivot_table("shares", "trade_date", "symbol", "sum").reindex(equity.index).fillna(0).cumsum()
    cash = 1e6 + trades.groupby("trade_date").cash.sum().reindex(equity.index).fillna(0).cumsum()
    held = (shares * bars.close.unstack().ffill().reindex_like(shares)).sum(axis=1)
    assert (cash + held - equity.equity).abs().max() < 0.005
    assert (cash - equity.cash).abs().max() < 0.005
    assert equity.cash.min() >= 0
    assert shares.min().min() == 0
    assert {"bonus", "dividend"} < set(trades.action)

    orders = trades.query("action in ('buy', 'sell')").join(bars, ["trade_date", "symbol"])
    assert len(orders) > 3000
    assert not orders.duplicated(["trade_date", "symbol"]).any()
    assert np.allclose(orders.price, orders.open * (1 + np.sign(orders.shares) / 1000))
    assert (orders.shares.abs() <= orders.volume / 10).all()
