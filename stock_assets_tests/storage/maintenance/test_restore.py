"""A home with everything that a user can save is backed up, spoilt in some ways, and restored."""

import json
import shutil
from datetime import timedelta

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import stock_assets
from stock_assets.config.home import Home
from stock_assets.market.clock import exchange_now
from stock_assets.storage.engines.json import editing_config
from stock_assets.storage.maintenance.retention import GRACE, prune, sweep
from stock_assets.storage.results import results
from stock_assets.storage.results.result_files import PAPER_DAY
from stock_assets.storage.store import Store
from stock_assets_tests.support.bench import FOR_STUDIES, STOCKS, Bench, csv_bar
from stock_assets_tests.support.history import DAYS as YEAR
from stock_assets_tests.support.messages import has_message
from stock_assets_tests.support.trading import listed

pytestmark = pytest.mark.filterwarnings("ignore::stock_assets.StockAssetsWarning")
DAYS = YEAR[100:130]
TABLES = ("kline", "stock_list", "corrections", "mine", "learnt", "reference_prices")


def run(bench, *arguments):
    result = bench.cli(*arguments)
    assert result.exit_code == 0, result.output
    return result.stderr


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    """The home and its backup."""
    bench = Bench(tmp_path_factory.mktemp("full"), history_start=str(DAYS[0]))
    bench.write("home/extensions/helpers/limits.csv", "name,value\n")
    bench.write("home/extensions/unused.py", "VALUE = 1\n")
    bench.configure(strategies={"top": {"rank": "C", "top": 2}}, screens={"dear": "C > 10"}, factors={"twice": "2 * C"})
    listed(bench, *STOCKS)
    bench.import_bars(
        *(csv_bar(s, d, 10 + (n * (m + 3) % 17) / 100) for n, s in enumerate(STOCKS) for m, d in enumerate(DAYS))
    )
    bench.refresh(*FOR_STUDIES)
    bench.connect().screen("dear")
    run(bench, "pin", "first")
    run(bench, "correct", "kline", STOCKS[0], DAYS[3], "close=10.2", "--reason", "By the exchange")
    bench.refresh(*FOR_STUDIES)
    run(bench, "import", bench.write("signal.csv", f"date,code,value\n{DAYS[1]},600000,1\n"), "--signal", "mine")
    connection = bench.connect()
    connection.train(["C", "RETURNS"], signal="learnt", horizon=1, train=10, test=10)
    backtest = connection.backtest("top", details=False)
    results.rename(bench.store, results.load(bench.store, backtest.id), "My best")
    connection.paper("top", DAYS[-3])
    connection.paper("top", DAYS[-2])
    run(bench, "backup", bench.folder / "backup")
    return bench


def everything(home, among=None):
    """Returns all that the user has saved. A version counts by what can be read at it."""

    def tables(as_of, names=("kline",)):
        connection = stock_assets.connect(home.path, as_of=as_of)
        return {name: connection.sql(f"FROM {name} ORDER BY ALL").to_csv() for name in names}

    store = Store(home)
    found = {"tables": tables(None, TABLES), "pin": tables("first")}
    for saved in results.all_results(store):
        if among and saved.id not in among:
            continue
        contents = [results.read_table(store, saved, name).to_pandas().to_csv() for name in saved.tables]
        found[saved.id] = saved.name, saved.summary, contents, tables(saved.version)
    for path in (*home.extensions.rglob("*.*"), *home.models.rglob("*.txt")):
        found[path.relative_to(home.path)] = path.read_bytes()
    return found | {("setting", key): value for key, value in json.loads(home.config.read_bytes()).items()}


def copy_of(full, folder):
    shutil.copytree(full.folder, folder, dirs_exist_ok=True)
    bench = Bench(folder)
    bench.configure(**full.config)
    return bench


def delete_results(bench):
    bench.cli("results", "--delete", "--older-than", 0)


def close_and_begin_anew(bench):
    bench.cli("paper", "top", "--close")
    bench.cli("paper", "top", "--date", DAYS[-3])


def close_and_delete(bench):
    bench.cli("paper", "top", "--close")
    bench.cli("paper", f"top-closed-{DAYS[-2]}", "--delete")


def change_bars_and_prune(bench):
    bench.import_bars(csv_bar(STOCKS[1], DAYS[2], 10.4))
    bench.cli("pin", "first", "--remove")
    later = exchange_now() + timedelta(days=9)
    prune(bench.store, later, 1, None)
    sweep(bench.store, later + 2 * GRACE)


