"""The ways out of a full disk."""

import sqlite3
import subprocess

import pytest

from stock_assets.storage.catalog import sqlite
from stock_assets.storage.results.result_files import RESERVE
from stock_assets.storage.results.results import all_results
from stock_assets_tests.support.bench import FOR_STUDIES, WEEK, csv_bar, in_sqlite, python
from stock_assets_tests.support.messages import has_message

pytestmark = [in_sqlite, pytest.mark.filterwarnings("ignore::stock_assets.StockAssetsWarning")]
# No file can grow in this process.
WITHOUT_ROOM = """import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
from stock_assets.cli import main; main()"""
KILLED_WRITER = """import os, sqlite3, sys
connection = sqlite3.connect(sys.argv[1], isolation_level=None)
connection.execute("INSERT INTO pins VALUES ('in_the_log', 1, '2026-08-21')")
os.remove(sys.argv[1] + "-shm")
os._exit(0)"""


def without_room(bench, *arguments):
    process = python(WITHOUT_ROOM, "--home", bench.home.path, *arguments, stdout=subprocess.PIPE)
    return process.communicate()[0]


def test_status_and_sql_need_no_room_and_see_a_killed_writers_commits(bench):
    bench.import_bars(csv_bar())
    bench.import_text("list.csv", "ts_code,name,list_date", "600000.SH,模拟,20200102")
    assert has_message(without_room(bench, "status"), "The last finished trading day")
    assert "模拟" in without_room(bench, "sql", "FROM kline JOIN stock_list USING (symbol)")
    python(KILLED_WRITER, bench.home.path / "catalog.db").wait()
    assert "in_the_log" in without_room(bench, "pin")


def test_deleting_a_result_makes_its_own_room(bench, monkeypatch):
    bench.import_bars(*(csv_bar(day=day) for day in WEEK))
    bench.refresh(*FOR_STUDIES)
    saved = bench.connect().screen("C > 1")
    writing = sqlite.writing

    def full_until_the_reserve_is_gone(path):
        if (bench.home.path / RESERVE).exists():
            error = sqlite3.OperationalError("database or disk is full")
            error.sqlite_errorname = "SQLITE_FULL"
            raise error
        return writing(path)

    monkeypatch.setattr(sqlite, "writing", full_until_the_reserve_is_gone)
    assert bench.cli("results", "--delete", saved.id).exit_code == 0
    assert all_results(bench.store) == []
