import os
import subprocess
import sys
import time
from pathlib import Path

import duckdb
import pytest

from stock_assets_tests.support.bench import STOCKS, WEEK, csv_bar, python

WRITER = """
import sys
from datetime import date
from pathlib import Path
from stock_assets_tests.support.bench import *

folder, name, rounds = Path(sys.argv[1]), sys.argv[2], int(sys.argv[3])
bench = Bench(folder / name)
bench.home = Home(folder / "home")
days = bench.calendar.days(date(2026, 1, 5), WEEK[0])
for n in range(rounds):
    bench.tidies = n % 4 == 3
    bench.import_bars(csv_bar(name, days[n]))
"""
REPOSITORY = Path(__file__).parents[3]

pytestmark = pytest.mark.slow


def test_f30_f31_f32_three_writers_merge_into_the_same_120_partitions_while_a_reader_holds_on(bench):
    bench.tidies = True
    bench.import_bars(*(csv_bar(symbol, day) for symbol in STOCKS for day in WEEK[1:]))
    with duckdb.connect(bench.home.path / "stock.duckdb", read_only=True) as notebook:
        query = notebook.execute("SELECT close FROM kline, range(2000)")
        assert len(query.fetchmany(10)) == 10
        writers = [python(WRITER, bench.folder, s, 40, cwd=REPOSITORY, stdout=subprocess.DEVNULL) for s in STOCKS[:3]]
        counts = []
        while any(writer.poll() is None for writer in writers):
            counts += bench.sql("SELECT count(*) FROM kline")
            time.sleep(0.2)
        assert [writer.returncode for writer in writers] == [0, 0, 0]
        assert len(query.fetchall()) == 80 * 2000 - 10
        assert notebook.execute("SELECT count(*) FROM kline").fetchall() == [(80,)]
    assert counts == sorted(counts)
    with duckdb.connect(bench.home.path / "stock.duckdb", read_only=True) as notebook:
        assert notebook.execute("SELECT count(*) FROM kline").fetchall() == [(80 + 120,)]
    assert len({part.segment for part in bench.store.catalog.parts("kline")}) <= 23


@pytest.mark.skipif(os.name == "nt", reason="It forks")
def test_random_kills_lose_no_commit_and_tear_no_read_or_backup(bench):
    command = [sys.executable, "-m", "stock_assets_tests.support.kills", bench.folder, "12"]
    assert subprocess.run(command, cwd=REPOSITORY).returncode == 0


DIES_IN = """
import importlib, os, signal, sys
from pathlib import Path
from stock_assets_tests.support.bench import *

module = importlib.import_module("stock_assets.storage." + sys.argv[2])
original = getattr(module, sys.argv[3])
setattr(module, sys.argv[3], lambda *given: (original(*given), os.kill(os.getpid(), getattr(signal, "SIGKILL", 9))))
Bench.tidies = True
Bench(Path(sys.argv[1])).import_bars(*(csv_bar(symbol, close=11) for symbol in STOCKS))
"""


@pytest.mark.parametrize(
    ("module", "function", "close"),
    [
        ("writing.commit", "put_segment", 10),
        ("writing.commit", "save_verdicts", 10),
        ("reading.views", "_write_views", 11),
    ],
)
def test_a_writer_killed_at_each_stage_of_a_commit(bench, module, function, close):
    bench.import_bars(*map(csv_bar, STOCKS))
    assert python(DIES_IN, bench.folder, module, function, cwd=REPOSITORY).wait() in (-9, 9)
    assert bench.sql("SELECT close, count(*) FROM kline GROUP BY 1") == [(close, 20)]
    bench.import_bars(csv_bar(close=12))
    assert bench.sql("SELECT max(close) FROM kline") == [(12,)]
