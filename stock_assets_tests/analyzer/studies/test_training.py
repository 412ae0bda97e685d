"""Walking a model forward, ranking sets of factors and the factor test's details, against pandas and SciPy."""

import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from stock_assets import StockAssetsError, StockAssetsWarning
from stock_assets.analyzer.studies.significance import p_value, q_values
from stock_assets_tests.support.bench import FOR_STUDIES, Bench, csv_bar
from stock_assets_tests.support.history import DAYS
from stock_assets_tests.support.messages import has_message, message_with
from stock_assets_tests.support.orchestration import Dagster, key

pytestmark = pytest.mark.filterwarnings("ignore::stock_assets.StockAssetsWarning")
SYMBOLS = [f"{600000 + n}.SH" for n in range(60)]
USED = pd.to_datetime(DAYS[:70])
FEATURES = {"move": "RETURNS", "busy": "AMOUNT"}
WALK = {"horizon": 2, "train": 20, "test": 15, "every": 1}


def synthetic_closes():
    """A day's move is partly undone two days later, so there is something to learn."""
    moves = np.random.default_rng(0).normal(0, 0.01, (len(USED), len(SYMBOLS)))
    moves[2:] -= 0.4 * moves[:-2]
    return pd.DataFrame(100 * np.cumprod(1 + moves, axis=0), USED, SYMBOLS).round(2)


CLOSES = synthetic_closes()
RETURNS = CLOSES / CLOSES.shift().fillna(CLOSES) - 1
# Each day opens at its close.
GAINS = CLOSES.shift(-3) / CLOSES.shift(-1) - 1


def feed(bench, days):
    references = CLOSES.shift().fillna(CLOSES)
    bench.import_bars(
        *(csv_bar(s, day.date(), CLOSES[s][day], pre_close=references[s][day]) for s in SYMBOLS for day in days)
    )
    bench.refresh(*FOR_STUDIES)


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    bench = Bench(tmp_path_factory.mktemp("training"))
    classes = (f"{symbol},2020-01-01,{('480301', '340501')[n % 2]}" for n, symbol in enumerate(SYMBOLS))
    bench.import_text("classes.csv", "股票代码,计入日期,行业代码", *classes)
    shares = (f"{s},{day.date()},{1e4 * 2 ** (n / 4)},1e4" for n, s in enumerate(SYMBOLS) for day in USED)
    bench.import_text("daily_basic.csv", "ts_code,trade_date,total_share,float_share", *shares)
    feed(bench, USED[:60])
    return bench


@pytest.fixture
def market(made, tmp_path):
    shutil.copytree(made.home.path, tmp_path / "home")
    return Bench(tmp_path)


def wide(store, name):
    return store.sql(f"FROM {name}").pivot(index="trade_date", columns="symbol", values="value")


def ranks(frame):
    return frame.round(12).rank(axis=1, pct=True)


def test_ridge_walks_forward_as_a_plain_script_does(market):
    store = market.connect()
    result = store.train(FEATURES, signal="mine", **WALK)
    features = [ranks(RETURNS) - 0.5, ranks(CLOSES) - 0.5]
    labels = ranks(GAINS) - 0.5
    expected = []
    for start in (23, 38, 53):
        x = np.column_stack([each[start - 23 : start - 3].to_numpy().ravel() for each in features])
        y = labels[start - 23 : start - 3].to_numpy().ravel()
        weights = np.linalg.solve(np.cov(x.T, ddof=0) + 0.01 * np.eye(2), (x - x.mean(axis=0)).T @ y / len(y))
        fitted = y.mean() + sum(
            w * (each - mean) for w, each, mean in zip(weights, features, x.mean(axis=0), strict=True)
        )
        expected.append(fitted[start : min(60, start + 15)])
    expected = pd.concat(expected)
    assert wide(store, "mine").to_numpy() == pytest.approx(expected.to_numpy(), abs=1e-6)
    ic = expected[:-3].corrwith(GAINS, axis=1, method="spearman").dropna()
    folds = result["folds"]
    assert folds.ic_mean.tolist() == pytest.approx([ic[:15].mean(), ic[15:30].mean(), ic[30:].mean()], abs=1e-3)
    assert (folds.train_to.tolist(), folds.test_from.tolist()) == (list(USED[[19, 34, 49]]), list(USED[[23, 38, 53]]))
    assert result["importance"].feature[0] == "move"
    assert result.summary["ic_mean"] > 0.15
    assert store.factor("mine", horizons=2).summary["ic_mean"] == result.summary["ic_mean"]
    assert market.cli("rerun", result.id).exit_code == 0


