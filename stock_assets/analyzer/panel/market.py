"""The stored market as columns, one value for each bar, loaded as formulas ask for them."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from datetime import date
from functools import cached_property, lru_cache, partial, wraps
from typing import Any, Protocol, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.analyzer.engine.carry import Carry
from stock_assets.analyzer.engine.evaluator import Evaluator
from stock_assets.analyzer.engine.panel import DailySeries, Panel, Selection
from stock_assets.analyzer.engine.series import running_product
from stock_assets.analyzer.formula.fields import GIVEN, field_named
from stock_assets.analyzer.formula.graph import Node, ancestry, fields_of
from stock_assets.analyzer.formula.operations import FIRST_WHOLE_SERIES
from stock_assets.analyzer.formula.terms import FACTOR
from stock_assets.analyzer.panel.instruments import BONDS, STOCKS, Instrument
from stock_assets.analyzer.panel.layout import layout_of, places_of_dates
from stock_assets.analyzer.panel.tail import AMONG_SYMBOLS, Query, Tail
from stock_assets.datasets import origins
from stock_assets.datasets.batches.columns import day_numbers
from stock_assets.datasets.origins import Origin
from stock_assets.market.calendar import FIRST_TRADING_DAY, Calendar
from stock_assets.market.rulebook import ALL_BOARDS, Rulebook, trading_board
from stock_assets.text.bundled import sql_text

# Formulas that are handed on one by one still share their work, in batches of about this many values.
_VALUES_AT_ONCE = 50_000_000
# So many rows are put in their places at once, which keeps the work in the CPU's cache.
_ROWS_AT_ONCE = 2**18
# A market with more bars than this is read a year at a time, which takes much less memory.
_ROWS_READ_AT_ONCE = 2_000_000
_EVERY_DAY = f"SELECT DISTINCT trade_date FROM ({STOCKS.steps})"
Columns = dict[str, np.ndarray]
Loader = Callable[["Market", list[str]], Columns]
# What is cached holds until one of these tables changes. With None, it holds until any does.
Reads = tuple[str, ...] | None
Derived = TypeVar("Derived")


def floats(column: pa.ChunkedArray) -> np.ndarray:
    """Returns the column as floats, with NaN for null."""
    return np.asarray(pc.cast(column, pa.float64(), safe=False))


class Cache(Protocol):
    """Keeps results from one process to the next, for as long as the tables behind them stay the same."""

    def query(self, query: str, values: dict[str, Any], reads: Reads) -> pa.Table: ...

    def arrays(self, key: object, reads: Reads, make: Callable[[], Columns]) -> Columns: ...


class Market:
    """Holds the stored bars, and loads each field when it is first needed.

    `stored` names the tables that have rows. With `symbols`, the market has only those stocks, but still every day.
    """

    def __init__(
        self,
        loaders: Mapping[Origin, Loader],
        query: Query,
        stored: Collection[str],
        benchmark: str,
        calendar: Calendar,
        symbols: Sequence[str] | None = None,
        tail: Tail | None = None,
        instrument: Instrument = STOCKS,
        cache: Cache | None = None,
    ) -> None:
        self._read = query
        self._cache = cache
        self.stored = stored
        self.benchmark = benchmark
        self._only = symbols
        self._loaders = loaders
        self._columns: dict[str, np.ndarray] = {}
        self.derived: dict[object, Any] = {}
        # The index's fields are also kept on its own days, which can be more than the stocks'.
        self.daily: dict[str, DailySeries] = {}
        self._tail = tail
        self.calendar = calendar
        self.instrument = instrument
        # A study puts the user's changes here. No stored table reads a field that depends on it.
        self.rulebook = Rulebook()
        layout = self.cached("layout", self._layout, instrument.tables)
        self._names = pa.array(layout["symbols"].tolist(), pa.string())
        self._day_of_date = places_of_dates(layout["days"])
        self.step = layout["step"]
        self.follows_gap = layout["follows_gap"]
        self.is_unadjusted = layout["is_unadjusted"]
        self.panel = Panel(
            layout["symbols"].tolist(), layout["days"].astype("M8[D]"), layout["stock"], layout["day"], layout["edges"]
        )
        # The evaluator must not refer to the market: that cycle would keep gigabytes alive until a garbage collection.
        self._evaluator = Evaluator(self.panel, self._columns.__getitem__, self.daily)

    def query(self, query: str, values: dict[str, Any], reads: Reads = None) -> pa.Table:
        return self._cache.query(query, values, reads) if self._cache else self._read(query, values)

    def uncached(self, query: str, values: dict[str, Any]) -> pa.Table:
        """Runs a query whose result is not likely to be wanted again."""
        return self._read(query, values)

    def _layout(self) -> Columns:
        steps = self.instrument.steps
        is_of_stocks = self.instrument is STOCKS
        every_day = None
        if self._only is not None:
            every_day = self.query(f"SELECT DISTINCT trade_date FROM ({steps})", {}, self.instrument.tables)[0]
        return layout_of(self._bars_of(steps), every_day, None if is_of_stocks else self.calendar)

    def cached(self, name: str, make: Callable[[], Columns], reads: Reads = None) -> Columns:
        """Takes arrays from the cache. A few stocks are quick to read anew."""
        if not self._cache or self._only is not None:
            return make()
        tail = self._tail and (self._tail.since, self._tail.whole)
        loaded = set(self._columns)
        arrays = self._cache.arrays(
            (name, self.instrument.plural, tail, self.calendar.digest_through(date.max)), reads, make
        )
        # The fields that were needed only to make these are in the cache too, so their memory can go.
        for field_name in self._columns.keys() - loaded:
            del self._columns[field_name]
        return arrays

    def cached_array(self, name: str, make: Callable[[], np.ndarray], reads: Reads = None) -> np.ndarray:
        return self.cached(name, lambda: {name: make()}, reads)[name]

    def rows_of(self, query: str, reads: Reads = None) -> pa.Table:
        """Returns rows of a table that is not of bars. They can be of more stocks than the market has."""
        return self.query(query, {}, reads) if self._cache or self._only is None else self._bars_of(query)

    def _bars_of(self, query: str) -> pa.Table:
        if self._tail:
            return self._tail.rows(self._read, query)
        if self._only is None:
            return self._read(query, {})
        return self._read(f"FROM ({query}) WHERE {AMONG_SYMBOLS}", {"symbols": list(self._only)})

    def stocks_of(self, symbols: Any) -> np.ndarray:
        """Returns each symbol's position in the panel, or -1 if it is not there."""
        return np.asarray(pc.index_in(symbols, self._names).fill_null(-1))

    def aligned(self, query: str) -> dict[str, np.ndarray]:
        """Returns the query's columns with one value for each bar. Its first two must be `symbol` and `trade_date`."""
        if self._tail or len(self.panel) < _ROWS_READ_AT_ONCE:
            return self._aligned([self._bars_of(query)])
        years = np.unique(self.panel.days.astype("M8[Y]")).tolist()
        return self._aligned(self.rows_between(query, first, date(first.year, 12, 31)) for first in years)

    def rows_between(self, query: str, first: date, last: date) -> pa.Table:
        return self._bars_of(f"FROM ({query}) WHERE trade_date BETWEEN DATE '{first}' AND DATE '{last}'")

    def _aligned(self, tables: Iterable[pa.Table]) -> Columns:
        # Rows that have no bar land in a spare place at the end.
        columns: Columns = {}
        for table in tables:
            columns = columns or {name: np.full(len(self.panel) + 1, np.nan) for name in table.column_names[2:]}
            for start in range(0, table.num_rows if len(self.panel) else 0, _ROWS_AT_ONCE):
                part = table.slice(start, _ROWS_AT_ONCE)
                rows = self._places_of(part)
                for name, column in columns.items():
                    column[rows] = floats(part[name])
        pa.default_memory_pool().release_unused()
        return {name: column[:-1] for name, column in columns.items()}

    def _places_of(self, table: pa.Table) -> np.ndarray:
        stock = self.stocks_of(table["symbol"])
        day = self._day_of_date.take(day_numbers(table["trade_date"]))
        rows = self._row_of_cell.take(stock * len(self.panel.days) + day, mode="clip")
        return np.where((stock >= 0) & (day >= 0), rows, -1)

    @cached_property
    def _row_of_cell(self) -> np.ndarray:
        rows = np.full((len(self.panel.symbols), len(self.panel.days)), -1, np.int32)
        rows[self.panel.stock, self.panel.day] = np.arange(len(self.panel), dtype=np.int32)
        return rows

    @cached_property
    def row_at(self) -> np.ndarray:
        """Returns each bar's row number, indexed by day and stock. It is -1 where there is no bar."""
        return self.cached_array("row_at", lambda: np.ascontiguousarray(self._row_of_cell.T), self.instrument.tables)

    @cached_property
    def bars_by_day(self) -> np.ndarray:
        return self.cached_array("bars_by_day", lambda: np.bincount(self.panel.day), self.instrument.tables)

    @cached_property
    def spans(self) -> pa.Table:
        """Returns each security's `first_day` and `last_day` in the store, even if only recent bars are loaded."""
        if self._tail:
            return self.query(sql_text("analysis/spans_of_bars"), {}, STOCKS.steps_from)
        panel = self.panel
        edges = self.panel.stock_edges
        first = panel.days[panel.day[edges[:-1]]]
        last = panel.days[panel.day[edges[1:] - 1]]
        return pa.table({"symbol": self._names, "first_day": first, "last_day": last})

    def traded(self, days: range, earlier: int = 0) -> pa.Array:
        """Returns the securities that have a bar on these days, or on so many days before them."""
        if not self._tail:
            first = self.panel.select(range(max(0, days.start - earlier), days.stop)).first
            return self._names.take(np.unique(self.panel.stock[first]))
        # A tail is loaded only for its last day.
        stored = np.sort(self.query(_EVERY_DAY, {}, STOCKS.steps_from)["trade_date"].to_numpy())
        since = stored[max(0, np.searchsorted(stored, self.panel.days[days.start]) - earlier)]
        return self.spans["symbol"].filter(self.spans["last_day"].to_numpy() >= since).combine_chunks()

    @cached_property
    def boards(self) -> np.ndarray:
        """Returns each security's place in the rulebook's `ALL_BOARDS`."""
        return np.array(list(map(trading_board, self.panel.symbols)), np.int64)

    @cached_property
    def sessions(self) -> np.ndarray:
        """Returns all the trading days by the calendar, through the one after the panel's last."""
        return np.array(
            self.calendar.days(FIRST_TRADING_DAY, self.calendar.shift(self.panel.days[-1].item(), 1)), "M8[D]"
        )

    @cached_property
    def next_days(self) -> np.ndarray:
        return self.sessions[np.searchsorted(self.sessions, self.panel.days, "right")]

    @cached_property
    def factor(self) -> np.ndarray:
        return self.cached_array(FACTOR, self._factor, self.instrument.tables)

    def _factor(self) -> np.ndarray:
        steps = self.step
        if self._tail:
            earlier = self._tail.earlier_steps(partial(self.query, reads=STOCKS.steps_from))
            steps = steps.copy()
            stocks = self.stocks_of(earlier["symbol"])
            reached = np.ones(len(self.panel.symbols) + 1)
            np.multiply.at(reached, stocks, floats(earlier["step"]))
            steps[self.panel.stock_edges[:-1]] *= reached[:-1]
        return np.asarray(running_product(steps, self.panel.stock_edges))

    @cached_property
    def stock_list(self) -> pa.Table:
        """Returns the listing and delisting dates of the stocks or the bonds. Those of funds are not stored."""
        stocks = sql_text("analysis/listed_stocks")
        parts = self.instrument.parts
        if parts == (STOCKS,):
            return self.query(stocks, {}, ("stock_list", "stock_history"))
        bonds = "SELECT symbol, list_date, delist_date, true FROM bond_terms WHERE list_date IS NOT NULL"
        query = f"FROM ({stocks}) WHERE $stocks UNION ALL FROM ({bonds}) WHERE $bonds ORDER BY 1"
        return self.query(query, {"stocks": STOCKS in parts, "bonds": BONDS in parts})

    @cached_property
    def nothing(self) -> np.ndarray:
        return np.full(len(self.panel), np.nan)

    def load(self, fields: Iterable[str]) -> None:
        """Loads the fields that are not loaded yet. Those that come from the same tables are read together."""
        wanted = {name: field_named(name) for name in fields if name not in self._columns}
        for origin, tables in dict.fromkeys((field.origin, field.tables) for field in wanted.values()):
            names = [name for name, field in wanted.items() if (field.origin, field.tables) == (origin, tables)]
            is_absent = not origin.is_of_own_bars and tables and not any(table in self.stored for table in tables)
            columns = dict.fromkeys(names, self.nothing) if is_absent else self._loaded(origin, names)
            self._columns |= {name: self._for_every_kind(name, column) for name, column in columns.items()}

    def _for_every_kind(self, name: str, column: np.ndarray) -> np.ndarray:
        """In a mixed market, a condition that only one kind of security can meet is false for the others."""
        if not self.instrument.kinds:
            return column
        field = field_named(name)
        if not field.is_false_for_others:
            return column
        return np.where(self.is_of_kind(str(field.origin.only_of))[self.panel.stock], column, 0.0)

    def is_of_kind(self, plural: str) -> np.ndarray:
        """Tells for each security whether it is one of the `stocks`, the `funds` or the `bonds`."""
        fund = ALL_BOARDS.index("fund")
        return {"stocks": self.boards < fund, "funds": self.boards == fund, "bonds": self.boards > fund}[plural]

    def _loaded(self, origin: Origin, names: list[str]) -> Columns:
        read = lru_cache(partial(self._loaders[origin], self, names))
        if not origin.cached_until or names == [FACTOR] or not self._cache:
            return read()

        def column(name: str) -> np.ndarray:
            return read()[name]

        reads = self.bar_tables if origin.cached_until == "bars change" else None
        # An extension can be edited to give a field another column.
        return {name: self.cached_array(f"{name} {field_named(name)}", partial(column, name), reads) for name in names}

    @property
    def bar_tables(self) -> tuple[str, ...]:
        return (*self.instrument.tables, *origins.LIMITS.tables)

    def give(self, signal: pa.Table | None) -> None:
        """Sets the values of the frame that a study was handed."""
        self._columns.pop(GIVEN, None)
        if signal is not None:
            self._columns[GIVEN] = self._aligned([signal])["value"]

    def field(self, name: str) -> np.ndarray:
        self.load([name])
        return self._columns[name]

    def evaluate(self, nodes: Sequence[Node], selection: Selection, carry: Carry | None = None) -> np.ndarray:
        """Returns an array with a row for each node, and a column for each selected bar."""
        self.load(fields_of(nodes))
        self._evaluator.forget_all_but(nodes)
        return self._evaluator(nodes, selection, carry)

    def evaluate_each(self, nodes: Sequence[Node], selection: Selection) -> Iterator[np.ndarray]:
        """Yields each node's values. A cross-section is kept only for as long as a later node needs it."""
        self.load(fields_of(nodes))
        has_sections = any(node.op >= FIRST_WHOLE_SERIES for node in ancestry(nodes))
        together = 1 if has_sections else 1 + _VALUES_AT_ONCE // max(1, len(selection))
        for first in range(0, len(nodes), together):
            self._evaluator.forget_all_but(nodes[first:])
            yield from self._evaluator(nodes[first : first + together], selection)


def once_for_a_market(function: Callable[[Market], Derived]) -> Callable[[Market], Derived]:
    """Makes a function keep its result for as long as the market is loaded."""

    @wraps(function)
    def remembered(market: Market) -> Derived:
        if function not in market.derived:
            market.derived[function] = function(market)
        return market.derived[function]

    return remembered
