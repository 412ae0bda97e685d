"""The stored market as columns, one value for each bar, loaded as formulas ask for them."""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.analyzer.engine.evaluator import Evaluator
from stock_assets.analyzer.engine.panel import Panel, Selection
from stock_assets.analyzer.engine.series import running_product
from stock_assets.analyzer.formula.fields import FIELDS, TABLES
from stock_assets.analyzer.formula.graph import Node, fields_of
from stock_assets.datasets.batches.columns import board_numbers, day_numbers

Query = Callable[[str, dict[str, Any]], pa.Table]
# In calendar days. Windows bridge a shorter stretch of missing bars, and start again after a longer one.
LONGEST_HOLE = 20
_STEPS = """SELECT symbol, trade_date, step, previous_day IS NULL AS follows_gap,
    basis IN ('previous_close', 'gap', 'suspension') AS is_unadjusted FROM reference_prices"""
_DAYS = "SELECT DISTINCT trade_date FROM reference_prices"


def floats(column: pa.ChunkedArray) -> np.ndarray:
    """Null is NaN."""
    return np.asarray(pc.cast(column, pa.float64(), safe=False))


class Market:
    """`stored` names the tables that have rows. With `symbols`, it has those stocks alone, and all the days."""

    def __init__(
        self, query: Query, stored: Collection[str], benchmark: str, symbols: Sequence[str] | None = None
    ) -> None:
        self.query, self.stored, self.benchmark, self._only = query, stored, benchmark, symbols
        self._columns: dict[str, np.ndarray] = {}
        table = self.rows_of(_STEPS)
        names = pc.unique(table["symbol"]).sort()
        stock, dates = np.asarray(pc.index_in(table["symbol"], names)), day_numbers(table["trade_date"])
        days = np.flatnonzero(np.bincount(dates if symbols is None else day_numbers(query(_DAYS, {})["trade_date"])))
        self._names, self._day_of_date = names, np.full(2**16, -1, np.int32)
        self._day_of_date[days] = np.arange(len(days))
        # Numbering the filled cells of a grid sorts the rows.
        is_filled = np.zeros((len(names), len(days)), bool)
        is_filled[stock, self._day_of_date[dates]] = True
        self._row_of_cell = np.full(is_filled.shape, -1, np.int32)
        self._row_of_cell[is_filled] = np.arange(table.num_rows, dtype=np.int32)
        places = self._row_of_cell[stock, self._day_of_date[dates]]
        order = np.empty_like(places)
        order[places] = np.arange(table.num_rows, dtype=np.int32)
        stock, dates = stock[order], dates[order]
        self.step, self.follows_gap, self.is_unadjusted = (np.asarray(column)[order] for column in table.columns[2:])
        is_first = np.diff(stock, prepend=-1) != 0
        is_after_hole = self.follows_gap & (np.diff(dates, prepend=0) > LONGEST_HOLE)
        edges = np.append(np.flatnonzero(is_first | is_after_hole), len(stock))
        self.panel = Panel(names.to_pylist(), days.astype("datetime64[D]"), stock, self._day_of_date[dates], edges)
        self._evaluator = Evaluator(self.panel, self.field)

    def rows_of(self, query: str) -> pa.Table:
        if self._only is None:
            return self.query(query, {})
        return self.query(f"FROM ({query}) WHERE symbol IN $symbols", {"symbols": list(self._only)})

    def stocks_of(self, symbols: Any) -> np.ndarray:
        """Their places in the panel, or -1."""
        return np.asarray(pc.index_in(symbols, self._names).fill_null(-1))

    def aligned(self, query: str) -> dict[str, np.ndarray]:
        """The query gives `symbol`, `trade_date`, and then the columns to lay beside the bars."""
        table = self.rows_of(query)
        stock, day = self.stocks_of(table["symbol"]), self._day_of_date[day_numbers(table["trade_date"])]
        # Rows that have no bar land in a spare place at the end.
        rows = np.where((stock >= 0) & (day >= 0), self._row_of_cell[stock, day], -1) if len(self.panel) else day * 0
        columns = {name: np.full(len(self.panel) + 1, np.nan) for name in table.column_names[2:]}
        for name, column in columns.items():
            column[rows] = floats(table[name])
        return {name: column[:-1] for name, column in columns.items()}

    @cached_property
    def row_at(self) -> np.ndarray:
        """By day and stock. It is -1 where there is no bar."""
        return np.ascontiguousarray(self._row_of_cell.T)

    @cached_property
    def boards(self) -> np.ndarray:
        return board_numbers(self._names)

    @cached_property
    def factor(self) -> np.ndarray:
        return np.asarray(running_product(self.step, np.flatnonzero(np.diff(self.panel.stock, prepend=-1, append=-1))))

    @cached_property
    def blocked(self) -> np.ndarray:
        from stock_assets.analyzer.market.tradability import blocked_at_open

        return blocked_at_open(self)

    @cached_property
    def nothing(self) -> np.ndarray:
        return np.full(len(self.panel), np.nan)

    def load(self, fields: Iterable[str]) -> None:
        """Fields of one origin are read together."""
        from stock_assets.analyzer.market.origins import LOADERS

        wanted = [name for name in dict.fromkeys(fields) if name not in self._columns]
        for origin in dict.fromkeys(FIELDS[name].origin for name in wanted):
            names = [name for name in wanted if FIELDS[name].origin == origin]
            is_absent = TABLES[origin] and not any(table in self.stored for table in TABLES[origin])
            self._columns |= dict.fromkeys(names, self.nothing) if is_absent else LOADERS[origin](self, names)

    def field(self, name: str) -> np.ndarray:
        self.load([name])
        return self._columns[name]

    def evaluate(self, nodes: Sequence[Node], selection: Selection) -> np.ndarray:
        """A row for each node, and a column for each selected bar."""
        self.load(fields_of(nodes))
        self._evaluator.forget_all_but(nodes)
        return self._evaluator(nodes, selection)
