"""The panel, which says which stock and day each row of a column stands for."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property
from itertools import pairwise

import numpy as np
import pyarrow as pa

from stock_assets.analyzer.engine.series import copy_runs, exchange, first_rows

# Windows bridge a stretch of missing bars of up to this many calendar days, and start again after a longer one.
LONGEST_HOLE = 20


@dataclass(frozen=True)
class Panel:
    """Rows are in order of stock and day. `stock` and `day` index the sorted `symbols` and `days`."""

    symbols: list[str]
    days: np.ndarray
    stock: np.ndarray
    day: np.ndarray
    # This holds the first row of each unbroken series, and then the number of rows. No window reaches into another
    # series.
    edges: np.ndarray

    @classmethod
    def of_days(cls, days: np.ndarray) -> "Panel":
        """Returns a panel with one row for each day, for what is the same for all stocks."""
        after_hole = np.flatnonzero(np.diff(days).astype(int) > LONGEST_HOLE) + 1
        day = np.arange(len(days), dtype=np.int32)
        return cls([""], days, np.zeros_like(day), day, np.array([0, *after_hole, len(days)]))

    def __len__(self) -> int:
        return len(self.day)

    @cached_property
    def stock_edges(self) -> np.ndarray:
        """Returns each stock's first row, followed by the number of rows."""
        return np.searchsorted(self.stock, np.arange(len(self.symbols) + 1, dtype=self.stock.dtype))

    @cached_property
    def names(self) -> pa.Array:
        """Returns the symbols as an Arrow array."""
        return pa.array(self.symbols, pa.string())

    def between(self, first: date | None, last: date | None) -> range:
        """Returns the indices of the days from `first` through `last`."""
        start = np.searchsorted(self.days, np.datetime64(first or date.min))
        return range(int(start), int(np.searchsorted(self.days, np.datetime64(last or date.max), "right")))

    def first_rows(self, starts: np.ndarray, ends: np.ndarray, day: int | np.ndarray) -> np.ndarray:
        """Returns each series' first row from a day on."""
        wanted = np.full(len(starts), day, np.int64)
        return np.asarray(first_rows(self.day, np.array(starts, np.int64), np.array(ends, np.int64), wanted))

    def select(self, days: range, stocks: np.ndarray | None = None) -> "Selection":
        starts = self.edges[:-1]
        ends = self.edges[1:]
        if stocks is not None:
            is_wanted = np.isin(self.stock[starts], stocks)
            starts = starts[is_wanted]
            ends = ends[is_wanted]
        first, end = (self.first_rows(starts, ends, day) for day in (days.start, days.stop))
        has_rows = first < end
        return Selection(self, days, starts[has_rows], first[has_rows], end[has_rows])


@dataclass(frozen=True)
class DailySeries:
    """Holds a value for each of the market's days. Those include all the days of the panel, and may be more."""

    days: np.ndarray
    values: np.ndarray

    def on(self, days: np.ndarray) -> np.ndarray:
        return np.asarray(self.values[np.searchsorted(self.days, days)])


@dataclass(frozen=True)
class Selection:
    """Selects the rows from `first` up to `end` of each series. The series itself begins at `start`."""

    panel: Panel
    days: range
    start: np.ndarray
    first: np.ndarray
    end: np.ndarray

    def __len__(self) -> int:
        return int((self.end - self.first).sum())

    @cached_property
    def places(self) -> np.ndarray:
        """Returns where each series begins among the selected rows."""
        return np.cumsum(self.end - self.first) - (self.end - self.first)

    @cached_property
    def rows(self) -> np.ndarray | slice:
        if len(self) == len(self.panel):
            return slice(None)
        return np.repeat(self.first - self.places, self.end - self.first) + np.arange(len(self))

    @cached_property
    def is_selected(self) -> np.ndarray:
        """Flags the selected rows, which takes an eighth of the memory of `rows`."""
        edges = np.concatenate([[0], np.stack([self.first, self.end], axis=1).ravel(), [len(self.panel)]])
        return np.repeat(np.arange(len(edges) - 1) % 2 == 1, np.diff(edges))

    def blocks(self, rows: int) -> list["Selection"]:
        cuts = [0, *(np.flatnonzero(np.diff(self.places // rows)) + 1), len(self.first)]
        return [
            Selection(self.panel, self.days, self.start[a:b], self.first[a:b], self.end[a:b])
            for a, b in pairwise(cuts)
            if a < b
        ]

    def encoded_labels(self) -> dict[str, pa.Array]:
        """Returns each row's symbol and day. The symbols are not spelt out, which is quicker to write to a file."""
        panel = self.panel
        dates = panel.days.astype(np.int32).take(self.take(panel.day))
        return {
            "symbol": pa.DictionaryArray.from_arrays(self.take(panel.stock), panel.names),
            "trade_date": pa.array(dates).view(pa.date32()),
        }

    def labels(self) -> dict[str, pa.Array]:
        labels = self.encoded_labels()
        return labels | {"symbol": labels["symbol"].dictionary_decode()}

    def take(self, column: np.ndarray) -> np.ndarray:
        """Returns a column's values on the selected rows. It may be the column itself."""
        if len(self) == len(self.panel):
            return column
        values = np.empty(len(self), column.dtype)
        copy_runs(np.ascontiguousarray(column), self.first, values, self.places, self.end - self.first)
        return values

    def column(self, values: np.ndarray) -> np.ndarray:
        """Spreads the selected rows' values over all the rows of the panel, with NaN in the others."""
        if len(self) == len(self.panel):
            return values
        column = np.full(len(self.panel), np.nan)
        copy_runs(np.ascontiguousarray(values, np.float64), self.places, column, self.first, self.end - self.first)
        return column

    def matrix(self, values: np.ndarray) -> np.ndarray:
        """Arranges the selected rows' values by day and stock, with NaN where there is no bar."""
        matrix = np.full((len(self.days), len(self.panel.symbols)), np.nan)
        self._exchange(np.ascontiguousarray(values, np.float64), matrix, True)
        return matrix

    def flatten(self, matrix: np.ndarray) -> np.ndarray:
        values = np.empty(len(self))
        self._exchange(values, matrix, False)
        return values

    def _exchange(self, values: np.ndarray, matrix: np.ndarray, to_matrix: bool) -> None:
        # The kernel checks no bounds.
        assert values.shape == (len(self),) and matrix.shape == (len(self.days), len(self.panel.symbols))
        exchange(values, matrix, to_matrix, self.panel.stock, self.panel.day, self.first, self.end, self.days.start)
