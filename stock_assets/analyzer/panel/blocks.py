"""The bars of some days, such as a year's. A market is put together from blocks, and each is cached apart.

So a new day or a correction makes only one block again, and an earlier last day takes a part of the same blocks.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import date
from functools import lru_cache, partial
from typing import Any, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.analyzer.engine.series import first_rows
from stock_assets.analyzer.panel.cells import Cells, Columns, places_of_dates, places_of_symbols
from stock_assets.analyzer.panel.instruments import Instrument
from stock_assets.datasets.batches.columns import day_numbers

# What is cached holds until one of these tables changes. With None, it holds until any does.
Reads = tuple[str, ...] | None


class Cache(Protocol):
    """Keeps results from one process to the next, for as long as the rows behind them stay the same."""

    @property
    def last(self) -> date: ...

    @property
    def is_usable(self) -> bool: ...

    def read(self, query: str, values: dict[str, Any]) -> pa.Table: ...

    def query(self, query: str, values: dict[str, Any], reads: Reads) -> pa.Table: ...

    def query_blocks(self, query: str, reads: tuple[str, ...]) -> pa.Table: ...

    def arrays(self, name: object, key: object, reads: Reads, make: Callable[[], Columns]) -> Columns: ...

    def through(self, last: date) -> "Cache": ...

    def since(self, first: date) -> "Cache": ...

    def blocks(self, tables: tuple[str, ...]) -> "Sequence[Cache]": ...


def layout_of(bars: pa.Table, every_day: pa.ChunkedArray | None = None) -> Columns:
    """Puts the bars in order of stock and day. Returns `symbols`, `days`, `edges`, `day` and the bars' other columns.

    The days are those of the bars, unless `every_day` gives them.
    """
    names = pc.unique(bars["symbol"]).sort()
    stock = places_of_symbols(bars["symbol"], names)
    dates = day_numbers(bars["trade_date"])
    days = np.flatnonzero(np.bincount(dates if every_day is None else day_numbers(every_day)))
    day = places_of_dates(days)[dates]
    # Numbering the filled cells of a grid sorts the rows.
    grid = np.full((len(names), len(days)), -1, np.int32)
    grid[stock, day] = np.arange(bars.num_rows, dtype=np.int32)
    is_filled = grid >= 0
    order = grid[is_filled]
    return {
        "symbols": np.array(names.to_pylist(), "S16"),
        "days": days,
        "edges": np.append(0, np.count_nonzero(is_filled, axis=1).cumsum()),
        "day": day[order],
        **{name: np.asarray(bars[name])[order] for name in bars.column_names[2:]},
    }


def _with_few_steps(layout: Columns) -> Columns:
    """Nearly every step is 1, so only the others are kept."""
    step = layout.pop("step")
    ex_rows = np.flatnonzero(step != 1)
    return layout | {"ex_rows": ex_rows, "ex_steps": step[ex_rows]}


def _narrowed(column: np.ndarray) -> np.ndarray:
    """Flags and dates lose nothing in single precision, which halves their files."""
    with np.errstate(over="ignore"):
        # A sample rules out most other columns at once.
        for values in (column[::997], column):
            narrow = values.astype(np.float32)
            if ((narrow != values) & (values == values)).any():
                return column
    return narrow


class Block:
    """`read` returns a query's rows of this block. Its first two columns must be `symbol` and `trade_date`."""

    def __init__(
        self,
        instrument: Instrument,
        read: Callable[[str], pa.Table],
        cache: Cache | None = None,
        every_day: pa.ChunkedArray | None = None,
    ) -> None:
        self.instrument = instrument
        self._read = read
        self._cache = cache
        self.layout = self.cached(
            instrument.steps, (), lambda: _with_few_steps(layout_of(read(instrument.steps), every_day))
        )
        self.symbols = self.layout["symbols"]
        self.days = self.layout["days"]

    @classmethod
    def of_cache(cls, instrument: Instrument, cache: Cache) -> "Block":
        return cls(instrument, lambda query: cache.read(query, {}), cache)

    def cached(self, name: object, reads: tuple[str, ...], make: Callable[[], Columns]) -> Columns:
        if not self._cache:
            return make()
        instrument = self.instrument
        return self._cache.arrays((instrument.plural, name), None, (*instrument.tables, *reads), make)

    def steps(self) -> np.ndarray:
        steps = np.ones(self.layout["edges"][-1])
        steps[self.layout["ex_rows"]] = self.layout["ex_steps"]
        return steps

    def rows_from(self, day: int | np.ndarray) -> np.ndarray:
        """Returns each stock's first row on or after the date of this number."""
        edges = self.layout["edges"]
        places = np.searchsorted(self.days, np.broadcast_to(day, self.symbols.shape))
        return np.asarray(first_rows(self.layout["day"], edges[:-1], edges[1:], places))

    def columns(
        self, table: str, expressions: Mapping[str, str], reads: tuple[str, ...], along: Collection[str] = ()
    ) -> Columns:
        """Returns the expressions' values on each bar.

        If the cache lacks one, the others are read with it, and so are those `along`, which are sure to be wanted.
        """
        if not self._cache or not self._cache.is_usable:
            return self._read_columns(table, expressions)
        every = dict.fromkeys((*expressions.values(), *along))
        read = lru_cache(partial(self._read_columns, table, {expression: expression for expression in every}))

        def cached(expression: str) -> np.ndarray:
            return self.cached((table, expression), reads, lambda: {"values": _narrowed(read()[expression])})["values"]

        columns = {name: cached(expression) for name, expression in expressions.items()}
        if read.cache_info().misses:
            for expression in set(along).difference(expressions.values()):
                cached(expression)
        return columns

    def _read_columns(self, table: str, expressions: Mapping[str, str]) -> Columns:
        listed = ", ".join(f"{expression} AS _{place}" for place, expression in enumerate(expressions.values()))
        columns = self._cells().aligned([self._read(f"SELECT symbol, trade_date, {listed} FROM {table}")])
        return dict(zip(expressions, columns.values(), strict=True))

    def _cells(self) -> Cells:
        symbols = pa.array(self.symbols.astype(str).tolist(), pa.string())
        return Cells(symbols, self.days, self.layout["edges"], self.layout["day"])
