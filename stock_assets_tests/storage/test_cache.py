"""Whatever happens to the cache, results are the same to the bit."""

import os
import shutil
import time

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stock_assets import StockAssetsError
from stock_assets.analyzer.panel import blocks, market
from stock_assets.research import runner
from stock_assets.storage import cache
from stock_assets.storage.cache import Cache
from stock_assets.storage.engines import sqlite
from stock_assets.storage.maintenance.integrity import verify
from stock_assets_tests.support.bench import Bench
from stock_assets_tests.support.history import feed, history

pytestmark = pytest.mark.filterwarnings("ignore::stock_assets.StockAssetsWarning")


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    bench = Bench(tmp_path_factory.mktemp("filled"))
    feed(bench, history())
    return bench


@pytest.fixture
def home(filled, tmp_path, monkeypatch):
    shutil.copytree(filled.home.path, tmp_path / "home")
    monkeypatch.setattr(sqlite, "MANY_ROWS", 1)
    return Bench(tmp_path)


def findings(bench, as_of=None):
    """Each study has a connection of its own, as each command has."""
    options = {
        "screen": {"formula": "C > MA(C, 5) AND ep > 0"},
        "factor": {"formula": "reversal_5"},
        "backtest": {"rank": "-size", "top": 3},
    }
    found = [bench.opened.studies(as_of).find(bench.opened.settings.study(*each)[0])[1] for each in options.items()]
    tables = [{name: repr(table.to_pydict()) for name, table in each.tables.items()} for each in found]
    return tables, [(repr(each.summary), each.cautions) for each in found]


def uncached(bench, monkeypatch, as_of=None):
    with monkeypatch.context() as patch:
        patch.setattr(Cache, "__init__", lambda self, *folders: setattr(self, "_folder", None))
        return findings(bench, as_of)


def correct_a_close(bench):
    bar = bench.connect().sql("FROM kline WHERE low < close ORDER BY trade_date DESC, symbol LIMIT 1").iloc[0]
    said = bench.cli("correct", "kline", bar.symbol, f"{bar.trade_date:%F}", f"close={bar.low}", "--reason", "a test")
    assert said.exit_code == 0
    bench.refresh()


def test_a_cache_that_is_deleted_cut_short_half_written_or_mixed_up_changes_nothing(home, monkeypatch):
    expected = uncached(home, monkeypatch)
    folder = home.home.path / "cache"
    assert findings(home) == expected
    with monkeypatch.context() as patch:
        patch.setattr(cache, "_write", lambda *_: pytest.fail("It was all in the cache"))
        assert findings(home) == expected
    paths = sorted(folder.iterdir())
    contents = [path.read_bytes() for path in paths]
    for place, (path, content) in enumerate(zip(paths, contents, strict=True)):
        half = len(content) // 2
        spoilt = (
            b"",
            content[:half],
            content[:half].ljust(len(content) - 4, b"\0") + content[-4:],
            contents[place - 1],
        )
        path.write_bytes(spoilt[place % 4])
    assert len(paths) > 30
    assert findings(home) == expected
    shutil.rmtree(folder)
    folder.write_text("A file is in the folder's place, so nothing can be kept.")
    assert findings(home) == expected


def test_a_stale_cache_serves_only_the_version_that_it_is_of(home, monkeypatch):
    first = home.version
    before = findings(home)
    correct_a_close(home)
    assert before[0] != findings(home)[0]
    assert findings(home) == uncached(home, monkeypatch)
    assert findings(home, first) == uncached(home, monkeypatch, first)
    assert findings(home, first)[0] == before[0]


def test_what_was_read_from_a_file_is_not_kept_once_the_file_is_found_damaged(home):
    findings(home)
    path = next((home.home.path / "data/kline").iterdir())
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    assert len(verify(home.store)) == 1
    with pytest.raises(StockAssetsError, match="verify --repair"):
        home.connect().backtest("C")


