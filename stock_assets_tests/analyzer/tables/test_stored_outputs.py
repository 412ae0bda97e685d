"""What is stored depends neither on how it was built nor on what came later."""

from datetime import date

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

from stock_assets import StockAssetsError
from stock_assets.datasets import dataset_named, factors, in_layer
from stock_assets.storage.writing import merge
from stock_assets.storage.writing.draft import Draft
from stock_assets_tests.support.bench import STOCKS, WEEK, csv_bar, flat_bar
from stock_assets_tests.support.history import DAYS, feed, history

pytestmark = pytest.mark.filterwarnings("ignore::stock_assets.StockAssetsWarning")


def outputs(bench, last=DAYS[-1]):
    return {d.name: bench.sql(f"FROM {d.name} WHERE trade_date <= '{last}' ORDER BY ALL") for d in in_layer("analysis")}


def test_every_factor_has_values_where_its_inputs_are_stored(year):
    counts = year.connect().sql("FROM factors").count()
    assert len(counts) == len(factors.DATASET.columns) + 158 + 1
    assert counts.min() > 100


@pytest.mark.slow
def test_day_by_day_equals_a_rebuild(bench, year):
    bench.configure(**{key: year.config[key] for key in ("alpha158", "factors", "model_choice")})
    tables = history()
    feed(bench, tables, last=DAYS[-5])
    for before, day in zip(DAYS[-5:], DAYS[-4:], strict=False):
        feed(bench, tables, before + (DAYS[-1] - DAYS[-2]), day)
    assert outputs(bench) == outputs(year)


@pytest.mark.slow
def test_nothing_after_a_day_changes_anything_up_to_it(bench, year):
    bench.configure(**{key: year.config[key] for key in ("alpha158", "factors", "model_choice")})
    day = DAYS[-40]
    ours = history()
    other = history(seed=1)
    feed(bench, ours, last=day)
    prices = ["open", "high", "low", "close", "pre_close", "amount"]
    # Every stock splits, and one more is listed.
    other["daily"][prices] = (other["daily"][prices] / 2).round(2)
    other["daily"]["ts_code"] = other["daily"].ts_code.replace("600007.SH", "600008.SH")
    other["dividend"]["stk_div"] = 1
    feed(bench, other, first=DAYS[-39])
    # It is all computed again, now with the later rows in the store.
    bench.configure(factors=year.config["factors"] | {"spare": "C"}, model_choice={})
    bench.refresh()
    bench.configure(factors=year.config["factors"])
    bench.configure(model_choice=year.config["model_choice"])
    with bench.store.catalog.writing() as connection:
        connection.execute("DELETE FROM verdicts WHERE dataset = 'market_regime'")
    computed = bench.refresh()
    assert computed["factors"] == computed["market_regime"] == computed["model_choice"] == len(DAYS)
    assert outputs(bench, day) == outputs(year, day)
    assert outputs(bench) != outputs(year)

    for home in (bench, year):
        stored = home.connect().sql(f"FROM technical WHERE trade_date <= '{day}' ORDER BY ALL")
        whole = home.connect().compute(["macd_hist", "kdj_j"]).query("trade_date <= @stored.trade_date.max()")
        for name, decimals in (("macd_hist", 4), ("kdj_j", 3)):
            assert np.array_equal(whole[name].round(decimals), stored[name], equal_nan=True)
    for options in (
        {"rank": "mine", "top": 5},
        {"rank": "MODEL_CHOICE", "top": 5},
        {"entry": "C > ma20", "exit": "C < ma20"},
    ):
        a, b = (home.connect().backtest(**options)["equity"].set_index("trade_date") for home in (bench, year))
        assert a[: str(day)].equals(b[: str(day)])
        assert not a.equals(b)


def test_a_null_factor_says_why(bench):
    bench.import_bars(*(flat_bar(STOCKS[0], day, 10, 10) for day in WEEK))
    bench.configure(factors={"move": "DELTA(C, 2) / STD(C, 3)"})
    bench.refresh()
    first, *_, last = (row[0] for row in bench.sql("SELECT why_null FROM factors ORDER BY trade_date"))
    assert "move: too few bars" in first
    assert "move: undefined" in last
    assert "size: no total_shares" in last
    assert "main_flow_20: no flow_main_net" in last


