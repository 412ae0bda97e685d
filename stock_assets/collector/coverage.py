"""Tracking, for each security and day of a collection, whether it is expected, still wanted, or received."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.collector.source import FetchError, NotThere, NotYetListed, Source
from stock_assets.config.settings import GateSettings
from stock_assets.datasets.batches.columns import day_numbers, encoded, where
from stock_assets.datasets.outcome import FEW_STOCKS, Coverage
from stock_assets.text.messages import Message, joined

# If more securities than this have their first bar on one day, the source's history starts there. They are not all new
# listings.
MOST_LISTINGS_A_DAY = 3
MOST_LISTINGS_SHARE = 0.02
# Until the exchanges tightened their rules, up to this share of the market was suspended between these days.
_LONG_SUSPENSIONS = ((date(2015, 7, 1), date(2015, 12, 31), 0.55), (date(1990, 1, 1), date(2018, 12, 28), 0.2))
BENCHMARK_INDICES = ("000001.SH", "000300.SH", "399001.SZ")


def benchmark_days(index_bars: pa.Table) -> set[date]:
    """Returns the days on which raw index bars show that the market traded."""
    is_benchmark = pc.is_in(index_bars["_symbol"].cast(pa.string()), pa.array(BENCHMARK_INDICES))
    return set(index_bars["_day"].filter(is_benchmark).drop_null().unique().to_pylist())


@dataclass(frozen=True)
class Listing:
    first: date | None = None
    last: date | None = None
    is_listed: bool = True


def _numbers(days: Sequence[date]) -> np.ndarray:
    return np.array(days, "datetime64[D]").astype(np.int32)


class CoverageTracker:
    """Each matrix has a column for each day, a row for each security, and a last row for all that no list names."""

    def __init__(self, days: Sequence[date], listings: Mapping[str, Listing], limits: GateSettings) -> None:
        self.days = list(days)
        self.limits = limits
        self.symbols = np.array([*sorted(listings), ""], object)
        self.row_of = {symbol: row for row, symbol in enumerate(self.symbols[:-1])}
        self._days = _numbers(days)
        self._exchanges = np.array([symbol[7:] for symbol in self.symbols])
        ordered = [*(listings[symbol] for symbol in self.row_of), Listing(is_listed=False)]
        starts = _numbers([e.first or date.min for e in ordered])
        ends = _numbers([e.last or date.max for e in ordered])
        self.is_listed = np.array([security.is_listed for security in ordered])
        self._start_is_known = np.array([security.first is not None for security in ordered])
        self.wanted = (starts[:, None] <= self._days) & (self._days <= ends[:, None])
        self.expected = self.wanted & self.is_listed[:, None]
        # A list can be wrong about a listing date, so rows are taken even where they were not asked for.
        self.came = np.zeros_like(self.wanted)
        self.answered, self._failed, self._doubtful, self._passed_over, self._gaps = (
            self.came.copy() for _ in range(5)
        )
        self._first_rows: dict[int, int] = {}
        self._failures: dict[int, str] = {}
        self._failovers: dict[str, np.ndarray] = {}
        # This holds the first thing that went wrong with each source.
        self.causes: dict[str, str] = {}

    def admit(self, table: pa.Table, days: np.ndarray, source: str | None) -> pa.Table:
        """Returns the rows on `days` that no earlier answer gave, and marks them as received.

        Rows that are on no trading day are returned too, so that they are quarantined.
        """
        symbols = encoded(table["_symbol"])
        numbers = day_numbers(table["_day"])
        others = len(self.row_of)
        known = np.array([*(self.row_of.get(symbol, others) for symbol in symbols.dictionary.to_pylist()), others])
        rows = known[np.asarray(symbols.indices.fill_null(-1))]
        columns = np.searchsorted(self._days, numbers).clip(max=len(self._days) - 1)
        on_a_day = self._days[columns] == numbers
        fresh = on_a_day & days[columns] & ~self.came[rows, columns]
        in_range = (self._days[0] < numbers) & (numbers < self._days[-1])
        stray = ~on_a_day & (in_range | np.asarray(table["_day"].is_null()))
        if stray.any():
            stray &= ~self.answered[rows[stray.argmax()]].any()
        new = np.unique(rows[fresh] * len(self._days) + columns[fresh])
        cells = np.divmod(new, len(self._days))
        if source:
            late = self._passed_over[cells]
            if late.any():
                self._failovers.setdefault(source, np.zeros(len(self._days), int))
                self._failovers[source] += np.bincount(cells[1][late], minlength=len(self._days))
        self.came[cells] = True
        self.wanted[cells] = False
        return where(table, fresh | stray)

    def note_history(self, symbol: str, table: pa.Table, days: np.ndarray, source: Source, latest: date) -> None:
        """Notes the days that a security's history lacks.

        A gap before its newest row is a suspension. After that row, the source may only be behind.
        """
        row = self.row_of[symbol]
        extent = pc.min_max(table["_day"]).as_py()
        self.answered[row] |= days
        newest = _numbers([extent["max"] or date.min])[0]
        if extent["min"]:
            first = int(_numbers([extent["min"]])[0])
            self._first_rows[row] = min(first, self._first_rows.get(row, first))
        settled = days & self.wanted[row] & ((self._days < newest) | ~self.is_listed[row])
        if source.is_remote and self._start_is_known[row] and self.is_listed[row] and extent["min"]:
            # A history that starts after the listing may have been cut short.
            settled &= self._days > first
        self._gaps[row] |= settled
        self.wanted[row] &= ~settled
        behind = days & self.wanted[row]
        self._passed_over[row] |= behind
        if behind.any():
            is_cut = extent["min"] and self._days[behind][-1] < first
            span = (
                Message("before {first}", first=extent["min"])
                if is_cut
                else Message("after {last}", last=extent["max"] or Message("its start"))
            )
            self.causes.setdefault(
                source.name,
                Message("{source} has nothing for {symbol} {span}", source=source.name, symbol=symbol, span=span),
            )
        if source.is_remote and self.days[-1] == latest:
            self._doubtful[row, -1] |= behind[-1]

    def note_complete(self, symbols: Sequence[str] | None, days: np.ndarray) -> None:
        """Notes that an answer held all that there is of these securities. None stands for the whole market."""
        rows = slice(None) if symbols is None else [self.row_of[symbol] for symbol in symbols]
        self.answered[rows] |= days
        self.wanted[rows] &= ~days

    def of_exchanges(self, exchanges: Collection[str]) -> np.ndarray:
        """Marks the securities of these exchanges, and the last row."""
        return np.isin(self._exchanges, [*exchanges, ""])

    def note_market_day(self, rows: np.ndarray, days: np.ndarray, is_dense: bool) -> None:
        """Notes that an answer had the marked rows' whole market on a day, so those that it lacks did not trade."""
        cells = rows[:, None] & days
        absent = cells & ~self.came
        # A stock with no listing date may not have been listed yet.
        self.expected &= ~(absent & ~self._start_is_known[:, None])
        day = self.days[int(days.argmax())]
        most = next((share for first, last, share in _LONG_SUSPENSIONS if first <= day <= last), 0)
        if (absent & self.expected).sum() <= most * (cells & self.expected).sum():
            self.expected &= ~absent
        self._gaps |= absent & self.wanted & is_dense
        self.answered |= cells
        self.wanted &= ~cells

    def note_failure(self, symbols: Sequence[str] | None, days: np.ndarray, source: Source, error: FetchError) -> None:
        rows = (
            np.arange(len(self.symbols))
            if symbols is None
            else np.array([self.row_of.get(s, -1) for s in symbols], int)
        )
        cells = self.wanted[rows] & days
        reason = Message("{source}: {error}", source=source.name, error=error)
        if isinstance(error, NotYetListed) and not self._start_is_known[rows].any():
            self.expected[rows] &= ~days
            self.note_complete(symbols, days)
            return
        self._passed_over[rows] |= cells
        is_transient = not isinstance(error, NotThere)
        if source.is_remote:
            (self._failed if is_transient else self._doubtful)[rows] |= cells
        for row in rows[cells.any(axis=1)].tolist():
            if is_transient or row not in self._failures:
                self._failures[row] = reason
            self.causes.setdefault(source.name, reason)

    def end_of_source(self, source: Source) -> None:
        """Marks the gaps that much of the market shares as wanted again, because they are a hole in this source."""
        crowds = Counter(self._first_rows.values())
        most = max(MOST_LISTINGS_A_DAY, MOST_LISTINGS_SHARE * len(self._first_rows))
        for row, first in self._first_rows.items():
            if crowds[first] <= most and not self._start_is_known[row]:
                self.expected[row] &= self._days >= first
        gaps = self._gaps & self.expected & ~self.came
        holes = gaps & self._exceeds(gaps, self.limits.max_missing_pct)
        self.wanted |= holes
        self._passed_over |= holes
        self._gaps[:] = False
        if holes.any():
            self.causes.setdefault(
                source.name, Message("{source} lacks much of the market on some days", source=source.name)
            )

    def _exceeds(self, cells: np.ndarray, percent: float) -> np.ndarray:
        return cells.sum(axis=0) > np.maximum(FEW_STOCKS, percent / 100 * self.expected.sum(axis=0))

    def coverage(self, is_dense: bool) -> dict[date, Coverage]:
        absent = self.expected & ~self.came
        silent = absent & self._failed & ~self.answered
        doubtful = absent & self._doubtful
        if is_dense:
            unanswered = silent | (doubtful & self._exceeds(doubtful, self.limits.max_unexplained_pct))
        else:
            unanswered = silent & self._exceeds(silent, self.limits.max_unexplained_pct)
        unexplained = unanswered | (absent & ~self.answered)
        gap = self.wanted & self._passed_over & ~self.answered & ~self.is_listed[:, None]
        gap[-1] = False
        unexplained |= gap & self._failed
        gap &= ~self._failed

        def on(column: int) -> Coverage:
            failovers = {name: int(counts[column]) for name, counts in self._failovers.items() if counts[column]}
            return Coverage(
                expected=int(self.expected[:, column].sum()) if is_dense else 0,
                missing=self.symbols[absent[:, column]].tolist() if is_dense else [],
                failures={
                    self.symbols[row]: self._failures.get(row, Message("the sources' rows end before this day"))
                    for row in np.flatnonzero(unexplained[:, column]).tolist()
                    if row in self._failures or unanswered[row, column]
                },
                unanswered=self.symbols[unanswered[:, column]].tolist(),
                delisted_gap=self.symbols[gap[:, column]].tolist(),
                failovers=failovers,
                failover_cause=joined("; ", self.causes.values()) if failovers else "",
            )

        return {day: on(column) for column, day in enumerate(self.days)}

    def has_failed(self, day: date) -> bool:
        """Tells whether sources were asked about the day and none answered."""
        column = self.days.index(day)
        return bool(self._passed_over[:, column].any() and not (self.answered | self.came)[:, column].any())

    def is_settled(self, day: date) -> bool:
        """Tells whether a source has answered for the whole market on the day."""
        return not self.wanted[-1, self.days.index(day)]

    def excuse_all_but(self, traded: pa.Table, days: Sequence[date]) -> None:
        """Expects on these days only the stocks that have a daily bar, since the others were suspended."""
        rows = pc.index_in(traded["symbol"], pa.array(self.symbols))
        columns = pc.index_in(traded["trade_date"], pa.array(self.days))
        both = pc.and_(rows.is_valid(), columns.is_valid())
        has_bar = np.zeros_like(self.expected)
        has_bar[np.asarray(rows.filter(both)), np.asarray(columns.filter(both))] = True
        self.expected &= has_bar | ~np.isin(self._days, _numbers(days))