@pytest.mark.parametrize("model", ["ridge", "lightgbm"])
def test_later_days_change_no_prediction_and_saved_models_are_used_again(market, model):
    store = market.connect()
    options = WALK | {"params": {"min_data_in_leaf": 50, "num_iterations": 20} if model == "lightgbm" else {}}
    store.train(FEATURES, model, end=USED[38], **options)
    early = wide(store, "prediction")
    files = {path: path.stat().st_mtime_ns for path in market.home.models.rglob("*.txt")}
    store.train(FEATURES, model, **options)
    assert wide(store, "prediction")[: len(early)].equals(early)
    assert early.stack().nunique() > 20
    assert len(files) == 2
    assert all(path.stat().st_mtime_ns == time and path.read_text() for path, time in files.items())
    min(files).write_text("damaged")
    version = market.version
    store.train(FEATURES, model, **options)
    assert market.version == version


class Mean:
    def fit(self, features, labels):
        assert not hasattr(self, "coef_")
        assert np.isfinite(features).all()
        self.coef_ = features.T @ labels

    def predict(self, features):
        return features @ self.coef_


def test_any_estimator_is_fitted_afresh_for_each_fold(market):
    result = market.connect().train(["RETURNS", "ep"], Mean(), **WALK)
    assert result["importance"].values.tolist() == [["RETURNS", 100], ["ep", 0]]
    assert result.summary["ic_mean"] > 0.15
    assert "never have a value, such as ep" in " ".join(result.cautions)
    assert has_message(market.cli("rerun", result.id).stderr, "cannot be run again")


def test_what_cannot_be_trained_is_refused(market):
    store = market.connect()
    store.add_signal("imported", CLOSES[:60])
    store.train(FEATURES, **WALK)
    for features, options, message in (
        ("RETURNS", {"train": 480}, "leaves none of the 60"),
        ("RETURNS", {"signal": "imported"}, "was imported"),
        ("prediction", {}, "what it predicts"),
        ("ep", {}, "from finance, is absent"),
        ("RETURNS", {"params": {"depth": 3}}, "no setting depth"),
        ("RETURNS", {"model": "lightgbm", "params": {"num_leaves": 1}}, "could not train"),
    ):
        with pytest.raises(StockAssetsError, match=message):
            store.train(features, **WALK | {"signal": "prediction"} | options)
    with pytest.raises(StockAssetsError, match=message_with("holds a model's predictions")):
        store.add_signal("prediction", CLOSES[:60])


@pytest.mark.slow
def test_a_named_model_predicts_each_new_day_before_its_strategy_runs(market):
    market.configure(models={"mine": {"features": FEATURES, **WALK}}, strategies={"top": {"rank": "mine", "top": 3}})
    with market.open_instance() as instance:
        dagster = Dagster(market, instance)
        store = market.connect()
        assert dagster.definitions.resolve_asset_graph().get(key("clean/mine")).parent_keys == {key("models/mine")}
        assert dagster.run("screens_and_strategies").success
        before = wide(store, "mine")
        feed(market, USED[60:])
        assert dagster.run("screens_and_strategies").success
    after = wide(store, "mine")
    assert after[: len(before)].equals(before)
    assert after.index[-1] == USED[-1]
    assert len(list(market.home.models.rglob("*.txt"))) == 4
    assert market.cli("train", "mine").exit_code == 0
    assert "config.json says how mine is trained" in market.cli("train", "mine", "--test", "5").stderr


