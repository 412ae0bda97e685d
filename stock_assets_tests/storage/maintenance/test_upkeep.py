"""The backup engine, damage, retention, and copies of the store."""

import json
import os
import shutil
import sqlite3
from contextlib import closing
from datetime import timedelta

import duckdb
import pytest

import stock_assets
from stock_assets import StockAssetsError
from stock_assets.datasets import in_layer
from stock_assets.operations.housekeeping import keep_house
from stock_assets.storage.maintenance.integrity import in_standby
from stock_assets.storage.maintenance.retention import clear_orphans
from stock_assets.storage.writing import commit as committing
from stock_assets_tests.support.bench import STOCKS, WEEK, Bench, csv_bar, ig50_bar, in_sqlite
from stock_assets_tests.support.messages import has_message, message_with

pytestmark = pytest.mark.filterwarnings("ignore::stock_assets.StockAssetsWarning")
TABLES = ["kline", "stock_list", "quarantine", *(dataset.name for dataset in in_layer("analysis"))]


def tables(bench, version=None):
    return {
        name: bench.sql(
            f"SELECT {'* EXCLUDE (correlation_id)' if name == 'quarantine' else '*'} FROM {name} ORDER BY ALL", version
        )
        for name in TABLES
    }


def housekeeping(bench):
    with bench.writing() as opened:
        keep_house(opened.cleaning, opened.analysis)


def damage(bench, dataset):
    store = bench.store
    path = store.parquet.path(store.catalog.parts(dataset)[0].segment)
    path.write_bytes(path.read_bytes().replace(b"600007", b"600077")[:-1] + b"!")


@pytest.fixture
def filled(bench):
    bench.write_market(
        bar=lambda symbol, day: ig50_bar(day, h=1) if (symbol, day) == (STOCKS[0], WEEK[1]) else ig50_bar(day)
    )
    bench.run(WEEK[:4])
    return bench


@in_sqlite
@pytest.mark.parametrize("in_its_place", ["nothing", "a file", "an empty mount point"])
@pytest.mark.slow
def test_without_the_data_folder_a_commit_goes_to_sqlite_and_moves_back(bench, caplog, in_its_place):
    bench.import_bars(*(csv_bar(symbol, WEEK[0]) for symbol in STOCKS))
    folder = bench.home.path / "data"
    bench.tidies = True
    away = folder.rename(bench.folder / "away")
    {"a file": folder.touch, "an empty mount point": folder.mkdir}.get(in_its_place, lambda: None)()
    bench.import_bars(*(csv_bar(symbol, WEEK[1]) for symbol in STOCKS))
    assert "kline goes to SQLite" in caplog.text
    assert bench.sql("SELECT engine FROM versions WHERE dataset = 'kline'") == [("duckdb",), ("sqlite",)]
    assert len(bench.connect().bars(start=WEEK[1])) == 20
    for query in (
        "SELECT count(*) FROM kline",
        f"FROM kline WHERE symbol = '{STOCKS[0]}'",
        "FROM kline WHERE amount IS NULL",
    ):
        with pytest.raises(StockAssetsError, match=message_with("cannot be reached")):
            bench.connect().sql(query)
    with pytest.raises(StockAssetsError, match=message_with("cannot be reached")):
        bench.import_bars(csv_bar(STOCKS[0], WEEK[0], 10.1))
    assert "degraded" in bench.cli("status").stdout
    assert "cannot be reached" in json.loads(bench.cli("status", "--format", "json").stdout)["obstacles"][-1]

    folder.unlink() if folder.is_file() else shutil.rmtree(folder, ignore_errors=True)
    away.rename(folder)
    assert bench.sql("SELECT count(*) FROM kline") == [(40,)]
    housekeeping(bench)
    assert not in_standby(bench.store)
    assert bench.cli("verify").exit_code == 0
    with duckdb.connect(bench.home.path / "stock.duckdb", read_only=True) as notebook:
        assert notebook.sql("SELECT count(*) FROM kline").fetchall() == [(40,)]


