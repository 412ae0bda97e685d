"""Laying live quotes over the stored closing ones."""

from duckdb import DuckDBPyConnection

from stock_assets.config.home import Home
from stock_assets.config.sections import validated
from stock_assets.config.settings import RedisSettings
from stock_assets.datasets.declaration import Dataset
from stock_assets.market.clock import exchange_now
from stock_assets.storage.engines.json import read_config
from stock_assets.storage.engines.redis import LiveQuotes, Quote
from stock_assets.storage.engines.sqlite import load_rows


def quotes_of(home: Home) -> LiveQuotes:
    url = validated(RedisSettings, read_config(home.config).get("redis", {}), "redis").url
    return LiveQuotes(home, url.get_secret_value() if url else None)


def current_quotes(quotes: LiveQuotes) -> list[Quote]:
    """Returns the live quotes, with the stale ones flagged.

    Staleness is also judged here, on reading, because a poller that has died cannot flag anything.
    """
    now = exchange_now().strftime("%Y-%m-%d %H:%M:%S")
    return [quote | {"stale": quote["stale"] or quote["stale_after"] < now} for quote in quotes.all()]


def with_live_rows(home: Home, duck: DuckDBPyConnection, dataset: Dataset, stored: str) -> str:
    rows = [[quote.get(name) for name in dataset.names] for quote in current_quotes(quotes_of(home))]
    if not rows:
        return stored
    live = load_rows(duck, dataset.columns, rows)
    return f"({stored}) UNION ALL (SELECT * FROM ({live}) ANTI JOIN ({stored}) USING ({', '.join(dataset.key)}))"
