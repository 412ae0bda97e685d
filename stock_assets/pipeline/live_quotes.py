"""The poller of live quotes. It is a thread of `up`, because a Dagster run costs more than a tick does."""

import math
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from stock_assets.collector.snapshots import without_stamps
from stock_assets.collector.source import FetchError, FetchRequest, SourceFeed
from stock_assets.config import intervals
from stock_assets.config.settings import Settings
from stock_assets.datasets import dataset_named
from stock_assets.datasets.batches.layouts import Piece
from stock_assets.market.clock import QUOTING_HOURS
from stock_assets.pipeline.cleaning import cleaner_for
from stock_assets.pipeline.market_clock import MarketClock
from stock_assets.pipeline.sources import Sources
from stock_assets.pipeline.workers.heartbeat import beat
from stock_assets.pipeline.workers.processes import process_mark
from stock_assets.storage.engines.redis import Quote
from stock_assets.storage.reading.live import quotes_of
from stock_assets.storage.reading.snapshot import Snapshot
from stock_assets.storage.store import Store
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message, joined

# The market is covered a slice at a time, so that the watchlist never waits long for its turn.
SLICE_STOCKS = 800
SLICE_REQUESTS = 10
# A poller that is being replaced has this long to finish its tick.
STOPPING_SECONDS = 10
# A live quote is of an unfinished day, and the watchlist may hold funds.
_NOT_FOR_LIVE = ("finished", "valid_symbol")
# The heartbeat of this name carries the trouble with Redis, while quotes go to the catalog's database instead.
QUOTE_STORE = Message("quote store")


def is_quoting(clock: MarketClock) -> bool:
    now = clock.now()
    return clock.calendar.is_open(now.date()) and any(start <= now.time() <= end for start, end in QUOTING_HOURS)


def stock_names(store: Store) -> dict[str, str | None]:
    """Returns the names of the listed stocks."""
    with store.connect() as duck:
        query = "SELECT symbol, name FROM stock_list WHERE coalesce(is_listed, delist_date IS NULL) ORDER BY symbol"
        return dict(Snapshot(store, duck).query(query).fetchall())