def test_a_report_counts_from_the_day_after_it_and_its_shares_follow_a_bonus_issue(bench):
    a = STOCKS[0]
    bench.import_bars(*(flat_bar(a, day, *[20 if day < WEEK[3] else 10] * 2) for day in WEEK))
    bench.import_text(
        "dividend.csv", "ts_code,ex_date,cash_div_tax,stk_div", f"{a},20260105,0.1,0", f"{a},{WEEK[3]},0,1"
    )
    bench.import_text(
        "balance.csv",
        "ts_code,ann_date,end_date,total_assets,total_share,total_hldr_eqy_exc_min_int",
        f"{a},{WEEK[1]},20260630,9000,1000,5000",
    )
    bench.refresh()
    assert bench.sql("SELECT bp FROM factors ORDER BY trade_date") == [(None,), (None,), (0.25,), (0.25,), (0.25,)]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"factors": {"mine": "MA(CLOES, 5)"}}, "factors: In mine: CLOES is unknown"),
        ({"factors": {"why_null": "C"}}, "already has a column"),
        ({"screens": {"cheap": "C"}}, "screens.cheap: 'C' is a number"),
        ({"strategies": {"idle": {"top": 5}}}, "strategies.idle: It needs `rank`"),
    ],
)
def test_a_bad_formula_in_the_settings_is_told_before_any_run(bench, settings, message):
    bench.configure(**settings)
    with pytest.raises(StockAssetsError, match=message):
        bench.opened.check_config()


def test_our_factors_keep_seven_digits_and_a_users_own_keeps_all(bench):
    bench.configure(factors={"mine": "AMOUNT + 0.01"})
    bench.import_bars(
        *(csv_bar(day=day, close=10 + n / 100, vol=123_456_789, amount=123_456_789) for n, day in enumerate(WEEK))
    )
    bench.import_bars(csv_bar(day=date(2026, 8, 14), close=9.99))
    bench.refresh()
    ((reversal, mine),) = bench.sql("SELECT reversal_5, mine FROM factors ORDER BY trade_date DESC LIMIT 1")
    exact = bench.connect().compute("reversal_5").reversal_5.iloc[-1]
    assert reversal == float(np.float32(exact)) != exact
    assert mine == 123_456_789_000.01


def test_a_frame_of_computed_values_can_be_changed(year):
    store = year.connect()
    formulas = {"close": "C", "again": "C", "mean": "MA(C, 3)"}
    frame = store.compute(formulas)
    before = frame.copy()
    frame.loc[0, ["symbol", "trade_date", "close", "mean"]] = ["other", pd.Timestamp("2000-01-03"), -1.0, -1.0]
    frame["mean"] *= 2
    assert frame.again.equals(before.again)
    pd.testing.assert_frame_equal(store.compute(formulas), before, check_exact=True)
    assert before.dtypes[:2].equals(store.sql("SELECT symbol, trade_date FROM kline").dtypes)


def test_a_wide_table_that_is_rewritten_in_slices_keeps_every_row_in_order(year, tmp_path, monkeypatch):
    monkeypatch.setattr(merge, "ROW_GROUP_ROWS", 1000)
    store = year.store
    dataset = dataset_named("factors")
    with store.connect() as duck, Draft(dataset, tmp_path) as draft:
        rows = f"FROM ({store.select(duck, dataset, store.catalog.parts('factors'))}) WHERE year(trade_date) = 2025"
        (staged,) = merge.stage_query(duck, draft, rows)
        assert pq.read_metadata(staged.path).num_row_groups > 2
        written = duck.read_parquet(str(staged.path)).to_arrow_table()
        expected = duck.sql(f"{rows} ORDER BY symbol, trade_date").to_arrow_table()
        assert written.schema.field("size").type == "float"
        assert written.cast(expected.schema).equals(expected)
