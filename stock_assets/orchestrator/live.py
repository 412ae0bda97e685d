"""The poller of live quotes. It is a thread of `up`, because a Dagster run costs more than a tick does."""

import math
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from stock_assets.collector.snapshots import without_stamps
from stock_assets.collector.source import Ask, FetchError, Offer
from stock_assets.datasets import dataset_named
from stock_assets.datasets.batches import Piece
from stock_assets.errors import StockAssetsError
from stock_assets.market.clock import QUOTING_HOURS
from stock_assets.orchestrator import pace
from stock_assets.orchestrator.heartbeat import beat
from stock_assets.orchestrator.platform import Platform
from stock_assets.orchestrator.processes import process_mark
from stock_assets.orchestrator.steps.cleaning import cleaner_for
from stock_assets.orchestrator.steps.supply import Supply
from stock_assets.storage.engines.redis import Quote
from stock_assets.storage.live import quotes_of
from stock_assets.storage.snapshot import Snapshot

# The market is covered a slice at a time, so that the watchlist never waits long for its turn.
SLICE_STOCKS, SLICE_REQUESTS = 800, 10
# A live quote is of an unfinished day, and the watchlist may hold funds.
_NOT_FOR_LIVE = ("finished", "valid_symbol")


def is_quoting(platform: Platform) -> bool:
    now = platform.clock()
    return platform.calendar.is_open(now.date()) and any(start <= now.time() <= end for start, end in QUOTING_HOURS)


def stock_names(platform: Platform) -> dict[str, str | None]:
    """Of the listed stocks."""
    with platform.store.connect() as duck:
        query = "SELECT symbol, name FROM stock_list WHERE coalesce(is_listed, delist_date IS NULL) ORDER BY symbol"
        return dict(Snapshot(platform.store, duck).query(query).fetchall())


class Poller:
    def __init__(self, platform: Platform) -> None:
        self.platform, self.settings = platform, platform.settings.live
        self.supply = Supply(platform, dataset_named("realtime"))
        self._store = quotes_of(platform.home)
        self._newest: dict[str, datetime] = {}
        self._unswept: list[str] = []
        self._next_sweep = 0.0
        for offer in self.supply.offers:
            offer.source.be_brief()

    def poll(self, symbols: Sequence[str]) -> None:
        """Stores the newest quotes. Raises if no source gave any."""
        quotes: dict[str, Quote] = {}
        problems: dict[str, str] = {}
        try:
            self.supply.require_one_kind_of_data()
        except FetchError as error:
            raise StockAssetsError(f"No live quotes: {error}.") from None
        wanted, session = list(symbols), self.platform.calendar.session_at(self.platform.clock())
        for offer in self.supply.offers:
            pieces, answered = [], set()
            for start in range(0, len(wanted), offer.feed.batch):
                try:
                    table = offer.fetch(
                        Ask(tuple(wanted[start : start + offer.feed.batch]), session, session, self.platform.calendar)
                    )
                except FetchError as error:
                    problems[offer.source.name] = f"{offer.source.name}: {error}"
                    continue
                pieces += [Piece(offer.layout, without_stamps(table))] if table.num_rows else []
                answered |= set(table["_symbol"].filter(table["_idle"]).to_pylist())
            cleaned = self._cleaned(pieces)
            is_frozen = is_quoting(self.platform) and 2 * sum(quote["stale"] for quote in cleaned) > len(cleaned)
            for quote in cleaned:
                if quote["symbol"] in wanted and quote["quote_time"] >= self._newest.get(quote["symbol"], datetime.min):
                    quotes[quote["symbol"]], self._newest[quote["symbol"]] = quote, quote["quote_time"]
                    answered |= {quote["symbol"]} if quote["trade_date"] == session and not is_frozen else set()
            wanted = [symbol for symbol in wanted if symbol not in answered]
        self._store.put(quotes, self.settings.expire_seconds)
        if problems and not quotes:
            raise StockAssetsError(f"No live quotes: {'; '.join(problems.values())}.")

    def _cleaned(self, pieces: list[Piece]) -> list[Quote]:
        if not pieces:
            return []
        cleaner = cleaner_for(self.platform, self.supply.dataset)
        rows, _ = replace(cleaner, rules=[rule for rule in cleaner.rules if rule.name not in _NOT_FOR_LIVE]).clean(
            pieces
        )
        now, quotes = self.platform.clock().replace(tzinfo=None), rows.to_pylist()
        for quote in quotes:
            stale_after = quote["quote_time"] + timedelta(seconds=self.settings.stale_seconds)
            quote.update(is_live=True, stale=now > stale_after, stale_after=str(stale_after))
        return quotes

    def tick(self) -> None:
        """The watchlist, and then one slice of the rest of the market."""
        watchlist = self.platform.settings.watchlist
        if watchlist:
            self.poll(watchlist)
        if not self._unswept and self.settings.market_interval_seconds and time.monotonic() >= self._next_sweep:
            self._unswept = [symbol for symbol in stock_names(self.platform) if symbol not in watchlist]
            self._next_sweep = time.monotonic() + self.settings.market_interval_seconds
        size = _slice_size(self.supply.offers[0])
        some, self._unswept = self._unswept[:size], self._unswept[size:]
        if some:
            self.poll(some)

    def run(self, stop: threading.Event, say: Callable[[str], None]) -> None:
        """Polls during trading hours until it is stopped. Each trouble is said once."""
        trouble, reported = "", -math.inf
        while not stop.is_set():
            started = time.monotonic()
            try:
                if is_quoting(self.platform):
                    self.tick()
                    trouble = ""
            except Exception as error:  # The next tick may well work, and nothing else would start it.
                if str(error) != trouble:
                    say(trouble := str(error))
            if started - reported >= pace.WATCH_SECONDS * (1 if self._store.trouble else 4):
                self._store.move_back()
                reported = started
                beat(self.platform.store.journal, "poller", process_mark(), self._store.trouble or trouble or None)
            stop.wait(max(0.0, self.settings.interval_seconds - (time.monotonic() - started)))


def _slice_size(offer: Offer) -> int:
    return min(SLICE_STOCKS, SLICE_REQUESTS * offer.feed.batch) if offer.source.is_remote else SLICE_STOCKS


class PollerThread:
    def __init__(self, platform: Platform, say: Callable[[str], None]) -> None:
        self._platform, self._say, self._stop = platform, say, threading.Event()
        self._thread: threading.Thread | None = None
        self._is_wanted = platform.settings.live.enabled and not platform.home.is_synthetic

    def keep_running(self) -> None:
        """Starts it, also if it has died."""
        if not self._is_wanted or (self._thread and self._thread.is_alive()):
            return
        poller = Poller(self._platform)
        self._is_wanted = bool(poller.supply.offers)
        if self._is_wanted:
            self._thread = threading.Thread(target=poller.run, args=(self._stop, self._say), name="poller", daemon=True)
            self._thread.start()