def move_the_pin(bench):
    bench.cli("pin", "first", "--remove")
    bench.cli("pin", "first")


def rename_results(bench):
    for saved in results.of_kinds(bench.store, "screen", "backtest"):
        results.rename(bench.store, saved, "Another name")


def edit_settings_and_extensions(bench):
    with editing_config(bench.home.config) as values:
        values |= {"screens": {}, "factors": {"twice": "3 * C"}}
    bench.write("home/extensions/unused.py", "VALUE = 2\n")


def spoil(pattern):
    def spoil_files(bench):
        for path in bench.home.path.glob(pattern):
            path.write_bytes(b"spoilt" * 200)

    return spoil_files


def remove(name):
    return lambda bench: shutil.rmtree(bench.home.path / name, ignore_errors=True)


CHANGES = [
    delete_results,
    close_and_begin_anew,
    close_and_delete,
    change_bars_and_prune,
    move_the_pin,
    rename_results,
    edit_settings_and_extensions,
]
DAMAGE = [
    *map(spoil, ("results/*/*.parquet", "data/kline/*", "config.json", "catalog.db", "stock.db")),
    *map(spoil, ("extension_tables.json", "models/*/*")),
    *map(remove, ("results", "models", "extensions", ".")),
]


@pytest.mark.slow
@settings(max_examples=25)
@given(st.lists(st.sampled_from(CHANGES), unique=True), st.lists(st.sampled_from(DAMAGE), unique=True, max_size=3))
@example([delete_results, close_and_delete, change_bars_and_prune], [])
@example(CHANGES, DAMAGE[:3])
@example([], DAMAGE[:-1])
def test_a_restore_brings_everything_back(full, tmp_path_factory, changes, damage):
    bench = copy_of(full, tmp_path_factory.mktemp("spoilt"))
    for change in (*changes, *damage):
        change(bench)
    run(bench, "restore", bench.folder / "backup")
    expected = everything(full.home)
    restored = everything(bench.home, among=expected)
    assert {key: restored.get(key) for key in expected} == expected
    open_days = [saved for saved in results.of_kinds(bench.store, PAPER_DAY) if saved.name == "top"]
    assert len(open_days) == 2


def test_a_restore_into_a_home_with_another_history_brings_its_results_versions_too(full, bench):
    bench.import_bars(csv_bar("000901.SZ"))
    before = bench.version
    run(bench, "restore", full.folder / "backup")
    restored = everything(bench.home)
    expected = everything(full.home)
    del expected["setting", "sources"]
    assert {key: restored.get(key) for key in expected} == expected
    assert bench.sql("SELECT symbol FROM kline", as_of=before) == [("000901.SZ",)]


def test_a_new_home_keeps_the_settings_that_its_user_wrote(full, bench):
    bench.configure(benchmark="000905.SH", screens={"dear": "C > 20", "cheap": "C < 5"})
    assert "screens" in run(bench, "restore", full.folder / "backup")
    now = bench.opened.settings
    assert now.benchmark == "000905.SH"
    assert now.sources == bench.config["sources"]
    assert {name: screen.formula for name, screen in now.screens.items()} == {"dear": "C > 20", "cheap": "C < 5"}
    assert list(now.strategies) == ["top"]


def test_the_next_backup_keeps_what_the_home_has_lost_and_says_so(full, tmp_path):
    bench = copy_of(full, tmp_path)
    for change in (delete_results, close_and_delete, change_bars_and_prune, edit_settings_and_extensions):
        change(bench)
    said = run(bench, "backup", bench.folder / "backup")
    assert "Pins: 1." in said
    assert "extensions/unused.py, config.json" in said
    kept = everything(Home(bench.folder / "backup"))
    expected = everything(full.home)
    for key in ["pin", *(saved.id for saved in results.all_results(full.store))]:
        assert kept[key] == expected[key]
    (earlier,) = bench.folder.glob("backup/replaced/*/config.json")
    assert json.loads(earlier.read_bytes()) == full.config


def test_a_closed_paper_account_keeps_its_record_beside_a_new_one(full, tmp_path):
    bench = copy_of(full, tmp_path)
    close_and_begin_anew(bench)
    assert len(bench.connect().paper(f"top-closed-{DAYS[-2]}")["equity"]) == 2
    assert len(bench.connect().paper("top", DAYS[-3])["equity"]) == 1
    assert has_message(bench.cli("paper", "top", "--delete").stderr, "Only a closed account")
