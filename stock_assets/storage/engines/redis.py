"""Live quotes: the newest of each security, which expires. They go to Redis if the config names one, else to SQLite."""

import hashlib
import json
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

from stock_assets.errors import StockAssetsError
from stock_assets.home import Home
from stock_assets.storage import sqlite

Quote = dict[str, Any]
TIMEOUT_SECONDS = 3


class LiveQuotes(Protocol):
    def put(self, quotes: Mapping[str, Quote], expire_seconds: int) -> None: ...

    def all(self) -> list[Quote]: ...


class RedisQuotes:
    def __init__(self, url: str, home: Home) -> None:
        import redis

        # Homes may share a server, and one of them may be synthetic.
        self.prefix = f"stock_assets:{hashlib.sha256(bytes(home.path)).hexdigest()[:8]}:quote:"
        try:
            self.client = redis.Redis.from_url(
                url, socket_timeout=TIMEOUT_SECONDS, socket_connect_timeout=TIMEOUT_SECONDS
            )
        except ValueError:
            raise StockAssetsError("config.json: redis.url must look like redis://127.0.0.1:6379/0.") from None

    @contextmanager
    def _reached(self) -> Iterator[None]:
        import redis

        try:
            yield
        except redis.RedisError as error:
            raise StockAssetsError(
                f"Live quotes are in Redis, which failed: {error} Start it, or remove `redis` from config.json."
            ) from None

    def put(self, quotes: Mapping[str, Quote], expire_seconds: int) -> None:
        with self._reached(), self.client.pipeline() as pipeline:
            for symbol, quote in quotes.items():
                pipeline.set(self.prefix + symbol, json.dumps(quote, default=str), ex=expire_seconds)
            pipeline.execute()

    def all(self) -> list[Quote]:
        with self._reached():
            keys = sorted(set(self.client.scan_iter(self.prefix + "*", count=10_000)))
            texts: Any = self.client.mget(keys) if keys else []
        return [json.loads(text) for text in texts if text]


class SqliteQuotes:
    def __init__(self, path: Path) -> None:
        self.path = path

    def put(self, quotes: Mapping[str, Quote], expire_seconds: int) -> None:
        sqlite.create(self.path)
        rows = [
            (symbol, json.dumps(quote, default=str), time.time() + expire_seconds) for symbol, quote in quotes.items()
        ]
        with sqlite.writing(self.path) as connection:
            connection.execute("CREATE TABLE IF NOT EXISTS quotes (symbol TEXT PRIMARY KEY, quote, expires)")
            connection.executemany("INSERT OR REPLACE INTO quotes VALUES (?, ?, ?)", rows)

    def all(self) -> list[Quote]:
        with sqlite.opened(self.path) as connection:
            if not connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'quotes'").fetchone():
                return []
            rows = connection.execute("SELECT quote FROM quotes WHERE expires > ? ORDER BY symbol", [time.time()])
            return [json.loads(text) for (text,) in rows]


def live_quotes(home: Home, redis_url: str | None) -> LiveQuotes:
    return RedisQuotes(redis_url, home) if redis_url else SqliteQuotes(home.path / "live.db")
