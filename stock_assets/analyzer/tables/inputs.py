"""What a stored analysis is handed."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from stock_assets.config.settings import Settings
from stock_assets.datasets.batches.columns import day_numbers, where
from stock_assets.market.rulebook import Rulebook

if TYPE_CHECKING:
    from stock_assets.analyzer.engine.carry import Carry
    from stock_assets.analyzer.engine.panel import Selection
    from stock_assets.analyzer.formula.graph import Node
    from stock_assets.analyzer.panel.blocks import Cache
    from stock_assets.analyzer.panel.market import Market
    from stock_assets.analyzer.panel.tail import Tail

    Blocks = Iterator[tuple[Selection, list[np.ndarray]]]

# So many rows of all the columns fit in the CPU's cache.
BLOCK_ROWS = 65_536
_EPOCH = date(1970, 1, 1).toordinal()


@dataclass(frozen=True)
class Inputs:
    """Holds what an analysis is handed. `query` sees its input tables on the days of `window`, and no later ones."""

    query: Callable[[str, dict[str, Any]], pa.Table]
    # This caches small results. It sees all the days up to the last that is wanted.
    cache: "Cache"
    # The window has every trading day from the start of the lookback to the last day wanted.
    window: Sequence[date]
    days: Sequence[date]
    rulebook: Rulebook
    settings: Settings
    # This loads the market for formulas, which cannot read ahead. Given a tail, it loads only those bars.
    market: "Callable[[Tail | None], Market]"
    # This is true if the whole market is already loaded for other years.
    is_loaded: bool = False
    # This holds the recursions' states before the first day. Evaluating moves them on past the last day.
    carry: "Carry | None" = None

    @cached_property
    def sessions(self) -> np.ndarray:
        """Returns the window as an array."""
        return (np.array([day.toordinal() for day in self.window]) - _EPOCH).astype("M8[D]")

    def on_days(self, table: pa.Table, is_wanted: np.ndarray | bool = True) -> pa.Table:
        """Keeps the wanted rows that are of `days`."""
        dates = day_numbers(table["trade_date"])
        first, last = (day.toordinal() - _EPOCH for day in (self.days[0], self.days[-1]))
        is_day = (dates >= first) & (dates <= last)
        if len(self.days) < len(self.window) - bisect_left(self.window, self.days[0]):
            is_day &= np.isin(dates, [day.toordinal() - _EPOCH for day in self.days])
        return where(table, is_day & is_wanted)

    def evaluate(self, nodes: "Sequence[Node]", needs_all_bars: bool = False) -> "Blocks":
        """Yields the nodes' values from the first day to the last, in blocks of stocks."""
        from stock_assets.analyzer.panel.tail import Tail, recent_lookbacks

        def needs_no_earlier_bar(node: "Node") -> bool:
            lookbacks = recent_lookbacks([node])
            return lookbacks is not None and not any(lookbacks.values())

        # Most fields are read only by nodes without a window, and so are loaded only for the days themselves.
        plain = [] if self.is_loaded else list(filter(needs_no_earlier_bar, nodes))
        others = [node for node in nodes if node not in plain]
        groups = [self._blocks(others, *self._tail_and_carry(others, needs_all_bars))]
        if plain:
            groups.append(self._blocks(plain, Tail(self.days[0], []), None))
        for blocks in zip(*groups, strict=True):
            values = dict(zip((*others, *plain), (row for _, rows in blocks for row in rows), strict=True))
            yield blocks[0][0], [values[node] for node in nodes]

    def _tail_and_carry(self, nodes: "Sequence[Node]", needs_all_bars: bool) -> "tuple[Tail | None, Carry | None]":
        """Returns the bars that the nodes need, or None for all, and the states from which they can go on."""
        from stock_assets.analyzer.engine.program import assemble, field_lookbacks
        from stock_assets.analyzer.panel.tail import tail_for

        program = assemble(nodes)
        lookbacks = None if needs_all_bars else field_lookbacks(nodes)
        carry = self.carry if program.recursions and lookbacks is not None else None
        if self.carry:
            self.carry.keep_if_made_by(program)
        if self.is_loaded or lookbacks is None or (program.recursions and not (carry and carry.states)):
            return None, carry
        carried = carry.states if carry else None
        tail = tail_for(lambda recent: self.market(recent).panel, self.window, self.days[0], lookbacks, carried)
        if carry:
            carry.forget(set(tail.whole))
        return tail, carry

    def _blocks(self, nodes: "Sequence[Node]", tail: "Tail | None", carry: "Carry | None") -> "Blocks":
        market = self.market(tail)
        for block in market.panel.select(market.panel.between(self.days[0], self.days[-1])).blocks(BLOCK_ROWS):
            yield block, list(market.evaluate(nodes, block, carry))

    def table(self, block: "Selection", columns: dict[str, pa.Array]) -> pa.Table:
        return self.on_days(pa.table(block.encoded_labels() | columns))
