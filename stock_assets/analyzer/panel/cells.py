"""Finding the bar of a stock and a day."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.analyzer.engine.series import number_bars
from stock_assets.datasets.batches.columns import day_numbers, floats

Columns = dict[str, np.ndarray]


def places_of_dates(days: np.ndarray) -> np.ndarray:
    """Returns, for each date's number, its place among the days, or -1."""
    places = np.full(2**16, -1, np.int32)
    places[days] = np.arange(len(days))
    return places


def places_of_symbols(symbols: pa.ChunkedArray, among: pa.Array) -> np.ndarray:
    """Returns each symbol's place, or -1. Stored rows are in order of symbol, so each run is looked up only once."""
    places = [np.zeros(0, np.int32)]
    for chunk in symbols.cast(pa.string()).chunks:
        runs = pc.run_end_encode(chunk)
        found = np.asarray(pc.index_in(runs.values, among).fill_null(-1))
        places.append(np.repeat(found, np.diff(np.asarray(runs.run_ends), prepend=0)))
    return np.concatenate(places)


class Cells:
    """The bars are in order of stock and day. `day` has each one's place among `days`, which are dates' numbers."""

    def __init__(self, symbols: pa.Array, days: np.ndarray, stock_edges: np.ndarray, day: np.ndarray) -> None:
        self._symbols = symbols
        self._day_of_date = places_of_dates(days)
        self._bars = len(day)
        # This has each bar's row number, by day and stock. It is -1 where there is no bar.
        self.row_at = np.full((len(days), len(symbols)), -1, np.int32)
        self.bars_by_day = np.zeros(len(days), np.int64)
        number_bars(day, stock_edges, self.row_at, self.bars_by_day)

    def rows_of(self, table: pa.Table) -> np.ndarray:
        """Returns the bar of each row's `symbol` and `trade_date`, or -1."""
        if not self._bars:
            return np.full(table.num_rows, -1)
        stock = places_of_symbols(table["symbol"], self._symbols)
        day = self._day_of_date.take(day_numbers(table["trade_date"]), mode="clip")
        rows = self.row_at.take(day * len(self._symbols) + stock, mode="clip")
        rows[(stock < 0) | (day < 0)] = -1
        return rows

    def aligned(self, tables: Iterable[pa.Table]) -> Columns:
        """Returns the columns after `symbol` and `trade_date` as floats, with NaN for the bars that have no row."""
        columns: Columns = {}
        for table in tables:
            # Rows that have no bar land in a spare place at the end.
            columns = columns or {name: np.full(self._bars + 1, np.nan) for name in table.column_names[2:]}
            rows = self.rows_of(table).astype(np.intp)
            for name, column in columns.items():
                column[rows] = floats(table[name])
        return {name: column[:-1] for name, column in columns.items()}