def test_a_commit_in_the_middle_of_a_study_reaches_neither_it_nor_the_cache(home, monkeypatch):
    first = home.version
    expected = uncached(home, monkeypatch)
    lay_out = blocks.layout_of
    shutil.rmtree(home.home.path / "cache", ignore_errors=True)

    def commit_meanwhile(*arguments):
        monkeypatch.setattr(blocks, "layout_of", lay_out)
        correct_a_close(home)
        return lay_out(*arguments)

    monkeypatch.setattr(blocks, "layout_of", commit_meanwhile)
    assert findings(home, first)[0] == expected[0]
    assert home.version > first
    assert findings(home) == uncached(home, monkeypatch)


def test_reading_a_year_at_a_time_gives_the_same(home, monkeypatch):
    expected = uncached(home, monkeypatch)
    monkeypatch.setattr(market, "_ROWS_READ_AT_ONCE", 1)
    assert uncached(home, monkeypatch) == expected


@pytest.mark.parametrize(
    "formula",
    [
        "CROSS(MA(C, 3), MA(C, 10)) OR V > REF(V, 25)",
        "RANK(C / REF(C, 20)) > 0.5 AND LIST_DAYS > 0 OR NOT LIMIT_UP",
        "SUM(RETURNS, 30) > -1 AND HHV(H, 60) >= H",
        "SLOW: EMA(C, 30); XG: C > 0",
    ],
)
def test_a_screen_on_recent_bars_equals_one_on_them_all(home, formula, monkeypatch):
    days = sorted(home.store.catalog.rows_by_day("kline"))[160::19]
    tails = []
    choose = runner.tail_of_screen
    monkeypatch.setattr(runner, "tail_of_screen", lambda *given: tails.append(choose(*given)) or tails[-1])
    recent = [home.connect().screen(formula, date=day) for day in days]
    assert all(tails) != ("EMA" in formula)
    monkeypatch.setattr(runner, "tail_of_screen", lambda *_: None)
    for day, found in zip(days, recent, strict=True):
        whole = home.connect().screen(formula, date=day)
        pd.testing.assert_frame_equal(found["hits"], whole["hits"], check_exact=True)
        assert (found.summary, found.cautions) == (whole.summary, whole.cautions)


@given(st.lists(st.floats(), max_size=40), st.integers(0), st.integers(1, 255))
def test_no_changed_byte_is_believed(tmp_path_factory, values, place, change):
    folder = tmp_path_factory.mktemp("cache")
    made = {"x": np.array(values), "names": np.array(["贵州茅台"])}
    Cache(folder).arrays("name", lambda: made, "state")
    Cache(folder).arrays("name", pytest.fail, "state")["x"][:] = 7
    assert Cache(folder).arrays("name", pytest.fail, "state")["x"].tobytes() == made["x"].tobytes()
    (path,) = folder.iterdir()
    content = bytearray(path.read_bytes())
    content[place % len(content)] ^= change
    path.write_bytes(content)
    assert Cache(folder).arrays("name", lambda: {"again": np.ones(1)}, "state").keys() == {"again"}


def test_an_entry_of_another_state_is_replaced(tmp_path):
    assert Cache(tmp_path).value("name", lambda: 1, "Monday") == 1
    assert Cache(tmp_path).value("name", lambda: 2, "Tuesday") == 2
    assert Cache(tmp_path).value("name", pytest.fail, "Tuesday") == 2
    assert len(list(tmp_path.iterdir())) == 1


def test_entries_go_after_a_month_and_large_ones_when_there_are_too_many(tmp_path, monkeypatch):
    kept = Cache(tmp_path)

    def large():
        return {"x": np.zeros(2**17)}

    kept.value("old", lambda: 1, None)
    for path in tmp_path.iterdir():
        os.utime(path, (time.time() - 31 * 86_400,) * 2)
    kept.value("small", lambda: 1, None)
    monkeypatch.setattr(cache, "MOST_BYTES", 2.5 * 2**20)
    for name in "abc":
        kept.arrays(name, large, None)
    assert sorted(path.stat().st_size >> 20 for path in tmp_path.iterdir()) == [0, 1, 1]