class Poller:
    def __init__(self, sources: Sources) -> None:
        self.clock = sources.clock
        self.settings = sources.settings.live
        self.feeds = sources.feeds(dataset_named("realtime"))
        self._store = quotes_of(sources.store.home)
        self._newest: dict[str, datetime] = {}
        self._unswept: list[str] = []
        self._next_sweep = 0.0
        for source_feed in self.feeds.ranked:
            source_feed.source.be_brief()

    def poll(self, symbols: Sequence[str]) -> None:
        self._store.put(self.fetch(symbols), self.settings.expire_seconds)

    def fetch(self, symbols: Sequence[str]) -> dict[str, Quote]:
        """Returns the newest quotes. Raises if the sources failed and gave none."""
        quotes: dict[str, Quote] = {}
        problems: dict[str, str] = {}
        try:
            self.feeds.require_one_kind_of_data()
        except FetchError as error:
            raise StockAssetsError(Message("No live quotes: {error}.", error=error)) from None
        wanted = list(symbols)
        session = self.clock.calendar.session_at(self.clock.now())
        for source_feed in self.feeds.ranked:
            pieces = []
            answered = set()
            for start in range(0, len(wanted), source_feed.feed.batch):
                try:
                    table = source_feed.fetch(
                        FetchRequest(
                            tuple(wanted[start : start + source_feed.feed.batch]),
                            session,
                            session,
                            self.clock.calendar,
                        )
                    )
                except FetchError as error:
                    problems[source_feed.source.name] = Message(
                        "{source}: {error}", source=source_feed.source.name, error=error
                    )
                    continue
                pieces += [Piece(source_feed.layout, without_stamps(table))] if table.num_rows else []
                answered |= set(table["_symbol"].filter(table["_idle"]).to_pylist())
            cleaned = self._cleaned(pieces)
            is_frozen = is_quoting(self.clock) and 2 * sum(quote["stale"] for quote in cleaned) > len(cleaned)
            for quote in cleaned:
                if quote["symbol"] in wanted and quote["quote_time"] >= self._newest.get(quote["symbol"], datetime.min):
                    quotes[quote["symbol"]] = quote
                    self._newest[quote["symbol"]] = quote["quote_time"]
                    answered |= {quote["symbol"]} if quote["trade_date"] == session and not is_frozen else set()
            wanted = [symbol for symbol in wanted if symbol not in answered]
        if problems and not quotes:
            raise StockAssetsError(Message("No live quotes: {problems}.", problems=joined("; ", problems.values())))
        return quotes

    def _cleaned(self, pieces: list[Piece]) -> list[Quote]:
        if not pieces:
            return []
        cleaner = cleaner_for(self.feeds.dataset, self.feeds.store, self.feeds.settings, self.clock)
        rows, _ = replace(cleaner, rules=[rule for rule in cleaner.rules if rule.name not in _NOT_FOR_LIVE]).clean(
            pieces
        )
        now = self.clock.now().replace(tzinfo=None)
        quotes = rows.to_pylist()
        for quote in quotes:
            stale_after = quote["quote_time"] + timedelta(seconds=self.settings.stale_seconds)
            quote.update(is_live=True, stale=now > stale_after, stale_after=str(stale_after))
        return quotes

    def tick(self) -> None:
        """Polls the watchlist, and then one slice of the rest of the market."""
        watchlist = self.feeds.settings.watchlist
        if watchlist:
            self.poll(watchlist)
        if not self._unswept and self.settings.market_interval_seconds and time.monotonic() >= self._next_sweep:
            self._unswept = [symbol for symbol in stock_names(self.feeds.store) if symbol not in watchlist]
            self._next_sweep = time.monotonic() + self.settings.market_interval_seconds
        size = _slice_size(self.feeds.ranked[0])
        some = self._unswept[:size]
        self._unswept = self._unswept[size:]
        if some:
            self.poll(some)

    def run(self, stop: threading.Event, say: Callable[[str], None]) -> None:
        """Polls during trading hours until it is stopped. Each trouble is said once."""
        trouble = ""
        reported = -math.inf
        while not stop.is_set():
            started = time.monotonic()
            try:
                if is_quoting(self.clock):
                    self.tick()
                    trouble = ""
            except Exception as error:  # The next tick may well work, and nothing else would start it.
                if str(error) != trouble:
                    trouble = str(error)
                    say(trouble)
            if started - reported >= intervals.WATCH_SECONDS * (1 if self._store.trouble else 4):
                self._store.move_back()
                reported = started
                journal = self.feeds.store.journal
                mark = process_mark()
                beat(journal, "poller", mark, self._store.trouble or trouble or None)
                beat(journal, QUOTE_STORE, mark, self._store.trouble or None)
            stop.wait(max(0.0, self.settings.interval_seconds - (time.monotonic() - started)))


def _slice_size(source_feed: SourceFeed) -> int:
    return min(SLICE_STOCKS, SLICE_REQUESTS * source_feed.feed.batch) if source_feed.source.is_remote else SLICE_STOCKS


class PollerThread:
    def __init__(self, say: Callable[[str], None]) -> None:
        self._say = say
        self._stop = threading.Event()
        self._thread: threading.Thread | None = None
        self._settings: Settings | None = None

    def keep_running(self, sources: Sources) -> None:
        """Starts the poller, and starts it again if it has died or if the settings have changed."""
        if sources.settings == self._settings and (self._thread is None or self._thread.is_alive()):
            return
        is_wanted = sources.settings.live.enabled and not sources.store.home.is_synthetic
        # Bad settings raise here, and leave the old poller running.
        poller = Poller(sources) if is_wanted else None
        self.stop()
        self._settings = sources.settings
        self._stop = threading.Event()
        if poller and poller.feeds.ranked:
            self._thread = threading.Thread(target=poller.run, args=(self._stop, self._say), name="poller", daemon=True)
            self._thread.start()
        else:
            sources.store.journal.write("DELETE FROM heartbeats WHERE name = ?", [["poller"], [QUOTE_STORE]])

    def stop(self) -> None:
        self._stop.set()
        if self._thread:
            self._thread.join(STOPPING_SECONDS)
        self._thread = None