@pytest.mark.parametrize(
    ("signal", "said"),
    [
        (RETURNS.shift(-1), "next day's return"),
        (-RETURNS.shift(-2), "day after the next"),
        (RETURNS + 0.35 * RETURNS.shift(-2), "same day's return"),
        (CLOSES, ""),
    ],
)
def test_a_signal_that_knows_the_future_gets_a_caution(market, signal, said):
    store = market.connect()
    with pytest.warns(StockAssetsWarning) as caught:
        store.add_signal("mine", signal[:60])
        store.factor("RANK(mine)", details=False)
        store.backtest(signal[:60], top=3)
    leaks = [str(each.message) for each in caught if "leaks" in str(each.message)]
    assert len(leaks) == 3 * bool(said)
    assert all(said in each for each in leaks)


def test_a_factors_details_are_those_of_pandas(market):
    market.refresh("factors")
    result = market.connect().factor("-RETURNS", horizons=2, cost_pct=0.5)
    gains = GAINS[1:57]
    factor = -RETURNS[1:57].round(12)
    size = np.log(CLOSES * 2 ** (np.arange(60) / 4))[1:57]

    def ic(values):
        return values.corrwith(gains, axis=1, method="spearman")

    assert result["by_year"].set_index("year").ic_mean.to_dict() == pytest.approx(
        ic(factor).groupby(factor.index.year).mean().to_dict(), abs=1e-4
    )
    by_industry = {"银行": ic(factor[SYMBOLS[::2]]).mean(), "食品饮料": ic(factor[SYMBOLS[1::2]]).mean()}
    assert result["by_industry"].set_index("industry").ic_mean.to_dict() == pytest.approx(by_industry)
    quintile = np.ceil(size.rank(axis=1) / 12)
    assert result["by_size"].ic_mean.tolist() == pytest.approx(
        [ic(factor.where(quintile == n)).mean() for n in range(1, 6)]
    )

    def residuals(day):
        design = np.column_stack([np.arange(60) % 2, np.ones(60), size.loc[day.name]])
        return day - design @ np.linalg.lstsq(design, day)[0]

    assert result.summary["neutralized_by"] == "industry and size"
    assert result.summary["neutral_ic_mean"] == pytest.approx(
        ranks(factor).apply(residuals, axis=1).corrwith(gains.rank(axis=1), axis=1).mean(), abs=1e-4
    )
    top = result["quantiles"].iloc[-1]
    turnover = result.summary["turnover_pct"]
    assert result["after_costs"].net_excess_pct[0] == pytest.approx(top.excess_pct - 0.5 * turnover / 100)
    alike = market.connect().factor("-size")["correlations"].iloc[0]
    assert (alike.factor, alike.correlation) == ("size", pytest.approx(-1))


def test_a_set_is_ranked_and_noise_is_no_discovery(market):
    store = market.connect()
    noise = {f"noise{n}": f"SIN(AMOUNT * {n} + DAY_NUMBER)" for n in range(1, 41)}
    result = store.factor_set(noise | {"true": "RETURNS", "slip": "MA(C)", "none": "ep"}, horizon=2)
    ranking = result["ranking"]
    assert ranking[ranking.is_discovery].factor.tolist() == ["true"]
    assert ranking.p_value[1:].min() < 0.2
    assert ranking.t_stat[0] == store.factor("RETURNS", horizons=2, details=False).summary["t_stat"]
    assert ranking.q_value.tolist() == pytest.approx(stats.false_discovery_control(ranking.p_value, method="by"))
    assert result["left_out"].factor.tolist() == ["slip", "none"]
    assert store.compute(["alpha158", "alpha360"], "600000").shape == (60, 2 + 158 + 360)


@given(st.floats(-8, 8), st.integers(1, 400), st.lists(st.floats(0, 1), min_size=2, max_size=30))
def test_p_and_q_values_are_scipys(t, freedom, p):
    assert p_value(t, freedom) == pytest.approx(2 * stats.t.sf(abs(t), freedom), abs=1e-8)
    assert q_values(np.array([*p, np.nan])) == pytest.approx(
        [*stats.false_discovery_control(p, method="by"), np.nan], nan_ok=True
    )
