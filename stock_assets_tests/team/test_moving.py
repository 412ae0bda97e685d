import json
import shutil

import pytest

import stock_assets
from stock_assets import StockAssetsError
from stock_assets.storage.maintenance import moving
from stock_assets.storage.reading.snapshot import table_names
from stock_assets_tests.support.bench import STOCKS, WEEK, Bench, csv_bar
from stock_assets_tests.support.messages import has_message, message_with

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::stock_assets.StockAssetsWarning")]


def everything(bench, version=None):
    return {name: bench.sql(f"FROM {name} ORDER BY ALL", version) for name in table_names(bench.store)}


@pytest.fixture
def used(tmp_path, postgres_server):
    """It has two versions of a bar, and its config names an empty database."""
    bench = Bench(tmp_path)
    bench.write_market()
    bench.run(WEEK[:4])
    bench.cli("pin", "early")
    bench.import_bars(csv_bar(STOCKS[0], WEEK[0], 10.2))
    bench.configure(postgres={"url": postgres_server.new_database()})
    return bench


def test_every_version_moves_and_a_backup_is_the_way_back(used):
    before = everything(used), everything(used, "early")
    assert "move-catalog" in used.cli("refresh").stderr
    used.connect()._store.journal.write("INSERT INTO alerts VALUES (?, '', '', 'sent')", [["told"]])
    late_writer = used.connect()._store
    assert used.cli("move-catalog").exit_code == 0
    assert not list(used.home.path.glob("*.db"))
    assert (everything(used), everything(used, "early")) == before
    assert used.store.journal.rows("SELECT key, sent_to FROM alerts") == [("told", "sent")]
    with (
        pytest.raises(StockAssetsError, match=message_with("has been moved")),
        late_writer.catalog.writing() as connection,
    ):
        connection.execute("DELETE FROM pins")
    assert "already" in used.cli("move-catalog").stderr
    assert used.cli("verify").exit_code == 0

    assert not used.run(WEEK[4:]).errors
    copy = used.folder / "copy"
    assert used.cli("backup", copy).exit_code == 0
    assert "postgres" not in json.loads((copy / "config.json").read_bytes())
    laptop = Bench(used.folder / "laptop")
    assert laptop.cli("restore", copy).exit_code == 0
    assert everything(laptop) == everything(used)


def test_a_move_that_is_cut_short_changes_nothing_and_can_be_repeated(used, monkeypatch):
    before = everything(used)
    with monkeypatch.context() as patch:
        patch.setattr(moving, "mark_shared", lambda home: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            used.cli("move-catalog")
    assert everything(used) == before
    assert used.cli("move-catalog").exit_code == 0
    assert everything(used) == before


def test_a_backup_made_in_sqlite_restores_into_postgres(used, postgres_server):
    used.configure(postgres={})
    used.cli("backup", used.folder / "copy")
    fresh = Bench(used.folder / "fresh", postgres={"url": postgres_server.new_database()})
    assert fresh.cli("restore", used.folder / "copy").exit_code == 0
    assert everything(fresh) == everything(used)
    assert fresh.cli("verify").exit_code == 0
    assert not list(fresh.home.path.glob("*.db"))


def test_a_home_never_opens_another_catalog_than_its_own(used, postgres_server):
    url = used.config["postgres"]["url"]
    used.cli("move-catalog")
    copy = used.folder / "copy"
    shutil.copytree(used.home.path, copy)
    for home in (copy, Bench(used.folder / "other", postgres={"url": url}).home.path):
        with pytest.raises(StockAssetsError, match=message_with("at the same path")):
            stock_assets.connect(home)
    for keys, message in (
        ({}, "has no postgres.url"),
        ({"url": postgres_server.new_database()}, "does not have this home's catalog"),
        ({"url": url.replace("s3cret", "s3cret!")}, "password authentication failed"),
        ({"url": url.replace("%40", "@")}, "write @ as %40"),
        ({"url": url.replace("%40", "/")}, "write @ as %40"),
        ({"url": url.replace("%40", "%")}, "write @ as %40"),
    ):
        used.configure(postgres=keys)
        said = used.cli("sql", "FROM kline").stderr
        assert message in said
        assert "s3cret" not in said


def test_a_notebook_outlives_a_restart_of_the_server(used, postgres_server):
    used.cli("move-catalog")
    notebook = used.connect()
    postgres_server.stop()
    try:
        with pytest.raises(StockAssetsError, match=message_with("could not be read")):
            notebook.bars()
    finally:
        postgres_server.start()
    assert len(notebook.bars()) == 80


def test_workers_need_both_servers(bench):
    assert has_message(bench.cli("worker").stderr, "needs postgres.url and workers.broker_url")
    for url in ("amqp://:s3cret@127.0.0.1", "redis://:s3cret#1@127.0.0.1", "redis://:s3cret?@127.0.0.1"):
        bench.configure(workers={"broker_url": url})
        said = bench.cli("worker").stderr
        assert has_message(said, "must look like redis://")
        assert "s3cret" not in said
