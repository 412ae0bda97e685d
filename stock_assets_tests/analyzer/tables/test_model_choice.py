"""Against pandas, on the synthetic year. `test_stored_outputs` holds these tables to the look-ahead test too."""

import numpy as np
import pandas as pd
import pytest

from stock_assets_tests.support.history import DAYS

pytestmark = pytest.mark.filterwarnings("ignore::stock_assets.StockAssetsWarning")


def wide(store, table, column):
    rows = store.sql(f"SELECT symbol, trade_date, {column} AS value FROM {table} WHERE symbol NOT LIKE '%BJ'")
    return rows.pivot(index="trade_date", columns="symbol", values="value").astype(float)


def test_the_regime_follows_trend_breadth_and_volatility(year):
    store = year.connect()
    gains = wide(store, "basic_stats", "return_pct").clip(-20, 20).mean(axis=1) / 100
    average = wide(store, "technical", "ma60")
    breadth = 100 * (wide(store, "kline", "close") > average).sum(axis=1) / average.count(axis=1)
    trend = 100 * np.expm1(np.log1p(gains).rolling(60).sum())
    volatility = 100 * gains.rolling(20, 18).std() * 242**0.5
    usual = volatility.rolling(240, 40).median()
    stored = store.sql("FROM market_regime ORDER BY 1").set_index("trade_date")
    expected = pd.concat([trend, breadth, volatility, usual], axis=1)
    assert np.allclose(stored.iloc[61:, 1:], expected[61:], atol=1e-5)
    assert stored.regime[:59].isna().all()
    for word, holds in {
        "rising": (trend > 0) & (breadth > 50),
        "falling": (trend < 0) & (breadth < 50),
        "volatile": volatility > usual,
    }.items():
        assert list(stored.regime[61:].str.contains(word)) == list(holds[61:])
        assert holds[61:].any()


def test_a_score_is_filed_under_the_day_when_its_return_is_known(year):
    store = year.connect()
    opens = wide(store, "kline_hfq", "open")
    is_free = (
        wide(
            store,
            "kline JOIN price_limits USING (symbol, trade_date)",
            "coalesce(open NOT IN (up_limit, down_limit), true)",
        )
        == 1
    )
    gains = opens.fillna(wide(store, "kline_hfq", "close").ffill()).shift(-6) / opens.where(is_free).shift(-1)
    factor = -wide(store, "factors", "volatility_20").where(gains.notna())
    expected = factor.rank(axis=1).corrwith(gains.round(10).where(factor.notna()).rank(axis=1), axis=1).shift(6)
    stored = store.sql("FROM factor_scores WHERE factor = '-volatility_20' ORDER BY 1").set_index("trade_date")
    assert stored.ic.count() > 200
    assert np.allclose(stored.ic, expected, atol=1e-6, equal_nan=True)


@pytest.mark.slow
def test_the_choice_has_the_best_known_record_and_a_backtest_follows_it(year):
    store = year.connect()
    scores = store.sql(
        "SELECT s.*, regime FROM factor_scores s LEFT JOIN market_regime r ON r.trade_date = signal_day"
    ).dropna(subset="ic")
    choices = store.sql("FROM model_choice ORDER BY 1")
    for choice in choices.itertuples():
        known = scores[scores.trade_date <= choice.trade_date]
        records = [
            each.groupby("factor").ic.agg(["mean", "count"]).query("count >= 20")
            for each in (known[known.regime == choice.regime], known)
        ]
        basis, record = next(
            ((b, r) for b, r in zip(("regime", "all_days"), records, strict=True) if len(r)), (None, None)
        )
        if basis:
            assert (choice.basis, choice.factor) == (basis, record["mean"].idxmax())
            assert choice.factor in choice.reason
        else:
            assert pd.isna(choice.factor)
    assert set(choices.basis.dropna()) == {"regime", "all_days"}
    assert choices.factor.nunique() > 1

    followed = store.compute(["MODEL_CHOICE", *choices.factor.dropna().unique()]).merge(choices.dropna(subset="factor"))
    for name, rows in followed.groupby("factor"):
        assert np.allclose(rows.MODEL_CHOICE, rows[name], equal_nan=True)
    assert store.backtest("MODEL_CHOICE", top=3).summary["first_day"] == f"{followed.trade_date.min():%Y-%m-%d}"
    review = store.report("overview", DAYS[-1]).read_text(encoding="utf-8")
    assert choices.factor.iloc[-1] in review
    assert f"{choices.mean_ic.iloc[-1]:.4f}" in review


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"model_choice": {"factors": ["-nope"]}}, "no column nope"), ({"factors": {"a": "MODEL_CHOICE"}}, "cannot read")],
)
def test_a_wrong_candidate_is_named(bench, settings, message):
    bench.configure(**settings)
    assert message in bench.cli("refresh").stderr