@in_sqlite
def test_a_day_is_collected_without_the_folder_and_analysed_when_it_is_back(filled):
    folder = filled.home.path / "data"
    away = folder.rename(filled.folder / "away")
    filled.now = filled.now + timedelta(days=1)
    (error,) = filled.run(WEEK[4:]).errors
    assert has_message(error, "could not be computed")
    assert has_message(error, "cannot be reached")
    assert len(filled.connect().bars(start=WEEK[4])) == 20
    away.rename(folder)
    housekeeping(filled)
    assert filled.sql("SELECT max(last_day) FROM stock_history") == [(filled.now.date(),)]
    assert filled.refresh()["factors"] == 1


@pytest.mark.parametrize("dataset", ["kline", "quarantine", "reference_prices", "factors"])
@pytest.mark.slow
def test_damage_is_found_and_mended_by_housekeeping(filled, dataset):
    before = tables(filled)
    assert before["quarantine"]
    damage(filled, dataset)
    housekeeping(filled)
    assert tables(filled) == before
    assert filled.cli("verify").exit_code == 0


@pytest.mark.slow
def test_damage_that_raw_rows_cannot_mend_fails_reads_until_a_backup_or_the_source_does(filled):
    before = tables(filled)
    assert filled.cli("backup", filled.folder / "copy").exit_code == 0
    for mend in (
        lambda: filled.cli("verify", "--repair", "--from", filled.folder / "copy"),
        lambda: filled.run(WEEK[:4]),
    ):
        damage(filled, "kline")
        damage(filled, "raw/kline")
        housekeeping(filled)
        found = filled.cli("verify")
        assert found.exit_code == 1
        assert found.stdout.count("its checksum differs") == 2
        with pytest.raises(StockAssetsError, match="is damaged"):
            filled.connect().bars()
        mend()
        assert tables(filled) == before
        assert filled.sql("SELECT DISTINCT state FROM verdicts") == [("published",)]


def test_a_mount_point_with_a_stray_file_is_no_damage_but_a_lost_folder_can_be_replaced(filled):
    before = tables(filled)
    copy = filled.folder / "copy"
    filled.cli("backup", copy)
    shutil.rmtree(filled.home.path / "data")
    filled.write("home/data/.DS_Store", b"")
    with pytest.raises(StockAssetsError, match=message_with("must wait")):
        housekeeping(filled)
    assert "verify --lost" in filled.cli("restore", copy).stderr
    assert filled.cli("verify", "--lost", "--repair", "--from", copy).exit_code == 0
    assert tables(filled) == before


@in_sqlite
def test_rows_lost_from_sqlite_are_not_backed_up_and_come_back_with_a_restore(filled):
    filled.cli("backup", filled.folder / "copy")
    with closing(sqlite3.connect(filled.home.path / "stock.db")) as connection, connection:
        connection.execute("DELETE FROM stock_list WHERE rowid < 9")
    assert "lacks rows" in filled.cli("backup", filled.folder / "second").stderr
    assert has_message(filled.cli("verify").stdout, "lacks some of its rows")
    assert filled.cli("restore", filled.folder / "copy").exit_code == 0
    assert len(filled.sql("FROM stock_list")) == 20


def test_a_few_rows_do_not_replace_a_damaged_day_but_it_can_be_forgotten(filled):
    damage(filled, "kline")
    damage(filled, "raw/kline")
    assert filled.cli("verify", "--repair").exit_code == 1
    with pytest.raises(StockAssetsError, match="is damaged"):
        filled.import_bars(csv_bar(STOCKS[0], WEEK[0]))
    assert filled.cli("verify", "--repair", "--forget").exit_code == 0
    assert filled.sql("FROM kline") == []


