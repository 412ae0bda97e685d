import numpy as np
import pandas as pd
import pytest

from stock_assets_tests.support.bench import STOCKS, WEEK, flat_bar
from stock_assets_tests.support.formulas import evaluate


def last(*names, **fields):
    return [evaluate(name, **fields)[-1] for name in names]


def test_f33_boll_takes_the_sample_deviation():
    assert last("boll_upper", CLOSE=range(1, 21)) == pytest.approx([22.3322], abs=5e-5)


def test_f34_kdj_is_smoothed_from_50():
    found = last("kdj_k", "kdj_d", "kdj_j", CLOSE=[18] * 9, HIGH=[20] * 9, LOW=[10] * 9)
    assert found == pytest.approx([60, 53.333, 73.333], abs=5e-4)


def test_f35_macd_starts_at_the_first_close_and_doubles_its_bar():
    found = last("macd_dif", "macd_dea", "macd_hist", CLOSE=[10, 11, 12])
    assert found == pytest.approx([0.221135, 0.056990, 0.328288], abs=5e-7)


def test_atr_cci_wr_and_obv_by_hand():
    close = np.array([10.0] * 13 + [9, 13])
    found = last("atr14", "cci14", "wr6", "obv", CLOSE=close, HIGH=close + 1, LOW=close - 1, VOLUME=range(1, 16))
    # The last true range is 14 - 9. The mean is 10 + 1/7, and the deviations add up to 40/7.
    assert found == pytest.approx([(13 * 2 + 5) / 14, (20 / 7) / (0.015 * 40 / 7 / 14), 100 / 6, 15 - 14])


def test_a_split_leaves_earlier_days_as_they_were_and_later_ones_at_the_new_level(bench):
    days = bench.calendar.days(WEEK[0].replace(day=14), WEEK[4])
    bench.import_bars(*(flat_bar(STOCKS[0], day, 20, 20) for day in days[:5]), flat_bar(STOCKS[0], days[5], 11, 10))
    bench.refresh()
    assert bench.sql("SELECT ma5 FROM technical ORDER BY trade_date")[3:] == [(None,), (20,), (10.2,)]


def test_macd_k_and_rsi_agree_with_tushare(bench, real_data):
    folder = real_data / "adjusted_oracles/tushare_factor_2024"
    bench.import_(folder)
    bench.refresh()
    theirs = pd.concat(map(pd.read_csv, folder.iterdir())).sort_values(["股票代码", "交易日期"], ignore_index=True)
    ours = bench.connect().sql("FROM technical ORDER BY symbol, trade_date")
    theirs.columns = theirs.columns.str.replace(r"\(.*", "", regex=True)
    is_settled = theirs.groupby("股票代码").cumcount() >= 150
    anchor = theirs["收盘价前复权"] / theirs["收盘价"]
    assert is_settled.sum() > 3500
    pairs = {"macd_dif": "MACD_DIF", "macd_dea": "MACD_DEA", "macd_hist": "MACD", "kdj_k": "KDJ_K", "rsi6": "RSI_6"}
    for name, their_name in pairs.items():
        gap = ours[name] * (anchor if "macd" in name else 1) - theirs[their_name]
        assert gap[is_settled].abs().max(skipna=False) < 0.005, name
