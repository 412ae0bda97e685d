"""The stored market as columns, one value for each bar, loaded as formulas ask for them."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from datetime import date
from functools import cached_property, lru_cache, partial, wraps
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.analyzer.engine.carry import Carry
from stock_assets.analyzer.engine.evaluator import Evaluator
from stock_assets.analyzer.engine.panel import DailySeries, Selection
from stock_assets.analyzer.engine.series import running_product
from stock_assets.analyzer.formula.fields import GIVEN, field_named
from stock_assets.analyzer.formula.graph import Node, ancestry, fields_of
from stock_assets.analyzer.formula.operations import FIRST_WHOLE_SERIES
from stock_assets.analyzer.panel.blocks import Block, Cache, Reads
from stock_assets.analyzer.panel.cells import Cells, Columns
from stock_assets.analyzer.panel.instruments import BONDS, FUND_STEPS, FUNDS, STOCKS, Instrument
from stock_assets.analyzer.panel.layout import Layout
from stock_assets.analyzer.panel.tail import AMONG_SYMBOLS, Tail, spans_of_stocks
from stock_assets.datasets import origins
from stock_assets.datasets.batches.columns import floats
from stock_assets.datasets.origins import Origin
from stock_assets.market.calendar import FIRST_TRADING_DAY, Calendar
from stock_assets.market.rulebook import ALL_BOARDS, Rulebook, trading_board
from stock_assets.text.bundled import sql_text

# Formulas that are handed on one by one still share their work, in batches of about this many values.
_VALUES_AT_ONCE = 50_000_000
# A market with more bars than this is read a year at a time, which takes much less memory.
_ROWS_READ_AT_ONCE = 2_000_000
_EVERY_DAY = "SELECT DISTINCT trade_date FROM reference_prices"
_EX_DATES = "SELECT symbol, trade_date, step FROM reference_prices WHERE step != 1 ORDER BY trade_date"
Loader = Callable[["Market", list[str]], Columns]
Derived = TypeVar("Derived")


class Market:
    """Holds the stored bars, and loads each field when it is first needed.

    `stored` names the tables that have rows. With `symbols`, the market has only those stocks, but still every day.
    """

    def __init__(
        self,
        loaders: Mapping[Origin, Loader],
        cache: Cache,
        stored: Collection[str],
        benchmark: str,
        calendar: Calendar,
        symbols: Sequence[str] | None = None,
        tail: Tail | None = None,
        instrument: Instrument = STOCKS,
    ) -> None:
        self.cache = cache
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
        self._layout = Layout(self._blocks(), cache.last, tail)
        self.panel, self.follows_gap = self._layout.panel(None if instrument is STOCKS else calendar)
        # The evaluator must not refer to the market: that cycle would keep gigabytes alive until a garbage collection.
        self._evaluator = Evaluator(self.panel, self._columns.__getitem__, self.daily)

    def _blocks(self) -> list[Block]:
        """A few stocks are quick to read anew. So are the recent bars, if the whole blocks could not be kept."""
        instrument = self.instrument
        tail = self._tail
        read = partial(_bars_of, self.cache, tail, self._only)
        if self._only is not None:
            days = f"SELECT DISTINCT trade_date FROM ({instrument.steps})"
            return [Block(instrument, read, every_day=self.cache.query_blocks(days, instrument.tables)[0])]
        caches = self.cache.blocks(instrument.tables) if self.cache.is_usable or not tail else []
        since = tail.since if tail and not tail.whole else date.min
        blocks = [Block.of_cache(instrument, cache) for cache in caches if cache.last >= since]
        return blocks or [Block(instrument, read)]

    def from_day(self, day: int) -> "Market":
        """Returns a market of the stocks' bars from this day on. A field is loaded far quicker for so few."""
        tail = Tail(self.panel.days[day].item(), [])
        return Market(self._loaders, self.cache, self.stored, self.benchmark, self.calendar, self._only, tail)

    @property
    def is_whole(self) -> bool:
        return self._only is None and self._tail is None

    @cached_property
    def step(self) -> np.ndarray:
        return self._with_funds("step", self._layout.steps())

    @cached_property
    def is_unadjusted(self) -> np.ndarray:
        return self._with_funds("is_unadjusted", self._layout.flags("is_unadjusted"))

    def _with_funds(self, name: str, column: np.ndarray) -> np.ndarray:
        if FUNDS in self.instrument.parts:
            rows, steps = self._fund_steps
            column[rows[rows >= 0]] = steps[name].to_numpy()[rows >= 0]
        return column

    @cached_property
    def _fund_steps(self) -> tuple[np.ndarray, pa.Table]:
        is_few = self._only is not None
        steps = self._bars_of(FUND_STEPS) if is_few else self.query(FUND_STEPS, {}, ("fund_adj_factor",))
        return self.bars_of(steps), steps

    def query(self, query: str, values: dict[str, Any], reads: Reads = None) -> pa.Table:
        return self.cache.query(query, values, reads)

    def uncached(self, query: str, values: dict[str, Any]) -> pa.Table:
        """Runs a query whose result is not likely to be wanted again."""
        return self.cache.read(query, values)

    def cached(self, name: str, make: Callable[[], Columns], reads: Reads = None, key: object = None) -> Columns:
        """Takes arrays of the whole market from the cache. A part of the market is quick to work out anew.

        `key` has what else they depend on.
        """
        if not self.is_whole:
            return make()
        loaded = set(self._columns)
        arrays = self.cache.arrays(
            (name, self.instrument.plural), (key, self.calendar.digest_through(date.max)), reads, make
        )
        # The fields that were needed only to make these are in the cache too, so their memory can go.
        for field_name in self._columns.keys() - loaded:
            del self._columns[field_name]
        return arrays

    def cached_array(self, name: str, make: Callable[[], np.ndarray], reads: Reads = None) -> np.ndarray:
        return self.cached(name, lambda: {name: make()}, reads)[name]

    def rows_of(self, query: str, reads: Reads = None) -> pa.Table:
        """Returns rows of a table that is not of bars. They can be of more stocks than the market has."""
        return self.query(query, {}, reads) if self.cache.is_usable or self._only is None else self._bars_of(query)

    def _bars_of(self, query: str) -> pa.Table:
        return _bars_of(self.cache, self._tail, self._only, query)

    def stocks_of(self, symbols: Any) -> np.ndarray:
        """Returns each symbol's position in the panel, or -1 if it is not there."""
        return np.asarray(pc.index_in(symbols, self.panel.names).fill_null(-1))

    def bars_of(self, table: pa.Table) -> np.ndarray:
        """Returns the bar of each row's `symbol` and `trade_date`, or -1."""
        return self._cells.rows_of(table)

    def columns(
        self, table: str, expressions: Mapping[str, str], reads: tuple[str, ...], along: Collection[str] = ()
    ) -> Columns:
        """Returns expressions over a table's rows, with one value for each bar. They are cached block by block.

        So a bar's value must follow from the rows of its own day, in the tables that it `reads`. The expressions
        `along` go into the cache with them.
        """
        return self._layout.joined(lambda block: block.columns(table, expressions, reads, along))

    def by_block(
        self, name: str, reads: tuple[str, ...], make: Callable[[Block], np.ndarray], kind: type
    ) -> np.ndarray:
        """Returns a column that is made, and cached, for each block by itself."""
        return self._layout.joined(lambda block: block.cached(name, reads, lambda: {name: make(block)}), kind)[name]

    def aligned(self, query: str) -> Columns:
        """Returns the query's columns with one value for each bar. Its first two must be `symbol` and `trade_date`."""
        if not self.is_whole or len(self.panel) < _ROWS_READ_AT_ONCE:
            return self._cells.aligned([self._bars_of(query)])
        years = np.unique(self.panel.days.astype("M8[Y]")).tolist()
        return self._cells.aligned(self.rows_between(query, first, date(first.year, 12, 31)) for first in years)

    def aligned_by_day(self, query: str) -> Columns:
        """Is `aligned` for a query that reads only each bar's own day. Of recent bars, it opens no older files."""
        tail = self._tail
        if not tail or tail.whole:
            return self.aligned(query)
        return self._cells.aligned([self.cache.since(tail.since).read(query, {})])

    def rows_between(self, query: str, first: date, last: date) -> pa.Table:
        return self._bars_of(f"FROM ({query}) WHERE trade_date BETWEEN DATE '{first}' AND DATE '{last}'")

    @cached_property
    def _cells(self) -> Cells:
        panel = self.panel
        return Cells(self.panel.names, panel.days.astype(np.int64), panel.stock_edges, panel.day)

    @property
    def row_at(self) -> np.ndarray:
        """Returns each bar's row number, indexed by day and stock. It is -1 where there is no bar."""
        return self._cells.row_at

    @property
    def bars_by_day(self) -> np.ndarray:
        return self._cells.bars_by_day

    @cached_property
    def spans(self) -> pa.Table:
        """Returns each security's `first_day` and `last_day` in the store, even if only recent bars are loaded."""
        if self._tail:
            return spans_of_stocks(self.cache)
        panel = self.panel
        edges = self.panel.stock_edges
        first = panel.days[panel.day[edges[:-1]]]
        last = panel.days[panel.day[edges[1:] - 1]]
        return pa.table({"symbol": self.panel.names, "first_day": first, "last_day": last})

    def traded(self, days: range, earlier: int = 0) -> pa.Array:
        """Returns the securities that have a bar on these days, or on so many days before them."""
        if not self._tail:
            first = self.panel.select(range(max(0, days.start - earlier), days.stop)).first
            return self.panel.names.take(np.unique(self.panel.stock[first]))
        # A tail is loaded only for its last day.
        stored = np.sort(self.cache.query_blocks(_EVERY_DAY, STOCKS.steps_from)["trade_date"].to_numpy())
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
        steps = self.step
        if self._tail:
            ex_dates = self.cache.query_blocks(_EX_DATES, STOCKS.steps_from)
            earlier = ex_dates.filter(self._tail.leaves_out)
            reached = np.ones(len(self.panel.symbols) + 1)
            np.multiply.at(reached, self.stocks_of(earlier["symbol"]), floats(earlier["step"]))
            steps = steps.copy()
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
        if not origin.is_cached_whole:
            return read()

        def column(name: str) -> np.ndarray:
            return read()[name]

        return {name: self.cached_array(name, partial(column, name)) for name in names}

    @property
    def bar_tables(self) -> tuple[str, ...]:
        return (*self.instrument.tables, *origins.LIMITS.tables)

    def give(self, signal: pa.Table | None) -> None:
        """Sets the values of the frame that a study was handed."""
        self._columns.pop(GIVEN, None)
        if signal is not None:
            self._columns[GIVEN] = self._cells.aligned([signal])["value"]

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


def _bars_of(cache: Cache, tail: Tail | None, symbols: Sequence[str] | None, query: str) -> pa.Table:
    if tail:
        return tail.rows(cache.read, query)
    if symbols is None:
        return cache.read(query, {})
    return cache.read(f"FROM ({query}) WHERE {AMONG_SYMBOLS}", {"symbols": list(symbols)})


def once_for_a_market(function: Callable[[Market], Derived]) -> Callable[[Market], Derived]:
    """Makes a function keep its result for as long as the market is loaded."""

    @wraps(function)
    def remembered(market: Market) -> Derived:
        if function not in market.derived:
            market.derived[function] = function(market)
        return market.derived[function]

    return remembered
