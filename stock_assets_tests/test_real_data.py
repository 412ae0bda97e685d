"""Whole real data sets, through the commands. The figures come from the files, by other means."""

import json
from datetime import date

import pandas as pd
import pytest


def test_tushare_by_day_2026(bench, real_data):
    folder = real_data / "tushare_by_day_2026"
    assert bench.cli("import", folder).exit_code == bench.cli("refresh").exit_code == 0
    totals = """SELECT count(*), count(DISTINCT symbol), count(DISTINCT trade_date), round(sum(close), 2), sum(volume)
        FROM kline"""
    assert bench.sql(totals) == [(769_899, 5_567, 140, 22_870_732.71, 19_393_909_921_613)]
    assert bench.sql("SELECT stocks, advancers, decliners FROM daily_summary WHERE trade_date = '2026-08-21'") == [
        (5543, 2505, 2862)
    ]
    assert "kline is missing 2026-04-08." in bench.cli("status").stdout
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
    version = bench.version
    assert bench.cli("import", folder).exit_code == 0 and bench.version == version


def test_tdx_vipdoc_2023(bench, real_data):
    folder = real_data / "tdx_vipdoc_2023"
    result = bench.cli("import", folder, "--format", "json")
    counts = {row["dataset"]: row for row in json.loads(result.stdout)}
    assert result.exit_code == 0 and bench.sql("SELECT count(*) FROM kline") == [(6_559_609,)]
    assert bench.sql("SELECT reasons, count(*) FROM quarantine WHERE dataset = 'kline' GROUP BY 1") == [("traded", 7)]
    assert "bond 401, B share 3,556" in result.stderr
    records = sum(path.stat().st_size for path in folder.rglob("*.day")) // 32
    assert sum(row["kept"] + row["rejected"] for row in counts.values()) + 401 + 3_556 == records
    assert bench.sql("SELECT trade_date FROM kline WHERE symbol = '600519.SH' AND close = 2601") == [
        (date(2021, 2, 10),)
    ]

    other = pd.read_csv(next((real_data / "baostock_csi300_2020_2025").rglob("*600519*"))).query("date <= '2023-02-24'")
    ours = bench.sql(
        "SELECT close, volume FROM kline WHERE symbol = '600519.SH' AND trade_date >= '2020-01-02' ORDER BY trade_date"
    )
    assert [row[0] for row in ours] == other.close.tolist()
    assert [row[1] for row in ours] == pytest.approx(other.volume.tolist(), rel=0.01)
