"""Live quotes: the newest of each security, which expires. They go to SQLite, and to Redis if the config names one."""

import hashlib
import json
import logging
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from stock_assets.config.home import Home
from stock_assets.market.clock import exchange_now
from stock_assets.storage.catalog.journal import Journal
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

Quote = dict[str, Any]
TIMEOUT_SECONDS = 3
log = logging.getLogger(__name__)


class RedisQuotes:
    def __init__(self, url: str, home: Home) -> None:
        import redis

        # Homes may share a server, and one of them may be synthetic.
        self.prefix = f"stock_assets:{hashlib.sha256(bytes(home.path)).hexdigest()[:8]}:quote:"
        try:
            # Redis before 6, which the Windows ports are, does not know the newer protocol.
            self.client = redis.Redis.from_url(
                url, protocol=2, socket_timeout=TIMEOUT_SECONDS, socket_connect_timeout=TIMEOUT_SECONDS
            )
        except ValueError:
            raise StockAssetsError(Message("config.json: redis.url must look like redis://127.0.0.1:6379/0.")) from None

    @contextmanager
    def _reached(self) -> Iterator[None]:
        import redis

        try:
            yield
        except redis.RedisError as error:
            raise StockAssetsError(Message("Redis failed: {error}", error=error)) from None

    def put(self, quotes: Mapping[str, tuple[Quote, float]]) -> None:
        """Stores the quotes. Each comes paired with the Unix time at which it expires."""
        with self._reached(), self.client.pipeline() as pipeline:
            for symbol, (quote, expires) in quotes.items():
                pipeline.set(
                    self.prefix + symbol, json.dumps(quote, default=str), px=max(1, int(1000 * (expires - time.time())))
                )
            pipeline.execute()

    def all(self) -> list[Quote]:
        with self._reached():
            keys = sorted(set(self.client.scan_iter(self.prefix + "*", count=10_000)))
            texts: Any = self.client.mget(keys) if keys else []
        return [json.loads(text) for text in texts if text]


class JournalQuotes:
    def __init__(self, home: Home) -> None:
        self._journal = Journal(home, "live")

    def put(self, quotes: Mapping[str, Quote], expire_seconds: int) -> None:
        self._journal.write(
            "INSERT INTO quotes VALUES (?, ?, ?) "
            "ON CONFLICT (symbol) DO UPDATE SET quote = excluded.quote, expires = excluded.expires",
            [(s, json.dumps(quote, default=str), time.time() + expire_seconds) for s, quote in quotes.items()],
        )

    def all(self) -> dict[str, tuple[Quote, float]]:
        rows = self._journal.rows("SELECT * FROM quotes WHERE expires > ? ORDER BY symbol", time.time())
        return {symbol: (json.loads(text), expires) for symbol, text, expires in rows}


class LiveQuotes:
    """Live quotes are kept in the journal, and also in Redis if one is configured.

    The journal always has them all, so that a reader still gets the whole market from the moment that Redis fails.
    """

    def __init__(self, home: Home, redis_url: str | None) -> None:
        self.kept = JournalQuotes(home)
        self.redis = RedisQuotes(redis_url, home) if redis_url else None
        # This says why and when Redis began to fail. It is empty while Redis works.
        self.trouble = ""

    @contextmanager
    def _trying_redis(self) -> Iterator[None]:
        try:
            yield
            self.trouble = ""
        except StockAssetsError as error:
            if not self.trouble:
                log.warning("Warning: live quotes are in SQLite until Redis is back. %s", error)
                self.trouble = Message(
                    "{error} That was at {moment:%Y-%m-%d %H:%M:%S}.", error=error, moment=exchange_now()
                )

    def put(self, quotes: Mapping[str, Quote], expire_seconds: int) -> None:
        self.kept.put(quotes, expire_seconds)
        if self.redis and not self.trouble:
            with self._trying_redis():
                self.redis.put({symbol: (quote, time.time() + expire_seconds) for symbol, quote in quotes.items()})

    def move_back(self) -> None:
        """Gives Redis the quotes that it missed while it was down, or lost in a restart."""
        if self.redis:
            with self._trying_redis():
                there = {quote["symbol"]: quote for quote in self.redis.all()}
                self.redis.put({s: quote for s, quote in self.kept.all().items() if there.get(s) != quote[0]})

    def all(self) -> list[Quote]:
        quotes = {}
        if self.redis:
            with self._trying_redis():
                quotes = {quote["symbol"]: quote for quote in self.redis.all()}
        quotes |= {symbol: quote for symbol, (quote, _) in self.kept.all().items()}
        return [quotes[symbol] for symbol in sorted(quotes)]
