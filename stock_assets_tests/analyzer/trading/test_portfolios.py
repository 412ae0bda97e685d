"""Choosing and weighting a portfolio, and the figures of a result."""

import math
from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

from stock_assets import StockAssetsError
from stock_assets.analyzer.studies.significance import deflated_sharpe
from stock_assets.analyzer.trading.enhancement import enhanced
from stock_assets.analyzer.trading.portfolio import Candidates, capped
from stock_assets.config.studies import Backtest
from stock_assets_tests.support.bench import FOR_STUDIES, STOCKS
from stock_assets_tests.support.history import DAYS as YEAR
from stock_assets_tests.support.messages import message_with
from stock_assets_tests.support.trading import DAYS, FREE, bars, rows

pytestmark = pytest.mark.filterwarnings("ignore::stock_assets.StockAssetsWarning")


def weights(result):
    return (result["holdings"].set_index("symbol").value / result.summary["final_equity"]).round(3).to_dict()


@pytest.mark.parametrize("every", ["week", "month"])
def test_a_week_or_a_month_trades_on_its_first_day(year, every):
    traded = (
        year.connect()
        .backtest("reversal_5", top=3, every=every, start=YEAR[20])["trades"]
        .query("reason == 'rebalance'")
    )
    days = pd.Series(pd.to_datetime(YEAR[21:]))
    assert set(traded.trade_date) == set(days.groupby(days.dt.to_period(every[0].upper())).min())


def test_a_buffer_keeps_a_holding_until_it_falls_out_of_it(bench):
    a, b, c = STOCKS[:3]
    bench.import_bars(*bars(a, 10.3, 10.15, 10, 10), *bars(b, 10.2, 10.2, 10.2, 10.2), *bars(c, 10.1, 10.1, 10.1, 10.1))
    bench.refresh(*FOR_STUDIES)
    result = bench.connect().backtest("C", top=1, every=1, buffer=1, invested="0.5", **FREE)
    assert [row for row in rows(result, "trades", "symbol", "action", "shares") if abs(row[3]) > 1000] == [
        (11, a, "buy", 48_500),
        (13, a, "sell", -result["trades"].position.iloc[-3]),
        (13, b, "buy", result["holdings"].shares[0]),
    ]


def test_weights_by_score_within_caps(bench):
    bench.import_bars(
        *(bar for symbol, price in zip(STOCKS, (4, 3, 2, 1), strict=False) for bar in bars(symbol, price, price))
    )
    industries = (
        f"{symbol},模拟,{name},20200102" for symbol, name in zip(STOCKS, ("银行", "银行", "钢铁", "煤炭"), strict=False)
    )
    bench.import_text("stock_basic.csv", "ts_code,name,industry,list_date", *industries, day=DAYS[0])
    bench.refresh(*FOR_STUDIES)

    def held(**options):
        result = bench.connect().backtest("C", top=4, weighting="score", volume_cap_pct=10, **FREE | options)
        return list(weights(result).values())

    assert held() == [0.4, 0.3, 0.2, 0.1]
    assert held(max_weight_pct=30) == [0.3, 0.3, 0.267, 0.133]
    assert held(max_industry_pct=49) == [0.28, 0.21, 0.34, 0.17]
    assert held(max_weight_pct=20) == [0.2] * 4


@given(
    st.lists(st.tuples(st.floats(0.01, 1), st.integers(0, 3)), min_size=1, max_size=12),
    st.floats(0.02, 1),
    st.floats(0.05, 1),
)
def test_caps_hold_and_leave_cash_only_when_nothing_can_take_more(stocks, cap, industry_cap):
    sizes, industries = map(np.array, zip(*stocks, strict=True))
    found = capped(sizes / sizes.sum(), cap, industries, industry_cap)
    assert found.min() > 0
    assert found.max() <= cap + 1e-9
    assert np.bincount(industries, found).max() <= industry_cap + 1e-9
    assert found.sum() == pytest.approx(min(1, np.minimum(np.bincount(industries) * cap, industry_cap).sum()))


def test_inverse_volatility_and_timing(year):
    connection = year.connect()
    timing = "IF(INDEXC > MA(INDEXC, 10), 0.9, 0.3)"
    result = connection.backtest(
        "C", top=4, weighting="inverse_volatility", start=YEAR[-2], rules=False, sizing="open", **FREE
    )
    inverse = 1 / connection.compute("volatility_20", result["holdings"].symbol, YEAR[-2], YEAR[-2]).volatility_20
    spent = result["trades"].sort_values("symbol").cash
    assert (spent / spent.sum()).tolist() == pytest.approx((inverse / inverse.sum()).tolist())

    equity = connection.backtest("AMOUNT", top=10, every=60, invested=timing, start=YEAR[30], rules=False)["equity"]
    wanted = connection.compute({"share": timing}, start=YEAR[30]).groupby("trade_date").share.first().to_numpy()
    assert np.abs((equity.holdings / equity.equity).to_numpy()[1:] - wanted[:-1]).max() < 0.1
    assert len(set(wanted)) == 2


def members(seed, count=30):
    random = np.random.default_rng(seed)
    index = random.dirichlet(np.ones(count) * 3)
    values = {"rank": random.normal(size=count), "index_weight": 100 * index, "size": random.normal(size=count)}
    values["industry"] = random.integers(1, 5, count).astype(float)
    return Candidates(np.arange(count), values, np.ones(count, bool), 1.0), index


