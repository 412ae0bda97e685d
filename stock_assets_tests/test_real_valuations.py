"""Market values, index members, funds and bonds, against the real data."""

import pandas as pd
import pytest

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::stock_assets.StockAssetsWarning")]


def test_market_values_agree_with_tushares(bench, real_data):
    """Only the share counts are given, so the values are worked out here."""
    frames = [pd.read_parquet(path) for path in sorted(real_data.glob("tushare_cross_sections_2026/*/data.parquet"))]
    theirs = pd.concat(frames).query("close > 0")
    columns = ["ts_code", "trade_date", "open", "high", "low", "close", "vol", "amount", "total_share", "float_share"]
    bench.import_(bench.write("counts.csv", theirs[columns].to_csv(index=False)))
    bench.refresh("reference_prices")
    ours = bench.connect().compute({"total": "MARKET_VALUE", "floating": "FLOAT_VALUE"})
    both = theirs.assign(day=pd.to_datetime(theirs.trade_date.astype(str))).merge(
        ours, "left", left_on=["ts_code", "day"], right_on=["symbol", "trade_date"]
    )
    for own, stated in (("total", "total_mv"), ("floating", "circ_mv")):
        assert ((both[own] / both[stated] / 1e4 - 1).abs() < 0.001).mean() > 0.99


def test_share_counts_from_gbbq_agree_with_baostocks_turnover(bench, real_data):
    files = sorted((real_data / "baostock_csi300_2020_2025").glob("*.csv"))[::5]
    bench.import_(real_data / "tdx_gbbq/2021/gbbq", *files)
    query = """SELECT avg((abs(100 * volume / float_shares / turnover_pct - 1) < 0.01)::INT), max(trade_date)
        FROM valuation JOIN kline USING (symbol, trade_date) WHERE shares_basis = 'share_changes'"""
    ((share, last),) = bench.sql(query)
    assert share > 0.96
    assert str(last) < "2021-11-20"


def test_the_csi_300_from_its_changes_equals_the_published_weights_members_from_2020(bench, real_data):
    bench.import_(real_data / "index_members/csi300.csv")
    weights = pd.read_csv(real_data / "index_members/index_weight.csv").query("datetime >= 20200101")
    members = bench.connect().sql("FROM index_members")
    for day, own in weights.groupby("datetime"):
        day = pd.Timestamp(str(day))
        ours = members[(members.first_day <= day) & ~(members.last_day < day)].symbol
        assert set(ours) == set(own.con_code.replace("300114.SZ", "302132.SZ")), day
    assert weights.datetime.nunique() == 95


def test_splits_leave_no_jump_and_overflowed_volumes_decode(bench, real_data):
    bench.import_(real_data / "tdx_gbbq/2021/gbbq", real_data / "funds_bonds")
    moves = """FROM (SELECT close / lag(close) OVER w AS move, trade_date - lag(trade_date) OVER w AS days
        FROM {} WINDOW w AS (PARTITION BY symbol ORDER BY trade_date)) WHERE {}"""
    assert len(bench.sql(moves.format("fund_kline", "move NOT BETWEEN 0.6 AND 1.8"))) == 45
    assert bench.sql(moves.format("fund_kline_hfq", "move NOT BETWEEN 0.79 AND 1.21")) == []
    overflowed = "SELECT count(*), bool_and(amount / volume BETWEEN low * 0.99 AND high * 1.01) FROM fund_kline"
    assert bench.sql(f"{overflowed} WHERE volume >= 2 ** 32 AND source = 'tdx'") == [(299, True)]
    closes = bench.connect().bars("513100.SH", "2022-01-12", "2022-01-14", adjust="qfq").close.tolist()
    assert closes[-2:] == pytest.approx([5.192 / 5, 1.015])
    # Tushare's own factor of 510300 grows over the dividend of 2024-01-18 as the price falls from 3.292 to 3.223.
    ((step,),) = bench.sql(
        "SELECT max(adj_factor) / min(adj_factor) FROM fund_adj_factor "
        "WHERE symbol = '510300.SH' AND trade_date BETWEEN '2024-01-17' AND '2024-01-18'"
    )
    assert step == pytest.approx(3.292 / 3.223)
    assert bench.sql("SELECT count(*), count(DISTINCT symbol) FROM bond_kline") == [(242_200, 487)]
    # Their files have four decimals, and the volume in lots of ten.
    last = "SELECT close, volume FROM bond_kline WHERE symbol = '110053.SH' AND trade_date = '2023-02-24'"
    assert bench.sql(last) == [(124.652, 1_601_670)]
    assert bench.sql("SELECT min(close), round(median(amount / volume / close), 2) FROM bond_kline") == [(66.666, 1)]
    assert bench.sql("SELECT stock_symbol, first_conversion_price FROM bond_terms WHERE symbol = '113050.SH'") == [
        ("601009.SH", 10.1)
    ]
