"""Screens, factor evaluation and correlation, against pandas."""

import json
from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import stock_assets
from stock_assets import StockAssetsError, StockAssetsWarning
from stock_assets.analyzer.studies.correlation import pairwise
from stock_assets_tests.support.bench import FOR_STUDIES, STOCKS, WEEK, csv_bar, flat_bar
from stock_assets_tests.support.history import DAYS

pytestmark = pytest.mark.filterwarnings("ignore::stock_assets.StockAssetsWarning")


def wide(frame, column):
    return frame.pivot(index="trade_date", columns="symbol", values=column)


def test_a_screen_gives_the_values_that_made_its_hits_and_counts_those_it_cannot_judge(bench):
    closes = {STOCKS[0]: (10, 10.4), STOCKS[1]: (10, 9.9), STOCKS[2]: (10.2,)}
    bench.import_bars(
        *(csv_bar(s, day, c) for s, each in closes.items() for day, c in zip(WEEK[::-1], each[::-1], strict=False))
    )
    bench.refresh(*FOR_STUDIES)
    with pytest.warns(StockAssetsWarning, match="1 of 3 stocks could not be judged.*takes 2 bars"):
        hits = bench.connect().screen("C > MA(C, 2) AND V > 1万")["hits"]
    assert hits.drop(columns=["trade_date", "name", "industry"]).to_dict("records") == [
        {"symbol": STOCKS[0], "close": 10.4, "MA(C, 2)": 10.2, "V": 100_000, "return_pct": 4, "amount": 1_040_000}
    ]
    for arguments, message in (
        (["ep > 0"], "from finance, is absent"),
        (["C > 1", "2026-08-22"], "no bars on 2026-08-22"),
    ):
        with pytest.raises(StockAssetsError, match=message):
            bench.connect().screen(*arguments)


def test_a_result_keeps_its_version_and_parameters_and_can_be_had_again(bench):
    bench.import_bars(*(csv_bar(STOCKS[0], day) for day in WEEK))
    with pytest.raises(StockAssetsError, match="stock-assets refresh"):
        bench.connect().screen("C > 9.9")
    bench.refresh(*FOR_STUDIES)
    first = bench.connect().screen("C > 9.9")
    bench.import_bars(csv_bar(STOCKS[0], WEEK[4], 9.8))
    bench.refresh(*FOR_STUDIES)
    assert bench.connect().screen("C > 9.9")["hits"].empty
    assert len(bench.connect().result(first.id)["hits"]) == 1
    assert stock_assets.connect(bench.home.path, first.version).screen("C > 9.9").id == first.id
    saved = bench.sql("SELECT version, parameters FROM results ORDER BY version")
    assert [row[0] for row in saved] == [first.version, bench.version]
    assert json.loads(saved[0][1])["formula"] == "C > 9.9"


def test_a_few_stocks_have_the_values_that_they_have_among_all(year):
    formulas = ["RANK(C)", "ep", "beta_60", "rsi6"]
    symbols = ["600007.SH", "000002.SZ"]
    whole = year.connect().compute(formulas).query("symbol in @symbols").reset_index(drop=True)
    for chosen in (formulas, formulas[1:]):
        assert year.connect().compute(chosen, symbols)[chosen].equals(whole[chosen])


@pytest.mark.parametrize("prices", ["close", "next_open"])
def test_ic_quantiles_and_turnover_equal_pandas(year, prices):
    connection = year.connect()
    values = connection.compute({"factor": "reversal_5", "blocked": "LIMIT_UP OR LIMIT_DOWN"})
    bars = connection.bars(adjust="hfq")
    factor = wide(values, "factor")
    price = wide(bars, "close").ffill()
    if prices == "close":
        factor = factor.where(wide(values, "blocked") != 1)
    else:
        factor = factor.where(wide(bars, "open").shift(-1).notna())
        price = wide(bars, "open").fillna(price).shift(-1)
    gains = (price.shift(-5) / price - 1).where(factor.notna())
    ic = factor.round(12).rank(axis=1).corrwith(gains.round(12).rank(axis=1), axis=1).dropna()
    groups = factor.dropna(how="all").apply(pd.qcut, axis=1, q=3, labels=False).reindex(factor.index)
    top = groups == 2

    result = connection.factor("reversal_5", horizons=5, quantiles=3, prices=prices)
    assert result["ic"].ic_5.dropna().tolist() == pytest.approx(ic.tolist(), abs=1e-12)
    assert result.summary["icir"] == pytest.approx(ic.mean() / ic.std())
    expected = [100 * gains.where(groups == each).mean(axis=1).mean() for each in range(3)]
    assert result["quantiles"].return_pct.tolist() == pytest.approx(expected)
    new = (top & ~top.shift(5, fill_value=False)).sum(axis=1) / top.sum(axis=1)
    assert result.summary["turnover_pct"] == pytest.approx(100 * new.iloc[10:].mean())


