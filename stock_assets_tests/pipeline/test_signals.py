"""A user's own values, as a table and a formula field."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import stock_assets
from stock_assets import StockAssetsError, StockAssetsWarning
from stock_assets.collector.files.signals import signal_in_file, signal_in_frame
from stock_assets.orchestrator.build import build_definitions
from stock_assets_tests.support.bench import FOR_STUDIES, STOCKS, WEEK, Bench, csv_bar
from stock_assets_tests.support.messages import message_with
from stock_assets_tests.support.orchestration import key

pytestmark = pytest.mark.filterwarnings("ignore::stock_assets.StockAssetsWarning")
A = "000001.SZ"
B = "600000.SH"
LONG = pd.DataFrame({"trade_date": pd.to_datetime(WEEK[:2] + WEEK[:1]), "symbol": [A, A, B], "score": [0.5, -1.0, 2.0]})
ROWS = [(A, WEEK[0], 0.5), (A, WEEK[1], -1.0), (B, WEEK[0], 2.0)]
WIDE = LONG.pivot(index="trade_date", columns="symbol", values="score")
QLIB = (
    LONG.assign(symbol=["SZ000001", "SZ000001", "SH600000"])
    .set_index(["trade_date", "symbol"])
    .rename_axis(["datetime", "instrument"])
)
FRAMES = {
    "long": LONG,
    "long, with codes as numbers": LONG.assign(
        symbol=[1, 1, 600000], name="名", trade_date=[20260817, 20260818, 20260817]
    ),
    "long, in Chinese": LONG.set_axis(["日期", "代码", "动量"], axis=1),
    "long, late in London": LONG.assign(trade_date=(LONG.trade_date - pd.Timedelta(hours=2)).dt.tz_localize("UTC")),
    "wide": WIDE,
    "wide, with no names": WIDE.rename_axis(index=None, columns=None).set_axis(["000001", "600000"], axis=1),
    "wide, with a row for each stock": WIDE.T,
    "Qlib's, with its label": QLIB.assign(label=9.0),
    "Qlib's series": QLIB.score,
    "a series with no names": QLIB.score.rename(None).rename_axis([None, None]).swaplevel(),
}


def listed(table):
    return sorted(tuple(row.values()) for row in table.to_pylist())


@pytest.mark.parametrize("form", FRAMES)
def test_every_form_gives_the_same_rows_from_a_frame_and_from_a_file(form, tmp_path):
    frame = FRAMES[form]
    assert listed(signal_in_frame(frame, "mine")) == ROWS
    frame.to_csv(tmp_path / "a.csv", encoding="gbk")
    pd.DataFrame(frame).rename(columns=str).to_parquet(tmp_path / "a.parquet")
    for name in ("a.csv", "a.parquet"):
        assert listed(signal_in_file(tmp_path / name, "mine", None)) == ROWS, name


@settings(max_examples=30)
@given(st.lists(st.floats() | st.none(), min_size=6, max_size=6))
def test_any_finite_number_comes_back_exactly(tmp_path_factory, values):
    wide = pd.DataFrame(np.array([1.0, 2.0, *values], float).reshape(4, 2), WEEK[:4], [A, B])
    path = tmp_path_factory.getbasetemp() / "signal.csv"
    wide.to_csv(path)
    expected = sorted((s, day, v) for (day, s), v in wide.stack().items() if np.isfinite(v))
    assert listed(signal_in_file(path, "mine", None)) == listed(signal_in_frame(wide, "mine")) == expected


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (LONG.assign(value=1), "other columns are score, value"),
        (LONG.assign(score=["1", "high", "2"]), "'high' is not a number"),
        (LONG.assign(symbol=[A, "茅台", B]), "'茅台' is not a symbol"),
        (LONG.assign(trade_date="08/07/2026"), "year first"),
        (LONG.assign(trade_date="2026-08-17"), "different values for 000001.SZ on 2026-08-17"),
        (LONG.assign(trade_date=["2026-08-17", "2099-01-05", "2026-08-17"]), "2099-01-05"),
        (LONG.drop(columns="trade_date"), "no column of dates"),
        (LONG.assign(score=np.nan), "no values"),
        (WIDE.set_axis([A, A], axis=1), "same as another"),
        ([1, 2], "not a pandas"),
    ],
)
def test_a_bad_frame_is_refused_with_its_cause_and_leaves_no_trace(bench, frame, message):
    with pytest.raises(StockAssetsError, match=message):
        bench.connect().add_signal("mine", frame)
    assert "mine" not in bench.store.tables


@pytest.mark.parametrize("name", ["kline", "close", "versions", "order", "alpha158", "nul", "a-b", "../x", "quiet"])
def test_a_name_that_is_taken_or_unsafe_is_refused(bench, name):
    bench.configure(factors={"quiet": "C"})
    with pytest.raises(StockAssetsError, match=r"already|cannot be the name"):
        bench.connect().add_signal(name, LONG)


def test_values_are_merged_or_replaced_and_every_version_stays(bench):
    store = bench.connect()
    rows = "FROM mine ORDER BY ALL"
    first = store.add_signal("Mine", LONG)
    assert store.add_signal("mine", WIDE) == first
    with pytest.warns(StockAssetsWarning, match="1 earlier values of other stocks stay"):
        store.add_signal("mine", LONG[:1].assign(score=7))
    assert bench.sql(rows) == [(A, WEEK[0], 7), *ROWS[1:]]
    store.add_signal("mine", LONG[2:], replace=True)
    assert bench.sql(rows) == ROWS[2:]
    assert bench.sql(rows, first) == ROWS
    assert bench.cli("rollback", first).exit_code == 0
    assert bench.sql(rows) == ROWS


def test_a_closed_days_value_counts_from_the_next_trading_day(bench):
    frame = pd.DataFrame({A: [1, 2, 3], B: [4, 5, np.nan]}, ["2026-08-15", "2026-08-16", "2026-08-17"])
    with pytest.warns(StockAssetsWarning, match=message_with("market was closed")):
        bench.connect().add_signal("mine", frame)
    assert bench.sql("FROM mine ORDER BY ALL") == [(A, WEEK[0], 3), (B, WEEK[0], 5)]


@pytest.fixture
def scored(bench):
    bench.import_bars(*(csv_bar(symbol, day, 10 + n / 100) for n, symbol in enumerate(STOCKS[:4]) for day in WEEK))
    bench.refresh(*FOR_STUDIES)
    rows = (f"{day},{symbol[:6]},{n}" for n, symbol in enumerate(STOCKS[:4]) for day in WEEK)
    assert (
        bench.cli("import", bench.write("s.csv", "\n".join(("date,code,score", *rows))), "--signal", "mine").exit_code
        == 0
    )
    return bench


def test_a_signal_is_a_field_in_the_lineage_and_is_followed_by_impact(scored):
    scored.configure(screens={"best": "RANK(mine) = 1"}, strategies={"top": {"rank": "mine", "top": 1}})
    graph = build_definitions(scored.home).resolve_asset_graph()
    assert graph.get(key("clean/mine")).child_keys == {key("screens/best"), key("strategies/top"), key("orders/top")}
    assert scored.connect().screen("best")["hits"].symbol.tolist() == [STOCKS[3]]
    said = scored.cli("import", scored.write("s_20260821.csv", "code,mine\n600000,9"), "--signal", "mine").stderr
    assert f"impact {scored.version}" in said
    changes = scored.connect().impact(scored.version)["screens"]
    assert changes[["symbol", "change"]].values.tolist() == [[STOCKS[0], "entered"], [STOCKS[3], "left"]]
    scored.configure(factors={"twice": "2 * mine"})
    assert "A stored factor cannot read MINE" in scored.cli("refresh").stderr


@pytest.mark.slow
def test_the_other_commands_take_a_signal_in_their_stride(scored, tmp_path):
    assert "600001.SH" in scored.cli("sql", "FROM mine").stdout
    for command in (["refresh"], ["verify"], ["replay"], ["explain", "mine", "600001", "2026-08-18"]):
        result = scored.cli(*command)
        assert result.exit_code == 0, (command, result.output)
    assert scored.cli("backup", tmp_path / "copy").exit_code == 0
    other = Bench(tmp_path / "other")
    assert other.cli("restore", tmp_path / "copy").exit_code == 0
    assert other.connect().compute("mine", "600002").mine.tolist() == [2] * 5


def test_a_study_takes_a_frame_and_can_be_run_again(scored):
    store = stock_assets.connect(scored.home.path)
    frame = store.sql("FROM mine").assign(value=lambda rows: -rows.value)
    given = store.backtest(frame, top=1)
    named = store.backtest("-mine", top=1)
    assert given["trades"].equals(named["trades"])
    assert given["holdings"].symbol.tolist() == STOCKS[:1]
    assert scored.cli("rerun", given.id).exit_code == 0
    assert store.backtest(frame.assign(value=frame.value * 2), top=1).id != given.id
    with pytest.raises(StockAssetsError, match=message_with("handed a frame")):
        store.compute("GIVEN_SIGNAL")
