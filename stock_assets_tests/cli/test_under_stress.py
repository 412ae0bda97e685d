"""Damaged files, interruptions, full disks, huge outputs, piles of results and read-only homes."""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from datetime import timedelta

import duckdb
import pytest

from stock_assets import StockAssetsError
from stock_assets.cli.program import INTERRUPTED
from stock_assets.market.clock import exchange_now
from stock_assets.operations import status
from stock_assets.operations.housekeeping import keep_house
from stock_assets.pipeline.analysis import AnalysisStage
from stock_assets.storage.failures import FULL_DISK
from stock_assets.storage.writing.draft import Draft
from stock_assets_tests.support.bench import FOR_STUDIES, HEADER, STOCKS, WEEK, csv_bar, in_sqlite
from stock_assets_tests.support.messages import has_message, message_with

pytestmark = pytest.mark.filterwarnings("ignore::stock_assets.StockAssetsWarning")


@pytest.fixture
def stocked(bench):
    bench.import_bars(*(csv_bar(symbol, day, 10 + n / 100) for n, symbol in enumerate(STOCKS) for day in WEEK))
    bench.refresh(*FOR_STUDIES)
    return bench


@pytest.mark.parametrize("spoil", [lambda data: data[: len(data) // 2], lambda data: bytes(len(data) - 8) + data[-8:]])
def test_a_damaged_file_ends_a_command_in_one_line(stocked, spoil):
    (path,) = (stocked.home.path / "data/kline").iterdir()
    stocked.import_text("list.csv", "ts_code,name,list_date", f"{STOCKS[0]},模拟,20200102")
    before = stocked.connect().backtest("C").summary
    path.write_bytes(spoil(path.read_bytes()))
    # The cache has the bars as they were, so nothing reads the file until the cache is gone.
    assert stocked.connect().backtest("C").summary == before
    shutil.rmtree(stocked.home.path / "cache")
    for command in (["status"], ["backtest", "C"], ["sql", "SELECT sum(close) FROM kline"]):
        result = stocked.cli(*command)
        assert result.exit_code == 1
        assert result.stderr.count("\n") <= 1
        assert "verify --repair" in result.output
    with pytest.raises(StockAssetsError, match=message_with("verify --repair")):
        stocked.connect().backtest("C")


def test_ctrl_c_during_a_query_ends_a_refresh_in_one_line(bench, monkeypatch):
    def slow(_):
        duck = duckdb.connect()
        timer = threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT))
        timer.start()
        duck.execute("SELECT sum(hash(range)) FROM range(50000000)").fetchall()
        timer.join()

    monkeypatch.setattr(AnalysisStage, "refresh", slow)
    result = bench.cli("refresh")
    assert (result.exit_code, result.stderr) == (1, f"Error: {INTERRUPTED}\n")


@pytest.mark.parametrize(
    "error",
    [
        OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)),
        duckdb.IOException(f"IO Error: Could not write file: {os.strerror(errno.ENOSPC)}"),
        KeyboardInterrupt(),
    ],
)
def test_a_full_disk_or_ctrl_c_ends_an_import_in_one_line_and_stores_nothing(bench, monkeypatch, error):
    def fail(*_):
        raise error

    monkeypatch.setattr(Draft, "add", fail)
    result = bench.cli("import", bench.write("daily.csv", f"{HEADER}\n{csv_bar()}\n"))
    expected = INTERRUPTED if isinstance(error, KeyboardInterrupt) else FULL_DISK
    assert (result.exit_code, result.stderr, bench.version) == (1, f"Error: {expected}\n", 0)


def test_a_long_table_shows_its_first_rows_and_the_other_formats_give_all(bench):
    endless = bench.cli("sql", "FROM range(1000000) AS a, range(1000000) AS b")
    assert endless.stdout.count("\n") == 10_002
    assert "Only the first 10,000 rows are shown" in endless.stderr
    assert not bench.cli("sql", "FROM range(10000)").stderr
    assert bench.cli("sql", "FROM range(10001)", "--format", "csv").stdout.count("\n") == 10_002
    assert len(json.loads(bench.cli("sql", "FROM range(10001)", "--format", "json").stdout)) == 10_001


def test_a_results_files_have_checksums(stocked):
    result = stocked.connect().screen("C > 10.1")
    path = stocked.home.path / "results" / result.id / "hits.parquet"
    assert stocked.cli("verify").exit_code == 0
    path.write_bytes(path.read_bytes().replace(b"close", b"cloze"))
    with pytest.raises(StockAssetsError, match=message_with("its checksum differs")):
        result["hits"]
    checked = stocked.cli("verify")
    assert checked.exit_code == 1
    assert result.id in checked.stderr
    assert len(stocked.connect().screen("C > 10.1")["hits"]) == len(result["hits"]) == 9


def test_results_are_listed_deleted_and_let_go_by_age(stocked, monkeypatch):
    store = stocked.connect()
    folder = stocked.home.path / "results"
    first, second, third = (store.screen(f"C > {price}") for price in (10, 10.05, 10.1))
    assert len(json.loads(stocked.cli("results", "--format", "json").stdout)) == 3
    monkeypatch.setattr(status, "LARGE_RESULTS_BYTES", 1000)
    assert has_message(stocked.cli("status").stdout, "Saved results take")
    assert stocked.cli("results", "--delete").exit_code == 2
    assert stocked.cli("results", "none", "--delete").exit_code == 1
    assert "Deleted 0 results" in stocked.cli("results", "--delete", "--older-than", 1).stderr
    stocked.cli("results", first.id, "--delete")
    second.delete()
    assert stocked.sql("SELECT id FROM results") == [(third.id,)]
    assert list(folder.iterdir()) == [folder / third.id]
    for days, retention, left in ((400, {}, 1), (29, {"result_days": 30}, 1), (31, {"result_days": 30}, 0)):
        stocked.now = exchange_now() + timedelta(days)
        stocked.configure(retention=retention)
        with stocked.writing() as opened:
            keep_house(opened.cleaning, opened.analysis)
        assert len(stocked.sql("FROM results")) == len(list(folder.iterdir())) == left


@pytest.mark.slow
@in_sqlite
def test_a_read_only_home_is_queried_and_left_as_it_was(stocked):
    # Root may write anywhere, unless it gives that up.
    unprivileged = ["setpriv", "--bounding-set", "-dac_override"] if os.geteuid() == 0 else []
    paths = [stocked.home.path, *stocked.home.path.rglob("*")]

    def run(*arguments):
        command = [*unprivileged, sys.executable, "-m", "stock_assets", "--home", stocked.home.path, *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    for path in paths:
        path.chmod(path.stat().st_mode & ~0o222)
    try:
        assert run("sql", "SELECT count(*) AS n FROM kline", "--format", "csv").stdout == "n\n100\n"
        assert "kline" in run("status", "--all").stdout
        assert run("verify").returncode == 0
        screened = run("screen", "C > 10.185")
        assert STOCKS[19] in screened.stdout
        assert has_message(screened.stderr, "the result is not saved")
        assert run("refresh").stderr == "Error: The home is read-only. It can be queried, but not changed.\n"
        assert sorted(paths[1:]) == sorted(stocked.home.path.rglob("*"))
    finally:
        for path in paths:
            path.chmod(path.stat().st_mode | 0o200)
