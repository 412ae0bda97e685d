"""Collecting one dataset over some days. Each feed is asked only for what those before it did not give."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.collector.buffer import PieceBuffer
from stock_assets.collector.coverage import CoverageTracker, Listing, benchmark_days
from stock_assets.collector.snapshots import idle_rows_are_believable, is_snapshot, sort_out
from stock_assets.collector.source import (
    EXCHANGES,
    WHOLE_MARKET,
    Blocked,
    FetchError,
    FetchRequest,
    NotThere,
    SourceFeed,
)
from stock_assets.collector.web.reply_cache import ReplyCache
from stock_assets.datasets.batches.columns import exchanges_of, where
from stock_assets.datasets.batches.layouts import Piece
from stock_assets.datasets.declaration import Dataset
from stock_assets.market.calendar import Calendar
from stock_assets.text.messages import Message

# A half-written file is whole a moment later. All failed requests share each pause, which is in seconds.
RETRY_PAUSES = (0.5, 2.0)
MANY_REQUESTS = 200
# After a host has blocked us, the next is asked for at most this many securities one by one.
MOST_AFTER_A_BLOCK = 80


@dataclass
class Collection:
    dataset: Dataset
    tracker: CoverageTracker
    calendar: Calendar
    # This gives the first and last day that a feed can serve now.
    span_of: Callable[[SourceFeed], tuple[date, date]]
    # This is the last day whose trading is over.
    latest: date
    watchlist: tuple[str, ...]
    # If this is true, heavy feeds are asked for every stock, and not only for the watchlist.
    is_whole_market: bool
    replies: ReplyCache
    progress: Callable[[str], Callable[[int, int], None]]
    # Records are filed under the day of their collection, so this says how far back they are wanted.
    since: date | None = None
    # This context manager wraps a long list of one-stock requests, so that other workers can make some of them.
    share: Callable[[SourceFeed, list[FetchRequest]], AbstractContextManager[object]] = lambda *_: nullcontext()
    # This holds the days of each unbroken series of benchmark index bars that was received.
    index_series: list[set[date]] = field(default_factory=list)
    # This is true once any source has replied, even if only to say that it has nothing.
    has_replies: bool = False
    # This holds, by source and symbol, a day whose quote stopped before the close. That source's daily bar is
    # unfinished too, but has no time that would show it.
    _unfinished: dict[tuple[str, str], date] = field(default_factory=dict)
    # These are the exchanges whose rows a feed has given, of a dataset that is not by day.
    _served: set[str] = field(default_factory=set)
    _was_blocked: bool = False

    def reach(self, source_feed: SourceFeed) -> np.ndarray:
        first, last = self.span_of(source_feed)
        return np.array([first <= day <= last for day in self.tracker.days])

    def scope(self, source_feed: SourceFeed) -> np.ndarray:
        """Marks the securities and days that the feed can be asked for."""
        rows = self.tracker.of_exchanges(source_feed.feed.exchanges)
        if source_feed.feed.is_heavy and not self.is_whole_market:
            rows = np.isin(self.tracker.symbols, self.watchlist)
        elif source_feed.feed.batch != WHOLE_MARKET:
            rows[-1] = False
        if source_feed.feed.depth and source_feed.feed.batch != WHOLE_MARKET:
            rows &= self.tracker.is_listed
        return rows[:, None] & self.reach(source_feed)

    def run(
        self, source_feeds: Sequence[SourceFeed], keep: Callable[[Piece], None], held: Iterable[Piece] = ()
    ) -> None:
        """Asks each feed in turn for what is missing. `held` is what an interrupted collection already fetched."""
        tracker = self.tracker
        buffer = PieceBuffer(keep)
        tracker.expected &= np.any([self.scope(source_feed) for source_feed in source_feeds], axis=0)
        for piece in held:
            buffer.add(piece.layout, tracker.admit(piece.table, np.ones(len(tracker.days), bool), None))
        for source_feed in source_feeds:
            wanted = tracker.wanted & self.scope(source_feed)
            if wanted.any():
                request = self._from_market if source_feed.feed.batch == WHOLE_MARKET else self._from_securities
                request = self._from_days if source_feed.feed.is_by_day else request
                for table in request(source_feed, wanted):
                    buffer.add(source_feed.layout, table)
                tracker.end_of_source(source_feed.source)
        buffer.flush()

    def sample(self, symbols: Sequence[str], days: Sequence[date], source_feeds: Sequence[SourceFeed]) -> list[Piece]:
        """Returns what some feeds give for a few securities, without changing this collection's coverage."""
        pieces: list[Piece] = []
        replace(self, tracker=CoverageTracker(days, dict.fromkeys(symbols, Listing()), self.tracker.limits)).run(
            source_feeds, pieces.append
        )
        return pieces

    def _request(self, symbols: np.ndarray, wanted: np.ndarray) -> FetchRequest:
        days = np.flatnonzero(wanted.any(axis=0))
        return FetchRequest(
            tuple(symbols),
            self.since or self.tracker.days[days[0]],
            self.tracker.days[days[-1]],
            self.calendar,
            self.watchlist,
        )

    def _from_market(self, source_feed: SourceFeed, wanted: np.ndarray) -> Iterator[pa.Table]:
        tracker = self.tracker
        days = np.asarray(wanted.any(axis=0))
        exchanges = tuple(exchange for exchange in source_feed.feed.exchanges if exchange not in self._served)
        request = replace(
            self._request(tracker.symbols[tracker.is_listed], wanted),
            exchanges=exchanges,
            latest=self.latest,
            progress=self.progress(
                Message("Collecting {dataset} from {source}", dataset=self.dataset.name, source=source_feed.source.name)
            ),
        )
        ((_, answer),) = self._answers(source_feed, [request])
        if isinstance(answer, FetchError):
            tracker.note_failure(None, days, source_feed.source, answer)
            return
        if self._served:
            answer = where(answer, pc.is_in(exchanges_of(answer["_symbol"]), pa.array(exchanges)))
        yield tracker.admit(answer, days, source_feed.source.name)
        if not self._served.union(exchanges).issuperset(EXCHANGES):
            # The next feed may name stocks of the other exchanges that no list has yet.
            self._served.update(exchanges)
            tracker.note_complete(tracker.symbols[tracker.of_exchanges(exchanges)][:-1].tolist(), days)
            tracker.came[-1] = False
            tracker.wanted[-1] = True
            tracker.answered[-1] = True
            return
        tracker.note_complete(None, days & self._answered_days(source_feed, answer))

    def _answered_days(self, source_feed: SourceFeed, answer: pa.Table) -> np.ndarray:
        """Marks the days that a whole-market answer has rows for, or shows to have none.

        Rows before and after a day show nothing about it, because a vendor's file can have a hole.
        """
        each_day = np.array(self.tracker.days)
        with_rows = answer["_day"].unique().drop_null().to_pylist()
        has_rows = np.isin(each_day, with_rows)
        if not self._believes_no_rows(source_feed):
            return has_rows
        if source_feed.feed.depth or not self.dataset.is_by_day:
            return np.ones_like(has_rows)
        # If the newest day has no rows, the source may only be late with it.
        return has_rows | (each_day < max([self.latest, *with_rows]))

    def _believes_no_rows(self, source_feed: SourceFeed) -> bool:
        return source_feed.feed.is_exhaustive and self.dataset.empty_when == "reported"

    def _from_days(self, source_feed: SourceFeed, wanted: np.ndarray) -> Iterator[pa.Table]:
        tracker = self.tracker
        source = source_feed.source
        rows = tracker.of_exchanges(source_feed.feed.exchanges)
        columns = np.flatnonzero(wanted.any(axis=0))[::-1]
        requests = [
            FetchRequest((), tracker.days[at], tracker.days[at], self.calendar, latest=self.latest) for at in columns
        ]
        for column, (request, answer) in zip(columns, self._answers(source_feed, requests), strict=True):
            day = np.arange(len(tracker.days)) == column
            if isinstance(answer, FetchError):
                names = tracker.symbols[:-1][rows[:-1]].tolist()
                tracker.note_failure(None if rows.all() else [*names, ""], day, source, answer)
            elif answer.num_rows or (self._believes_no_rows(source_feed) and request.last < self.latest):
                yield tracker.admit(answer, day, source.name)
                present = tracker.of_exchanges(exchanges_of(answer["_symbol"]).unique().to_pylist())
                tracker.note_market_day(rows & present, day, self.dataset.is_dense)
                lacking = tracker.symbols[rows & ~present & tracker.expected[:, column]].tolist()
                if lacking:
                    tracker.note_failure(lacking, day, source, FetchError(Message("its reply lacks a whole exchange")))
            else:
                tracker.causes.setdefault(
                    source.name, Message("{source} has no rows for {last}", source=source.name, last=request.last)
                )

    def _from_securities(self, source_feed: SourceFeed, wanted: np.ndarray) -> Iterator[pa.Table]:
        tracker = self.tracker
        source = source_feed.source
        days = self.reach(source_feed)
        size = source_feed.feed.batch
        rows = np.flatnonzero(wanted.any(axis=1))
        requests = [
            self._request(tracker.symbols[some], wanted[some]) for some in np.split(rows, range(size, len(rows), size))
        ]
        if self._was_blocked and source.is_remote and len(requests) > MOST_AFTER_A_BLOCK:
            tracker.causes.setdefault(
                source.name,
                Message("{source} is not asked, as it would block so many requests too", source=source.name),
            )
            return
        idle: list[pa.Table] = []
        closing = 0
        stale = 0
        for request, answer in self._answers(source_feed, requests):
            if isinstance(answer, FetchError):
                self._was_blocked |= isinstance(answer, Blocked)
                tracker.note_failure(request.symbols, days, source, answer)
            elif is_snapshot(answer):
                # A vendor can answer with another security of the same code.
                answer = where(answer, pc.is_in(answer["_symbol"].cast(pa.string()), pa.array(request.symbols)))
                sorted_answer = sort_out(answer, np.array(tracker.days)[days].tolist())
                yield tracker.admit(sorted_answer.closing, days, source.name)
                for symbol in set(request.symbols) - set(_symbols(answer)):
                    tracker.note_failure([symbol], days, source, NotThere(Message("it is not in the reply")))
                for symbol, why in sorted_answer.stale.items():
                    tracker.note_failure([symbol], days, source, FetchError(why))
                self._unfinished |= {
                    (source.name, symbol): np.array(tracker.days)[days][-1] for symbol in sorted_answer.unfinished
                }
                if sorted_answer.idle.num_rows:
                    idle.append(sorted_answer.idle)
                closing = closing + len(_symbols(sorted_answer.closing))
                stale = stale + len(sorted_answer.stale)
            else:
                frozen = self._unfinished.get((source.name, request.symbol))
                if frozen:
                    answer = answer.filter(pc.not_equal(answer["_day"], frozen))
                yield tracker.admit(answer, days, source.name)
                self._note_history(source_feed, request, answer, days)
        most_idle = tracker.limits.max_missing_pct / 100 * tracker.expected[:, -1].sum()
        if idle_rows_are_believable(closing, stale, sum(len(_symbols(table)) for table in idle), most_idle):
            yield from (tracker.admit(table, days, None) for table in idle)
        else:
            for table in idle:
                tracker.note_failure(_symbols(table), days, source, FetchError(Message("its data shows no trading")))
        if not self.dataset.is_by_day:
            tracker.wanted[-1] &= ~tracker.answered.any(axis=0)

    def _note_history(self, source_feed: SourceFeed, request: FetchRequest, answer: pa.Table, days: np.ndarray) -> None:
        if self.dataset.is_by_day:
            self.tracker.note_history(request.symbol, answer, days, source_feed.source, self.latest)
        else:
            self.tracker.note_complete(request.symbols, days)
        if self.dataset.instrument == "index":
            self.index_series.append(benchmark_days(answer))

    def _answers(
        self, source_feed: SourceFeed, requests: list[FetchRequest]
    ) -> Iterator[tuple[FetchRequest, pa.Table | FetchError]]:
        is_kept = source_feed.source.is_remote and source_feed.feed.batch == 1
        progress = self.progress(
            Message("Collecting {dataset} from {source}", dataset=self.dataset.name, source=source_feed.source.name)
        )

        def answer(request: FetchRequest) -> tuple[FetchRequest, pa.Table | FetchError]:
            try:
                table = self.replies.fetch(source_feed, request) if is_kept else source_feed.fetch(request)
            except FetchError as error:
                self.has_replies |= isinstance(error, NotThere)
                return request, error
            self.has_replies = True
            return request, table

        if source_feed.source.is_remote:
            pool = ThreadPoolExecutor(source_feed.source.concurrency)
            try:
                with self.share(source_feed, requests) if is_kept and len(requests) >= MANY_REQUESTS else nullcontext():
                    for done, pair in enumerate(pool.map(answer, requests), start=1):
                        progress(done, len(requests))
                        yield pair
            finally:
                pool.shutdown(wait=False, cancel_futures=True)
            return
        for pause in (*RETRY_PAUSES, None):
            again: list[FetchRequest] = []
            for done, (request, result) in enumerate(map(answer, requests), start=1):
                progress(done, len(requests))
                if pause and isinstance(result, FetchError) and not isinstance(result, NotThere):
                    again.append(request)
                else:
                    yield request, result
            requests = again
            if pause and requests:
                time.sleep(pause)


def _symbols(table: pa.Table) -> list[str]:
    return table["_symbol"].unique().to_pylist()
