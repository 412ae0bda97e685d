from datetime import time

import pandas as pd
import pytest
import time_machine

from stock_assets.market.clock import at
from stock_assets_tests.support.bench import STOCKS, WEEK, csv_bar
from stock_assets_tests.support.market import synthetic_market
from stock_assets_tests.support.orchestration import key


def test_the_duckdb_manager_loads_a_day_a_lookback_some_columns_or_a_reader(bench, dagster):
    bench.import_bars(*(csv_bar(symbol, day, 10 + n / 10) for symbol in STOCKS[:2] for n, day in enumerate(WEEK)))

    def load(asset="clean/kline", **options):
        with dagster.definitions.get_asset_value_loader() as loader:
            return loader.load_asset_value(key(asset), partition_key=str(WEEK[3]), input_definition_metadata=options)

    day = dagster.definitions.load_asset_value(key("clean/kline"), partition_key=str(WEEK[3]))
    assert (list(day.symbol), list(day.close), set(day.trade_date)) == (STOCKS[:2], [10.3] * 2, {pd.Timestamp(WEEK[3])})
    some = load(lookback=2, columns=["close"])
    assert list(some) == ["symbol", "trade_date", "close"]
    assert list(some.close) == [10.1, 10.2, 10.3] * 2
    reader = load(lookback=1, lazy=True)
    bench.import_bars(csv_bar(STOCKS[0], WEEK[3], 10.4))
    assert reader.sql("SELECT count(*), max(close) FROM kline").to_numpy().tolist() == [[4, 10.3]], (
        "It keeps its version."
    )
    assert list(load("raw/kline")._symbol) == STOCKS[:2]
    with pytest.raises(Exception, match="clsoe"):
        load(columns=["clsoe"])


def test_the_sqlite_manager_stores_and_loads_reference_data(bench, dagster):
    bench.write_market()
    assert dagster.materialize(["raw/stock_list", "clean/stock_list"]).success
    engine = "duckdb" if bench.store.is_shared else "sqlite"
    assert bench.sql("SELECT engine FROM versions WHERE dataset = 'stock_list'") == [(engine,)]
    assert list(dagster.definitions.load_asset_value(key("clean/stock_list")).symbol) == STOCKS


@pytest.mark.parametrize("engine", ["sqlite", "redis"])
def test_the_redis_manager_stores_and_loads_live_quotes(bench, dagster, serve, request, engine):
    serve(synthetic_market(5), "tencent")
    bench.configure(watchlist=["600000"])
    if engine == "redis":
        server = request.getfixturevalue("redis_server")
        bench.configure(redis={"url": server.url})
    with time_machine.travel(at(WEEK[4], time(16, 15))):
        assert dagster.materialize(["live/realtime"]).success
        quotes = dagster.definitions.load_asset_value(key("live/realtime"))
        assert bench.sql("SELECT symbol, price FROM realtime WHERE is_live") == [("600000.SH", quotes.price.item())]
        assert quotes.trade_date.item() == pd.Timestamp(WEEK[4])
        if engine == "redis":
            assert server.size == 1
            assert dagster.metadata("live/realtime")["engine"] == "Redis"
