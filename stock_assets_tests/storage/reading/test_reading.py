from datetime import date, timedelta

import duckdb
import pytest

import stock_assets
from stock_assets import StockAssetsError
from stock_assets.datasets import dataset_named
from stock_assets.storage.maintenance.compaction import compact
from stock_assets.storage.maintenance.retention import sweep
from stock_assets.storage.reading import views
from stock_assets.storage.reading.snapshot import table_names
from stock_assets_tests.support.bench import STOCKS, WEEK, csv_bar
from stock_assets_tests.support.messages import message_with


def test_as_of_returns_the_value_before_a_correction_in_every_table(bench):
    bench.import_bars(csv_bar(close=11), csv_bar(STOCKS[1]))
    bench.refresh()
    before = bench.version
    bench.import_bars(csv_bar(close=9))
    bench.refresh()
    query = "SELECT close, advancers FROM kline JOIN daily_summary USING (trade_date) ORDER BY symbol"
    assert bench.sql(query) == [(9, 0), (10, 0)]
    assert bench.cli("sql", query, "--as-of", before, "--format", "csv").stdout == "close,advancers\n11.0,1\n10.0,1\n"
    assert stock_assets.connect(bench.home.path, as_of=before).bars("sh600000").close.tolist() == [11]
    with pytest.raises(StockAssetsError, match="no version 99"):
        stock_assets.connect(bench.home.path, as_of=99)


def test_a_subset_of_what_is_stored_makes_no_version_and_erases_nothing(bench):
    bench.import_bars(*map(csv_bar, STOCKS), csv_bar("bad"))
    version = bench.version
    bench.import_bars(csv_bar(pre_close=""), csv_bar("bad"))
    assert bench.version == version


def test_bars_takes_any_spelling_and_finds_the_right_table(bench):
    bench.import_bars(*(csv_bar(s, day) for s in ("000001.SZ", "000001.SH", "831167.BJ") for day in WEEK))
    connection = stock_assets.connect(bench.home.path)
    assert connection.bars(["000001", "sh000001"], "20260820", date(2026, 8, 20)).symbol.tolist() == [
        "000001.SH",
        "000001.SZ",
    ]
    assert connection.bars("831167").symbol.tolist() == ["920267.BJ"] * 5
    assert (len(connection.bars()), len(connection.bars([]))) == (10, 0)
    assert connection.sql("SELECT count(*) AS n FROM kline WHERE symbol = ?", ["x' OR '1'='1"]).n[0] == 0
    with pytest.raises(StockAssetsError, match=message_with("not the symbol")):
        connection.bars("茅台")


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM kline",
        "COPY kline TO '{}'",
        "SELECT 1; COPY kline TO '{}'",
        "EXPLAIN ANALYZE COPY kline TO '{}'",
        "EXPLAIN (ANALYZE) COPY kline TO '{}'",
        "WITH x AS (COPY kline TO '{}') SELECT 1",
        "WITH 名 AS (SELECT '字'), x AS (/* 注 */ copy kline TO '{}') SELECT 1",
        "ATTACH '{}'",
    ],
)
def test_sql_only_reads(bench, query):
    target = bench.folder / "written"
    with pytest.raises(StockAssetsError):
        stock_assets.connect(bench.home.path).sql(query.format(target))
    assert not target.exists()


def test_every_table_is_there_before_any_data(bench):
    assert {name for (name,) in bench.sql("SHOW TABLES")} == set(table_names(bench.store))
    assert all(bench.sql(f"FROM {table}") == [] for table in table_names(bench.store))
    assert bench.sql("PIVOT kline ON symbol USING max(close) GROUP BY trade_date") == []


def test_stock_duckdb_holds_only_views_and_has_the_sqlite_tables_too(bench, catalog):
    bench.tidies = True
    bench.write_market()
    bench.run()
    with duckdb.connect(bench.home.path / "stock.duckdb", read_only=True) as client:
        assert client.sql("SELECT DISTINCT table_type FROM information_schema.tables").fetchall() == [("VIEW",)]
        assert client.sql("SELECT count(name) FROM kline JOIN stock_list USING (symbol)").fetchall() == [(100,)]
    assert bench.sql("SELECT engine FROM versions WHERE dataset IN ('stock_list', 'kline') ORDER BY version") == [
        ("sqlite" if catalog == "sqlite" else "duckdb",),
        ("duckdb",),
    ]


def test_stock_duckdb_follows_commits_and_compaction_and_is_made_anew_if_damaged(bench, monkeypatch):
    def shown():
        with duckdb.connect(path, read_only=True) as client:
            return client.sql("SELECT count(*), max(close), (SELECT max(version) FROM versions) FROM kline").fetchall()[
                0
            ]

    path = bench.home.path / "stock.duckdb"
    bench.tidies = True
    bench.import_bars(csv_bar(day=WEEK[0]))
    replaced = []
    replace_view = views._replace_view
    monkeypatch.setattr(views, "_replace_view", lambda *given: replaced.append(given[1]) or replace_view(*given))
    bench.import_bars(csv_bar(day=WEEK[1], close=10.5))
    assert replaced == ["kline"]
    assert shown() == (2, 10.5, bench.version)

    with bench.writing() as opened:
        assert compact(opened.store, opened.reader.duck, dataset_named("kline"), bench.now, limit=1) == 1
        sweep(opened.store, bench.now + timedelta(days=9))
    views.publish_views(bench.store)
    assert shown() == (2, 10.5, bench.version)

    path.write_bytes(b"This is no database.")
    views.publish_views(bench.store)
    assert shown() == (2, 10.5, bench.version)


def test_failing_to_replace_stock_duckdb_fails_nothing(bench, caplog):
    bench.tidies = True
    (bench.home.path / "stock.duckdb").mkdir()
    bench.import_bars(csv_bar())
    assert bench.sql("SELECT count(*) FROM kline") == [(1,)]
    assert "could not be replaced" in caplog.text


def test_a_newer_format_is_refused(bench):
    bench.import_bars(csv_bar())
    catalog = bench.store.catalog
    with catalog.writing() as connection:
        catalog.database.set_format(connection, 99)
    result = bench.cli("sql", "FROM kline")
    assert result.exit_code == 1
    assert "format version 99" in result.stderr
