"""The evaluator, which computes nodes over a selection of rows in several threads."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from stock_assets.analyzer.engine import machine
from stock_assets.analyzer.engine.carry import Carry
from stock_assets.analyzer.engine.cross_sections import across_stocks
from stock_assets.analyzer.engine.day_ranks import rank_by_day
from stock_assets.analyzer.engine.jit import THREADS
from stock_assets.analyzer.engine.panel import DailySeries, Panel, Selection
from stock_assets.analyzer.engine.program import Program, assemble
from stock_assets.analyzer.engine.recursions import STATE, STRIDE
from stock_assets.analyzer.engine.whole_series import along_series
from stock_assets.analyzer.engine.windows import SPARE_ROWS
from stock_assets.analyzer.formula.graph import Node, ancestry
from stock_assets.analyzer.formula.operations import FIRST_CROSS_SECTIONAL, FIRST_WHOLE_SERIES, Op

ROWS_PER_THREAD = 50_000


class Evaluator:
    """Evaluates nodes on a panel.

    `field` must return a field's value for every row. Cross-sections are cached, so that blocks of stocks share them.
    `daily` has the fields that go on when no stock has a bar, as an index does.
    """

    def __init__(
        self, panel: Panel, field: Callable[[str], np.ndarray], daily: Mapping[str, DailySeries] | None = None
    ) -> None:
        self._panel = panel
        self._field = field
        self._daily = {} if daily is None else daily
        self._sections: dict[Node, tuple[range, np.ndarray]] = {}

    def __call__(self, outputs: Sequence[Node], selection: Selection, carry: Carry | None = None) -> np.ndarray:
        """Returns a row for each output and a column for each selected bar. It advances `carry` past those bars."""
        results = np.empty((len(outputs), len(selection)))
        if not results.size:
            return results
        program = assemble(outputs)
        columns = [self._column(node, selection, lookback) for node, lookback in program.columns.items()]
        states = np.full((len(selection.first), program.recursions, STATE), np.nan)
        resumes = np.zeros(len(selection.first), bool)
        symbols = [self._panel.symbols[stock] for stock in self._panel.stock[selection.first].tolist()] if carry else []
        if carry:
            resumes = np.array([symbol in carry.states for symbol in symbols]) & (selection.start < selection.first)
            for place in np.flatnonzero(resumes):
                states[place] = carry.states[symbols[place]]
        start = np.maximum(selection.start, selection.first - np.where(resumes, program.warm_up, program.lookback))
        seen = (selection.first - start) * resumes
        spans = np.stack([start, selection.first, selection.end, selection.places, seen], axis=1)
        threads = min(THREADS, 1 + int((selection.end - start).sum()) // ROWS_PER_THREAD)
        cuts = np.searchsorted(selection.places, np.arange(1, threads) * len(selection) / threads)
        run = partial(_run, program, columns, results)
        # Loading the kernel imports modules. In a thread, that would wait for ever on a lock that Ctrl-C left held.
        run(spans[:0], states[:0])
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(run, np.split(spans, cuts), np.split(states, cuts)))
        if carry:
            carry.states.update(zip(symbols, states, strict=True))
        return results

    def _column(self, node: Node, selection: Selection, lookback: int) -> np.ndarray:
        if node.op == Op.FIELD:
            # The compiled loop reads the column by its address, so it must be contiguous.
            column = np.ascontiguousarray(self._field(node.name), np.float64)
            assert column.shape == (len(self._panel),)
            return column
        earliest = self._panel.day[np.maximum(selection.start, selection.first - lookback)].min()
        return self._section(node, range(int(earliest), selection.days.stop))

    def _section(self, node: Node, days: range) -> np.ndarray:
        known = self._sections[node][0] if node in self._sections else range(0)
        panel = self._panel
        if days.start < known.start or days.stop > known.stop:
            if node.op == Op.ON_MARKET_DAYS:
                self._sections[node] = days, self._series(node, days).on(panel.days)[panel.day]
            else:
                whole = panel.select(days if node.op >= FIRST_CROSS_SECTIONAL else range(days.stop))
                self._sections[node] = whole.days, whole.column(self._applied(node, whole))
        return self._sections[node][1]

    def _applied(self, node: Node, whole: Selection) -> np.ndarray:
        operands = self(node.operands, whole)
        if node.op < FIRST_CROSS_SECTIONAL:
            return along_series(node, operands, whole)
        if node.op == Op.CS_RANK:
            return rank_by_day(operands[0], whole)
        return whole.flatten(across_stocks(node.op, node.options, list(map(whole.matrix, operands))))

    def _series(self, node: Node, days: range) -> DailySeries:
        """Returns a node that is the same for all stocks as one series, which is right at least on these days."""
        if node.name in self._daily:
            return self._daily[node.name]
        if node.op != Op.ON_MARKET_DAYS:
            column = self._field(node.name) if node.op == Op.FIELD else self._section(node, days)
            by_day = np.full(len(self._panel.days), np.nan)
            has_value = ~np.isnan(column)
            by_day[self._panel.day[has_value]] = column[has_value]
            return DailySeries(self._panel.days, by_day)
        operands = {
            operand: self._series(operand, range(max(0, days.start - lookback), days.stop))
            for operand, lookback in assemble(node.operands).columns.items()
        }
        shared = min((series.days for series in operands.values()), key=len)
        panel = Panel.of_days(shared)
        every_day = range(len(shared))
        columns = {operand: series.on(shared) for operand, series in operands.items()}
        market = Evaluator(panel, {operand.name: column for operand, column in columns.items()}.__getitem__)
        market._sections = {operand: (every_day, column) for operand, column in columns.items()}
        return DailySeries(shared, market(node.operands, panel.select(every_day))[0])

    def forget_all_but(self, outputs: Sequence[Node]) -> None:
        reused = {node for node in ancestry(outputs) if node.op >= FIRST_WHOLE_SERIES}
        self._sections = {node: section for node, section in self._sections.items() if node in reused}


def _aligned_rows(count: int, length: int) -> np.ndarray:
    # Rows start on a cache line, and an odd number of lines apart so that they do not evict one another.
    width = (length // 8 + 1 | 1) * 8
    memory = np.zeros(count * width + 8)
    return _from_cache_line(memory)[: count * width].reshape(count, width)


def _from_cache_line(memory: np.ndarray) -> np.ndarray:
    bytes_to_skip = -memory.ctypes.data % 64
    return memory[bytes_to_skip // memory.itemsize :]


def _run(
    program: Program, columns: list[np.ndarray], results: np.ndarray, spans: np.ndarray, states: np.ndarray
) -> None:
    longest = int((spans[:, 2] - spans[:, 0]).max(initial=0))
    registers = _aligned_rows(len(program.constants) + program.registers, longest)
    registers[: len(program.constants)] = np.array(program.constants)[:, None]
    slots = [*((column.ctypes.data, 8) for column in columns), *((row.ctypes.data, 0) for row in registers)]
    spare = _aligned_rows(SPARE_ROWS, longest + STRIDE)
    machine.run(program.code, program.options, np.array(slots, np.int64), spans, states, spare, results)
