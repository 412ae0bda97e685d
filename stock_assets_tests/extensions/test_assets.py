"""An extension's asset, from the shipped example to the mistakes that people make. The bars are synthetic."""

import inspect
import json
import logging
import re
from datetime import date

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stock_assets import StockAssetsError
from stock_assets.datasets import dataset_named
from stock_assets.examples import amount_surge
from stock_assets.extensions.registry import broken_extensions
from stock_assets.pipeline.user_tables import rows_of_frame
from stock_assets_tests.support.bench import WEEK, Bench, csv_bar
from stock_assets_tests.support.orchestration import failure, key

DAYS = [date(2026, 8, day) for day in (10, 11, 12, 13, 14)] + WEEK
SURGE = "analysis/my_amount_surge"
EXAMPLE = inspect.getsource(amount_surge)
# The first stock trades 1, 2, ... 10 million CNY. The second trades 1 million, and is halted on the third day.
SURGES = [6 / 3, 7 / 4, 8 / 5, 9 / 6, 10 / 7]


def bar(symbol, day, millions):
    return csv_bar(symbol, day, vol=1000 * millions, amount=1000 * millions)


@pytest.fixture
def bench(bench):
    rising = [bar("600000.SH", day, place + 1) for place, day in enumerate(DAYS)]
    bench.import_bars(*rising, *(bar("600001.SH", day, 1) for day in DAYS if day != DAYS[2]))
    bench.configure(extensions=["stock_assets.examples.amount_surge"])
    return bench