def test_old_versions_and_raw_rows_go_and_what_is_kept_reads_the_same(bench):
    bench.configure(retention={"version_days": 10, "raw_days": 10})
    start = bench.now
    versions = {}
    for age, close in ((0, 10.1), (5, 10.2), (16, 10.3)):
        bench.now = start + timedelta(age)
        bench.import_bars(csv_bar(close=close))
        versions[close] = bench.version
    for age in (16, 20):
        bench.now = start + timedelta(age)
        housekeeping(bench)
    assert [bench.sql("SELECT close FROM kline", versions[close]) for close in (10.2, 10.3)] == [[(10.2,)], [(10.3,)]]
    with pytest.raises(StockAssetsError, match=message_with("was pruned")):
        bench.sql("FROM kline", versions[10.1])
    assert [len(list(bench.home.path.glob(f"data/{name}/*"))) for name in ("kline", "raw/kline")] == [2, 1]


@in_sqlite
def test_old_orphans_go_unless_the_catalog_is_lost(filled):
    home = filled.home.path
    before = tables(filled)
    old, young = (filled.write(f"home/data/kline/{name}.parquet", b"x") for name in ("old", "young"))
    for path in set(home.rglob("*.parquet")) - {young}:
        os.utime(path, (0, 0))
    assert clear_orphans(filled.store) == 1
    assert young.exists()
    assert not old.exists()
    assert tables(filled) == before
    for path in home.glob("catalog.db*"):
        path.unlink()
    assert clear_orphans(filled.store) == 0
    assert filled.store.sqlite.names()


def test_a_writer_whose_files_were_cleared_away_puts_them_again(bench, monkeypatch):
    put = committing.put_segment
    lost = []

    def put_and_lose_once(store, dataset, staged):
        segment = put(store, dataset, staged)
        if not lost:
            lost.append(store.parquet.delete(segment.name))
        return segment

    monkeypatch.setattr(committing, "put_segment", put_and_lose_once)
    bench.import_bars(csv_bar())
    assert bench.cli("verify").exit_code == 0


@pytest.mark.slow
def test_a_backup_restores_with_its_history_or_as_new_versions(filled, new_home_config):
    copy = filled.folder / "copy"
    result = filled.connect().screen("C > 0")
    assert filled.cli("backup", copy).exit_code == 0
    filled.import_bars(csv_bar(STOCKS[1], WEEK[0], 10.2))
    filled.refresh()
    assert filled.cli("backup", copy).exit_code == 0
    saved = tables(filled)
    version = filled.version

    fresh = Bench(filled.folder / "fresh", **new_home_config())
    assert fresh.cli("restore", copy).exit_code == 0
    assert fresh.version == version
    assert tables(fresh) == saved
    assert tables(fresh, result.version) == tables(filled, result.version)
    assert not any(fresh.refresh().values())
    assert len(fresh.connect().result(result.id)["hits"]) == 20
    assert fresh.cli("verify").exit_code == 0

    filled.run(WEEK[4:])
    later = tables(filled)
    newest = filled.version
    assert filled.cli("restore", copy).exit_code == 0
    filled.refresh()
    assert tables(filled) == saved
    assert tables(filled, newest) == later


def test_a_backup_goes_nowhere_that_it_could_do_harm(filled):
    filled.cli("backup", filled.folder / "copy")
    other = Bench(filled.folder / "other")
    for bench, arguments, message in (
        (filled, ["backup", filled.root], "neither empty nor"),
        (filled, ["backup", filled.home.path / "inner"], "inside the home"),
        (other, ["backup", filled.folder / "copy"], "versions that this home lacks"),
        (other, ["restore", filled.root], "no finished backup"),
    ):
        assert message in bench.cli(*arguments).stderr
    damage(filled, "kline")
    assert "checksum differs" in filled.cli("backup", filled.folder / "second").stderr


@in_sqlite
def test_a_home_that_was_moved_opens(filled):
    filled.cli("refresh")
    moved = filled.home.path.rename(filled.folder / "moved")
    assert len(stock_assets.connect(moved).bars()) == 79
    assert filled.cli("refresh", "--home", moved).exit_code == 0
    with duckdb.connect(moved / "stock.duckdb", read_only=True) as notebook:
        assert notebook.sql("SELECT count(*) FROM kline").fetchall() == [(79,)]