def test_a_factor_of_two_values_sets_one_against_the_other_on_every_day(year):
    connection = year.connect()
    formula = "C > MA(C, 20)"
    factor = wide(connection.compute({"f": f"IF(FILL(LIMIT_UP OR LIMIT_DOWN, 0), -1, {formula})"}), "f")
    price = wide(connection.bars(adjust="hfq"), "close").ffill()
    low, high = ((price.shift(-1) / price - 1).where(factor == each).mean(axis=1) for each in (0, 1))
    result = connection.factor(formula, horizons=1, prices="close")
    assert result.summary["spread_pct"] == pytest.approx(100 * (high - low).mean())
    assert result["quantiles"].days.tolist() == [(high - low).count(), 0, 0, 0, (high - low).count()]
    assert any("Ties leave" in caution for caution in result.cautions)


def test_over_the_counter_quotes_of_beijing_stocks_take_no_part(bench):
    days = [date(2020, 7, day) for day in (23, 24, 27, 28, 29)]
    early = "920001.BJ"
    late = "920002.BJ"
    bench.import_bars(*(csv_bar(symbol, day) for symbol in (STOCKS[0], early, late) for day in days))
    bench.import_text("stock_basic.csv", "ts_code,name,list_date", f"{late},模拟,20200728")
    bench.refresh(*FOR_STUDIES)
    connection = bench.connect()
    for day, listed in zip(days[1:], ([], [early], [early, late]), strict=False):
        assert connection.screen("C > 0", day)["hits"].symbol.tolist() == [STOCKS[0], *listed]
        assert connection.universe(day).symbol.tolist() == [STOCKS[0], *listed]
    result = connection.backtest("C", top=3, every=1)
    bought = result["trades"].groupby("symbol").trade_date.min().dt.day
    assert bought.to_dict() == {STOCKS[0]: 24, early: 28, late: 29}
    assert any(caution.startswith("1 Beijing stocks have no listing date") for caution in result.cautions)


def test_a_stock_that_opens_at_its_limit_or_is_suspended_is_not_scored(bench):
    second = [flat_bar(STOCKS[0], WEEK[1], 11, 10), *(csv_bar(symbol, WEEK[1]) for symbol in STOCKS[2:6])]
    others = (
        csv_bar(s, day, 10 + n / 100, pre_close="") for n, s in enumerate(STOCKS[:6]) for day in (WEEK[0], WEEK[2])
    )
    bench.import_bars(*second, *others)
    bench.refresh(*FOR_STUDIES)
    result = bench.connect().factor("C", horizons=1, quantiles=2)
    assert result["ic"].iloc[0].tolist()[1:] == [4, pytest.approx(1)]


@given(
    arrays(
        float, (12, 5), elements=st.sampled_from([np.nan, 0.1, 0.1, 0.2]) | st.integers(-99, 99).map(lambda n: n / 1e3)
    )
)
def test_the_matrix_is_pairwise_complete(matrix):
    assert np.allclose(pairwise(matrix, 4), pd.DataFrame(matrix).corr(min_periods=4), atol=1e-9, equal_nan=True)


def test_stocks_factors_beta_and_the_most_similar_equal_pandas(year):
    connection = year.connect()
    one = "600007.SH"
    returns = wide(connection.bars(adjust="hfq"), "close").pct_change()
    assert np.allclose(connection.correlate()["matrix"], returns.corr(), atol=1e-12)
    similar = connection.correlate(similar_to=one, top=3)["similar"]
    assert similar.symbol.tolist() == returns.corr()[one].nlargest(4).index[1:].tolist()

    both = pd.concat([wide(connection.bars(s, adjust="hfq"), "close") for s in (one, "000300.SH")], axis=1, sort=True)
    stock, index = (column for _, column in both.dropna().pct_change().items())
    beta = (stock.rolling(20).cov(index) / index.rolling(20).var()).dropna()
    assert connection.correlate(one, beta=20)["beta"].beta.tolist() == pytest.approx(beta.tolist())

    names = ["momentum_60", "ep", "size"]
    daily = connection.compute(names, start=DAYS[-30]).groupby("trade_date")[names].corr("spearman", min_periods=20)
    found = connection.correlate(factors=names, start=DAYS[-30])["matrix"]
    assert np.allclose(found, daily.groupby(level=1, sort=False).mean())
