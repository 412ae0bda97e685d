"""Strategies whose answers are known beforehand, on real bars: the CSI 300's members and a quarter of the others."""

import numpy as np
import pandas as pd
import pytest

from stock_assets_tests.support.bench import FOR_STUDIES, Bench
from stock_assets_tests.support.trading import FREE

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::stock_assets.StockAssetsWarning")]
# The corporate actions end in November 2021.
SPAN = {"start": "2016-06-01", "end": "2021-10-29"}
INDUSTRIES = """SELECT kline.symbol, trade_date, level_1 AS industry FROM kline
    ASOF JOIN industries ON kline.symbol = industries.symbol AND first_day <= trade_date
    WHERE year(trade_date) = 2021"""
RECORD = np.dtype([("day", "<u4"), ("rest", "V28")])


@pytest.fixture(scope="module")
def home(real_data, tmp_path_factory):
    bench = Bench(tmp_path_factory.mktemp("answers"))
    weights = pd.read_csv(real_data / "index_members/index_weight.csv")
    members = set(weights[weights.datetime.astype(str).between("2016", "2022")].con_code)
    for place, path in enumerate(sorted(real_data.glob("tdx_vipdoc_2023/*/s[hz]/lday/*"))):
        if f"{path.stem[2:]}.{path.stem[:2].upper()}" in members or place % 4 == 0:
            bars = np.frombuffer(path.read_bytes(), RECORD, path.stat().st_size // RECORD.itemsize)
            bars = bars[(bars["day"] >= 20160101) & (bars["day"] <= 20211029)]
            if len(bars):
                bench.write(f"vipdoc/{path.stem[:2]}/lday/{path.name}", bars.tobytes())
    others = ("tdx_gbbq/2021/gbbq", "shenwan", "index_members/index_weight.csv", "reference/index/000300.SH.csv")
    lists = ("reference/baostock_2023", "reference/tdx/profile.dat")
    bench.import_(bench.folder / "vipdoc", *(real_data / name for name in (*others, *lists)))
    bench.refresh(*FOR_STUDIES, "factors")
    return bench.connect()


def contributions(result):
    return result["by_style"].set_index("source").contribution_pct


def test_a_copy_of_the_index_has_no_excess_and_no_active_contribution(home):
    result = home.backtest("C", enhance="000300.SH", active_weight_pct=0.0001, every="month", cash=5e8, **SPAN)
    assert abs(result.summary["annual_excess_pct"]) < 0.3
    assert abs(result.summary["information_ratio"]) < 0.3
    assert result.summary["total_return_pct"] > 70
    # Five points in five and a half years are under 0.6% a year.
    assert contributions(result).abs().max() < 5
    assert contributions(result).sum() == pytest.approx(result.summary["excess_return_pct"], abs=1e-4)


@pytest.mark.parametrize(("start", "end", "sign"), [("2017-01-01", "2017-12-31", -1), ("2021-02-10", "2021-10-29", 1)])
def test_the_return_of_small_stocks_is_put_down_to_size(home, start, end, sign):
    result = home.backtest("-size", top=100, every="month", cash=1e7, start=start, end=end)
    assert result["by_industry"].contribution_pct.sum() == pytest.approx(result.summary["total_return_pct"], abs=1e-4)
    assert sign * result.summary["excess_return_pct"] > 30
    assert contributions(result)["size"] == pytest.approx(result.summary["excess_return_pct"], rel=0.3)


def test_a_random_rank_has_no_alpha(home):
    members = home.compute({"member": "IN_INDEX('000300.SH')"}, **SPAN).query("member == 1")
    noise = members.assign(value=np.random.default_rng(1).random(len(members))).drop(columns="member")
    assert abs(home.factor(noise, horizons=5, **SPAN).summary["t_stat"]) < 2
    options = {"every": "month", "rules": False, "details": False, **FREE, **SPAN}
    chosen = home.backtest(noise, top=100, **options)["equity"].equity.pct_change()
    # An equal share of every member is what the choice would earn on average.
    weights = members.assign(weight=1 / members.groupby("trade_date").member.transform("sum")).drop(columns="member")
    everyone = home.backtest(weights=weights[weights.trade_date.isin(weights.trade_date.unique()[::20])], **options)
    alpha = chosen - everyone["equity"].equity.pct_change()
    assert abs(alpha.mean() / alpha.sem()) < 2


def test_st_status_is_known_for_most_stocks_from_the_former_names(home):
    screen = home.screen("NOT IS_ST", "2018-06-21").summary
    assert screen["undecided"] < 0.05 * screen["stocks"]
    assert 0.9 < screen["hits"] / screen["stocks"] < 0.99


@pytest.mark.parametrize("formula", ["REF(LIMIT_UP, 1)", "reversal_20"])
def test_the_figures_of_a_factor_test_equal_pandas(home, formula):
    span = {"start": "2021-06-01", "end": "2021-08-31"}
    result = home.factor(formula, horizons=1, prices="close", **span)
    rows = home.compute({"x": formula, "size": "size", "up": "LIMIT_UP", "down": "LIMIT_DOWN"}, **span)
    rows = rows.merge(home.sql(INDUSTRIES), how="left")
    closes = home.bars(adjust="hfq", **span).pivot(index="trade_date", columns="symbol", values="close").ffill()
    gains = (closes.shift(-1) / closes - 1).round(12).stack().rename("gain").reset_index()
    rows = rows.merge(gains).query("up != 1 and down != 1").dropna(subset=["x", "gain"])

    def plain_ic(day):
        return day.x.round(12).rank().corr(day.gain.rank())

    def neutral_ic(day):
        day = day.assign(x=day.x.round(12).rank()).dropna(subset=["size", "industry"])
        terms = pd.get_dummies(day.industry).assign(size=day["size"]).to_numpy(float)
        left = day.x - terms @ np.linalg.lstsq(terms, day.x)[0]
        return left.corr(day.gain.rank())

    varied = rows.groupby("trade_date").filter(lambda day: day.x.nunique() > 1).groupby("trade_date")
    ic = varied.apply(plain_ic)
    neutral = varied.apply(neutral_ic)
    expected = {
        "days": len(ic),
        "ic_mean": ic.mean(),
        "ic_std": ic.std(),
        "icir": ic.mean() / ic.std(),
        "t_stat": ic.mean() / ic.sem(),
        "ic_positive_pct": 100 * (ic > 0).mean(),
        "neutral_ic_mean": neutral.mean(),
        "neutral_t_stat": neutral.mean() / neutral.sem(),
    }
    assert {name: result.summary[name] for name in expected} == pytest.approx(expected, rel=1e-3)


def test_the_figures_of_a_backtest_equal_pandas(home):
    result = home.backtest("reversal_20", top=20, risk_free_pct=2, details=False, **SPAN)
    daily = result["equity"].set_index("trade_date")
    trades = result["trades"]
    ours = daily.equity.pct_change().dropna()
    theirs = daily.benchmark.pct_change().dropna()
    years = len(ours) / 242
    relative = daily.equity / daily.benchmark
    annual = (1 + ours).prod() ** (1 / years) - 1
    drawdown = (1 - daily.equity / daily.equity.cummax()).max()
    dealt = trades[trades.action.isin(["buy", "sell"])]
    is_closed = trades.position == 0
    holding = is_closed.groupby(trades.symbol).cumsum() - is_closed
    trips = trades.groupby([trades.symbol, holding]).agg(profit=("cash", "sum"), left=("position", "last"))
    expected = {
        "total_return_pct": 100 * ((1 + ours).prod() - 1),
        "annual_return_pct": 100 * annual,
        "volatility_pct": 100 * ours.std() * 242**0.5,
        "sharpe": (ours - 0.02 / 242).mean() / ours.std() * 242**0.5,
        "max_drawdown_pct": 100 * drawdown,
        "calmar": annual / drawdown,
        "benchmark_return_pct": 100 * ((1 + theirs).prod() - 1),
        "excess_return_pct": 100 * ((1 + ours).prod() - (1 + theirs).prod()),
        "beta": ours.cov(theirs) / theirs.var(),
        "information_ratio": (ours - theirs).mean() / (ours - theirs).std() * 242**0.5,
        "tracking_error_pct": 100 * (ours - theirs).std() * 242**0.5,
        "annual_excess_pct": 100 * (relative.iloc[-1] ** (1 / years) - 1),
        "excess_drawdown_pct": 100 * (1 - relative / relative.cummax()).max(),
        "annual_turnover": (dealt.cash.abs() / dealt.trade_date.map(daily.equity)).sum() / 2 / years,
        "fees": trades[["commission", "stamp_duty", "transfer_fee", "tax"]].sum().sum(),
        "win_rate_pct": 100 * (trips.query("left == 0").profit > 0).mean(),
        "trades": len(dealt),
        "refused": len(result["refused"]),
    }
    assert {name: result.summary[name] for name in expected} == pytest.approx(expected, rel=1e-6)