@given(st.integers(0, 1000))
def test_the_optimiser_finds_the_best_score_within_its_bounds(seed):
    candidates, index = members(seed)
    bounds = {"active_weight_pct": 2, "active_industry_pct": 1, "active_size": 0.05}
    chosen = enhanced(
        candidates, Backtest(rank="C", enhance="000300.SH", max_turnover_pct=10, **bounds), DAYS[0], index
    )
    found = np.bincount(chosen.stocks, chosen.weights, len(index))
    values = candidates.values
    # The same programme in the active weights and their sizes, for an interior point method.
    limits = np.vstack([values["industry"] == np.arange(1, 5)[:, None], values["size"] / values["size"].std()])
    widths = np.array([0.01] * 4 + [0.05])
    one = np.eye(len(index))
    none = np.zeros(len(index))
    best = linprog(
        np.append(-values["rank"], none),
        np.block([[limits, 0 * limits], [-limits, 0 * limits], [one, -one], [-one, -one], [none, none + 1]]),
        np.concatenate([widths, widths, none, none, [0.2]]),
        [np.append(none + 1, none)],
        [0],
        [(max(-0.02, -weight), 0.02) for weight in index] + [(0, None)] * len(index),
        "highs-ipm",
    )
    assert values["rank"] @ (found - index) == pytest.approx(-best.fun, abs=1e-6)
    assert not chosen.note
    assert (np.abs(limits @ (found - index)) < widths + 1e-6).all()
    assert np.abs(found - index).sum() < 0.2 + 1e-6


def test_the_optimiser_says_which_bound_cannot_be_met():
    candidates, index = members(1)

    def choose(held=index, **options):
        return enhanced(candidates, Backtest(rank="C", enhance="000300.SH", **options), DAYS[0], held)

    needed = 100 * (1 - index[0] - 0.01)
    assert (
        f"`max_turnover_pct` could not be met, because the other bounds needed {needed:.1f}%"
        in choose(np.eye(30)[0], max_turnover_pct=10).note
    )
    with pytest.raises(StockAssetsError, match=message_with("both `max_weight_pct` and `active_weight_pct`")):
        choose(max_weight_pct=3)
    candidates.is_eligible[candidates.values["industry"] == 1] = False
    with pytest.raises(StockAssetsError, match="2026-08-10 the bounds cannot be met: `active_industry_pct` cannot"):
        choose(active_industry_pct=0.5, active_size=5)


def test_the_figures_of_a_result_agree_with_pandas(year):
    result = year.connect().backtest("reversal_5", top=5, total_return=False)
    curves = result["equity"].set_index("trade_date")[["equity", "benchmark"]]
    summary = result.summary
    returns = curves.pct_change().dropna()
    relative = curves.equity / curves.benchmark
    for table, unit in (("by_year", "Y"), ("by_month", "M")):
        expected = 100 * ((1 + returns).groupby(returns.index.to_period(unit)).prod() - 1)
        assert result[table].period.tolist() == list(map(str, expected.index))
        assert result[table].excess_pct.tolist() == pytest.approx((expected.equity - expected.benchmark).tolist())
    assert summary["tracking_error_pct"] == pytest.approx(100 * (returns.equity - returns.benchmark).std() * 242**0.5)
    assert summary["excess_drawdown_pct"] == pytest.approx(100 * (1 - relative / relative.cummax()).max())
    assert result["by_style"].contribution_pct.sum() == pytest.approx(summary["excess_return_pct"], abs=1e-4)
    assert result["exposures"].reversal.mean() > 0
    small = year.connect().backtest("-size", top=5)["by_style"].set_index("source").mean_exposure
    assert small["size"] < -1
    assert -0.2 < small["market"] < 0


def test_capacity_is_the_equity_at_which_orders_reach_the_cap(bench):
    bench.import_bars(*bars(STOCKS[0], 10, 10))
    bench.refresh(*FOR_STUDIES)
    # A hundredth of ten million shares at 10 yuan is half of the account.
    for cash in (1e6, 1e8):
        assert bench.connect().backtest("C", top=2, cash=cash).summary["capacity"] == 2_000_000


def test_the_deflated_sharpe_ratio_of_the_papers_example():
    assert deflated_sharpe(2.5 / math.sqrt(250), 0.5 / 250, 100, 1250, -3, 10) == pytest.approx(0.9004, abs=1e-4)


def test_stops_can_be_swept_and_two_results_compared(year):
    connection = year.connect()
    options = {"top": 4, "start": YEAR[30], "details": False}
    swept = connection.backtest("reversal_5", sweep={"stop_loss_pct": [2, 8]}, **options)
    tight, loose = (connection.backtest("reversal_5", stop_loss_pct=stop, **options) for stop in (2, 8))
    assert swept["sweep"].sharpe.tolist() == [tight.summary["sharpe"], loose.summary["sharpe"]]
    assert 0 < swept.summary["deflated_sharpe"] < 1
    assert "only luck" in " ".join(swept.cautions)
    compared = tight.compare(loose)
    assert compared.query("part == 'input'")[["name", "first", "second"]].to_numpy().tolist() == [
        ["stop_loss_pct", "2", "8"]
    ]
    assert compared.set_index("name").difference["trades"] == loose.summary["trades"] - tight.summary["trades"] < 0
    assert "stop_loss_pct" in year.cli("compare", tight.id, loose.id).stdout


def test_weights_come_from_a_file_on_the_command_line(bench):
    bench.import_bars(*bars("000001.SZ", 10, 10), *bars("510300.SH", 4, 4))
    bench.refresh(*FOR_STUDIES)
    file = bench.write(
        "权重.csv", f"日期,代码,权重\r\n{date(2026, 8, 10):%Y/%m/%d},1,0.4\r\n2026/8/10,510300,0.2\r\n".encode("gbk")
    )
    printed = bench.cli("backtest", "--weights", file, "--table", "holdings", "--format", "csv").stdout
    assert [line.split(",")[:2] for line in printed.split()[1:]] == [["000001.SZ", "40000.0"], ["510300.SH", "50000.0"]]