def edited(bench, *changes):
    text = EXAMPLE
    for old, new in zip(changes[::2], changes[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    bench.write("home/extensions/mine.py", text)
    bench.configure(extensions=["mine"])


def refresh(bench):
    with bench.writing() as opened:
        return opened.analysis.refresh_one(dataset_named("my_amount_surge"))


def fault_of(bench):
    """A mistake shows when the extension is loaded, or else when its table is computed."""
    assert bench.opened
    if broken_extensions():
        return broken_extensions()[0].fault
    with pytest.raises(StockAssetsError) as raised:
        refresh(bench)
    return str(raised.value)


def surges(bench, symbol="600000.SH", as_of=None):
    query = f"SELECT surge FROM my_amount_surge WHERE symbol = '{symbol}' AND trade_date >= '{WEEK[0]}'"
    return [surge for (surge,) in bench.sql(f"{query} ORDER BY trade_date", as_of)]


def test_the_example_is_stored_and_read_by_formulas_and_follows_a_correction(bench, caplog):
    with caplog.at_level(logging.INFO):
        assert bench.refresh()["my_amount_surge"] == 10
    assert "computed alone" not in caplog.text
    assert surges(bench) == pytest.approx(SURGES)
    assert surges(bench, "600001.SH") == [None, None, None, 1, 1]
    found = bench.connect().screen("MY_SURGE > 1.2", date=WEEK[-1])
    assert list(found["hits"]["symbol"]) == ["600000.SH"]

    before = bench.version
    bench.import_bars(bar("600000.SH", DAYS[1], 7))
    assert bench.refresh()["my_amount_surge"] == 6
    assert surges(bench) == pytest.approx([6 / 4, 7 / 5, *SURGES[2:]])
    assert surges(bench, as_of=before) == pytest.approx(SURGES)
    assert not any(bench.refresh().values())


def test_it_is_an_asset_that_computes_only_the_days_asked_for(bench, dagster):
    node = dagster.definitions.resolve_asset_graph().get(key(SURGE))
    assert node.parent_keys == {key("clean/kline")}
    assert "against its mean" in node.description
    assert dagster.materialize([SURGE], WEEK[1], WEEK[2]).success
    assert surges(bench) == pytest.approx(SURGES[1:3])
    assert dagster.colours(SURGE) == [None, "green", "green", None, None]
    assert refresh(bench) == 8


def test_a_day_without_bars_is_not_green(bench, dagster):
    result = dagster.materialize([SURGE], date(2026, 8, 7), DAYS[0])
    assert "kline is missing" in failure(result)
    assert dagster.colours(SURGE, [date(2026, 8, 7), DAYS[0]]) == ["red", "green"]


def test_an_edit_makes_the_table_stale_and_a_removal_keeps_it(bench, tmp_path):
    edited(bench)
    assert (refresh(bench), refresh(bench)) == (10, 0)
    edited(bench, "surge = amount /", "surge = 2 * amount /", "lookback=DAYS,", 'lookback=DAYS, engine="sqlite",')
    assert refresh(bench) == 10
    doubled = pytest.approx([2 * surge for surge in SURGES])
    assert surges(bench) == doubled

    assert bench.cli("backup", tmp_path / "copy").exit_code == 0
    other = Bench(tmp_path / "other")
    assert other.cli("restore", tmp_path / "copy").exit_code == 0
    assert (surges(other), refresh(other)) == (doubled, 0)

    bench.configure(extensions=[])
    assert bench.cli("backup", tmp_path / "copy").exit_code == bench.cli("verify").exit_code == 0
    assert surges(bench) == doubled


def test_stored_rows_cannot_be_given_another_type_or_key(bench):
    edited(bench, '"surge", "DOUBLE"', '"surge", "BIGINT"')
    assert bench.opened
    edited(bench)
    refresh(bench)
    edited(bench, '"surge", "DOUBLE"', '"surge", "BIGINT"')
    assert "have `surge` as DOUBLE, and not BIGINT" in fault_of(bench)
    edited(bench, "lookback=DAYS,", 'lookback=DAYS, key=["trade_date"],')
    assert "have the key symbol, trade_date" in fault_of(bench)
    assert surges(bench) == pytest.approx(SURGES)


def test_sql_runs_no_extension(bench):
    edited(bench)
    refresh(bench)
    bench.write("home/extensions/mine.py", "1 / 0")
    answer = bench.cli("sql", "SELECT count(*) AS n FROM my_amount_surge", "--format", "json")
    assert json.loads(answer.stdout) == [{"n": 19}]


def test_a_look_ahead_is_warned_of(bench, caplog):
    edited(bench, "amount.shift()", "amount.shift(-1)")
    with caplog.at_level(logging.INFO):
        refresh(bench)
    assert "other values of `surge` on 2026-08-17 when that day is computed alone" in caplog.text


def test_a_table_without_days_makes_every_day_stale_when_it_changes(bench):
    edited(bench, 'inputs=["kline"]', 'inputs=["kline", "stock_list"]')
    assert (refresh(bench), refresh(bench)) == (10, 0)
    bench.import_text("list.csv", "ts_code,name,list_date", "600000.SH,模拟,19991110")
    assert (refresh(bench), refresh(bench)) == (10, 0)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("DAYS = 5", "DAYS = five", r"at line 12 of .*mine.py: NameError"),
        ("DAYS = 5", "DAYS = ", r"SyntaxError: .*mine.py, line 12"),
        ("EXTENSION =", "extension =", "must define `EXTENSION"),
        ('"my_amount_surge"', '"technical"', "must start with my_ or ext_"),
        ('inputs=["kline"]', 'inputs="kline"', "`inputs` must be a list"),
        ('inputs=["kline"]', 'inputs=["kline_qfq"]', "which is a view"),
        ('inputs=["kline"]', 'inputs=["klines"]', "not among the tables"),
        ('inputs=["kline"]', 'inputs=["my_amount_surge"]', "in a circle"),
        ('inputs=["kline"]', 'inputs=["kline", "zjlrqs"]', None),
        ('["clean", "kline"]', '["clean", "zjlrqs"]', "reads clean/zjlrqs, which is not among the inputs"),
        ("lookback=DAYS,", "", "Give its table `lookback=5`"),
        ("partitions_def=trading_days,", "", "needs `partitions_def"),
        ('["analysis", TABLE.name]', '["surge"]', "has no asset for it"),
        ('values="amount"', 'values="amonut"', r"at line 35 of .*mine.py: KeyError"),
        ('rename("surge")', 'rename("surges")', "returned no column `surge`"),
        ('TABLE.name, "surge", desc', 'TABLE.name, "surg", desc', "The numbers of my_amount_surge are: surge"),
    ],
)
def test_a_mistake_is_named_and_stores_nothing(bench, old, new, message):
    edited(bench, old, new)
    if message is None:
        refresh(bench)
        assert bench.verdict(WEEK[0], "my_amount_surge").reason == "zjlrqs is missing"
    else:
        assert re.search(message, fault_of(bench))
    assert not bench.store.catalog.rows_by_day("my_amount_surge")


def test_the_order_of_rows_and_columns_and_the_index_do_not_matter(bench):
    assert bench.opened
    dataset = dataset_named("my_amount_surge")
    keys = st.tuples(st.sampled_from(["600000.SH", "000001.SZ"]), st.sampled_from(DAYS))

    @given(st.dictionaries(keys, st.floats(), min_size=1), st.permutations(dataset.names), st.booleans())
    def check(values, order, is_indexed):
        frame = pd.DataFrame([(s, pd.Timestamp(d), v) for (s, d), v in values.items()], columns=dataset.names)[order]
        rows = rows_of_frame(dataset, frame.set_index(list(dataset.key)) if is_indexed else frame, WEEK)
        finite = {at: value if abs(value) < float("inf") else None for at, value in values.items()}
        expected = [(*at, finite[at]) for at in sorted(values) if at[1] in WEEK]
        assert [tuple(row.values()) for row in rows.to_pylist()] == expected

    check()
    for symbols, message in (([1, 2], "leading zeros"), (["PF", "ZS"], "'PF'"), (["sh600000", "600000.SH"], "one row")):
        with pytest.raises(StockAssetsError, match=message):
            rows_of_frame(dataset, pd.DataFrame({"symbol": symbols, "trade_date": WEEK[0], "surge": 1.0}), WEEK)
