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
from stock_assets.collector.coverage import Listing, Roll, benchmark_days
from stock_assets.collector.snapshots import idle_rows_are_believable, is_snapshot, sort_out
from stock_assets.collector.source import WHOLE_MARKET, Ask, FetchError, NotThere, Offer
from stock_assets.collector.web.answers import Answers
from stock_assets.datasets.batches import Piece
from stock_assets.datasets.batches.columns import where
from stock_assets.datasets.declaration import Dataset
from stock_assets.market.calendar import Calendar

# A half-written file is whole a moment later. Everything that failed waits together, not one stock at a time.
RETRY_PAUSES = (0.5, 2.0)
MANY_ASKS = 200


@dataclass
class Collection:
    dataset: Dataset
    roll: Roll
    calendar: Calendar
    # The first and last day that a feed can serve now.
    span_of: Callable[[Offer], tuple[date, date]]
    # The last day whose trading is over.
    latest: date
    watchlist: tuple[str, ...]
    # Whether heavy feeds are asked for every stock.
    is_whole_market: bool
    answers: Answers
    progress: Callable[[str], Callable[[int, int], None]]
    # For records, which are filed under the day of collection: how far back they are wanted.
    since: date | None = None
    # Goes around many requests for one stock each, so that others can make some of them.
    share: Callable[[Offer, list[Ask]], AbstractContextManager[object]] = lambda *_: nullcontext()
    # Each unbroken series of benchmark index bars that came.
    index_series: list[set[date]] = field(default_factory=list)
    # By source and symbol, a day whose quote stopped before the close. That source's bar, which has no time, did too.
    _unfinished: dict[tuple[str, str], date] = field(default_factory=dict)

    def reach(self, offer: Offer) -> np.ndarray:
        first, last = self.span_of(offer)
        return np.array([first <= day <= last for day in self.roll.days])

    def scope(self, offer: Offer) -> np.ndarray:
        """The securities and days that the feed can be asked for."""
        rows = np.ones(len(self.roll.symbols), bool)
        if offer.feed.is_heavy and not self.is_whole_market:
            rows = np.isin(self.roll.symbols, self.watchlist)
        elif offer.feed.batch != WHOLE_MARKET:
            rows[-1] = False
        if offer.feed.depth and offer.feed.batch != WHOLE_MARKET:
            rows &= self.roll.is_listed
        return rows[:, None] & self.reach(offer)

    def run(self, offers: Sequence[Offer], keep: Callable[[Piece], None], held: Iterable[Piece] = ()) -> None:
        """`held` is what an interrupted collection of these days already brought."""
        roll, buffer = self.roll, PieceBuffer(keep)
        roll.expected &= np.any([self.scope(offer) for offer in offers], axis=0)
        for piece in held:
            buffer.add(piece.layout, roll.admit(piece.table, np.ones(len(roll.days), bool), None))
        for offer in offers:
            if (wanted := roll.wanted & self.scope(offer)).any():
                ask = self._from_market if offer.feed.batch == WHOLE_MARKET else self._from_securities
                for table in ask(offer, wanted):
                    buffer.add(offer.layout, table)
                roll.end_of_source(offer.source)
        buffer.flush()

    def sample(self, symbols: Sequence[str], days: Sequence[date], offers: Sequence[Offer]) -> list[Piece]:
        """What some feeds give for a few securities, apart from this collection."""
        pieces: list[Piece] = []
        replace(self, roll=Roll(days, dict.fromkeys(symbols, Listing()), self.roll.limits)).run(offers, pieces.append)
        return pieces

    def _ask(self, symbols: np.ndarray, wanted: np.ndarray) -> Ask:
        days = np.flatnonzero(wanted.any(axis=0))
        return Ask(
            tuple(symbols),
            self.since or self.roll.days[days[0]],
            self.roll.days[days[-1]],
            self.calendar,
            self.watchlist,
        )

    def _from_market(self, offer: Offer, wanted: np.ndarray) -> Iterator[pa.Table]:
        roll, days = self.roll, np.asarray(wanted.any(axis=0))
        ((_, answer),) = self._answers(offer, [self._ask(roll.symbols[roll.is_listed], wanted)])
        if isinstance(answer, FetchError):
            roll.note_failure(None, days, offer.source, answer)
            return
        yield roll.admit(answer, days, offer.source.name)
        extent, each_day = pc.min_max(answer["_day"]).as_py(), np.array(roll.days)
        spanned = ((extent["min"] or date.max) <= each_day) & (each_day <= (extent["max"] or date.min))
        # The newest day may only be late.
        is_over = (each_day < self.latest) | bool(offer.feed.depth) | (not self.dataset.is_by_day)
        roll.note_complete(None, days & (spanned | (is_over & offer.feed.is_exhaustive)))

    def _from_securities(self, offer: Offer, wanted: np.ndarray) -> Iterator[pa.Table]:
        roll, source, days, size = self.roll, offer.source, self.reach(offer), offer.feed.batch
        rows = np.flatnonzero(wanted.any(axis=1))
        asks = [self._ask(roll.symbols[some], wanted[some]) for some in np.split(rows, range(size, len(rows), size))]
        idle, closing, stale = list[pa.Table](), 0, 0
        for ask, answer in self._answers(offer, asks):
            if isinstance(answer, FetchError):
                roll.note_failure(ask.symbols, days, source, answer)
            elif is_snapshot(answer):
                # A vendor can answer with another security of the same code.
                answer = where(answer, pc.is_in(answer["_symbol"].cast(pa.string()), pa.array(ask.symbols)))
                found = sort_out(answer, np.array(roll.days)[days].tolist())
                yield roll.admit(found.closing, days, source.name)
                for symbol in set(ask.symbols) - set(_symbols(answer)):
                    roll.note_failure([symbol], days, source, NotThere("it is not in the reply"))
                for symbol, why in found.stale.items():
                    roll.note_failure([symbol], days, source, FetchError(why))
                self._unfinished |= {
                    (source.name, symbol): np.array(roll.days)[days][-1] for symbol in found.unfinished
                }
                idle += [found.idle] if found.idle.num_rows else []
                closing, stale = closing + len(_symbols(found.closing)), stale + len(found.stale)
            else:
                if frozen := self._unfinished.get((source.name, ask.symbol)):
                    answer = answer.filter(pc.not_equal(answer["_day"], frozen))
                yield roll.admit(answer, days, source.name)
                self._note_history(offer, ask, answer, days)
        most_idle = roll.limits.max_missing_pct / 100 * roll.expected[:, -1].sum()
        if idle_rows_are_believable(closing, stale, sum(len(_symbols(table)) for table in idle), most_idle):
            yield from (roll.admit(table, days, None) for table in idle)
        else:
            for table in idle:
                roll.note_failure(_symbols(table), days, source, FetchError("its data shows no trading"))
        if not self.dataset.is_by_day:
            roll.wanted[-1] &= ~roll.answered.any(axis=0)

    def _note_history(self, offer: Offer, ask: Ask, answer: pa.Table, days: np.ndarray) -> None:
        if self.dataset.is_by_day:
            self.roll.note_history(ask.symbol, answer, days, offer.source, self.latest)
        else:
            self.roll.note_complete(ask.symbols, days)
        if self.dataset.instrument == "index":
            self.index_series.append(benchmark_days(answer))

    def _answers(self, offer: Offer, asks: list[Ask]) -> Iterator[tuple[Ask, pa.Table | FetchError]]:
        is_kept = offer.source.is_remote and offer.feed.batch == 1
        progress = self.progress(f"Collecting {self.dataset.name} from {offer.source.name}")

        def answer(ask: Ask) -> tuple[Ask, pa.Table | FetchError]:
            try:
                return ask, self.answers.fetch(offer, ask) if is_kept else offer.fetch(ask)
            except FetchError as error:
                return ask, error

        if offer.source.is_remote:
            pool = ThreadPoolExecutor(offer.source.concurrency)
            try:
                with self.share(offer, asks) if is_kept and len(asks) >= MANY_ASKS else nullcontext():
                    for done, pair in enumerate(pool.map(answer, asks), start=1):
                        progress(done, len(asks))
                        yield pair
            finally:
                pool.shutdown(wait=False, cancel_futures=True)
            return
        for pause in (*RETRY_PAUSES, None):
            again: list[Ask] = []
            for done, (ask, result) in enumerate(map(answer, asks), start=1):
                progress(done, len(asks))
                if pause and isinstance(result, FetchError) and not isinstance(result, NotThere):
                    again.append(ask)
                else:
                    yield ask, result
            if pause and (asks := again):
                time.sleep(pause)


def _symbols(table: pa.Table) -> list[str]:
    return table["_symbol"].unique().to_pylist()
