"""What a stored analysis is handed."""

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

BLOCK_ROWS = 250_000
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
        is_day = np.zeros(2**16, bool)
        is_day[np.array(self.days, "M8[D]").astype(np.int64)] = True
        return where(table, is_day.take(day_numbers(table["trade_date"])) & is_wanted)

    def evaluate(
        self, nodes: "Sequence[Node]", needs_all_bars: bool = False
    ) -> "Iterator[tuple[Market, Selection, np.ndarray]]":
        """Yields the nodes' values from the first day to the last, in blocks of stocks."""
        from stock_assets.analyzer.engine.program import assemble, field_lookbacks
        from stock_assets.analyzer.panel.tail import tail_for

        program = assemble(nodes)
        lookbacks = None if needs_all_bars else field_lookbacks(nodes)
        tail = None
        carry = self.carry if program.recursions and lookbacks is not None else None
        if self.carry:
            self.carry.keep_if_made_by(program)
        if not self.is_loaded and lookbacks is not None and (not program.recursions or (carry and carry.states)):
            tail = tail_for(self.query, self.window, self.days[0], lookbacks, carry.states if carry else None)
        if carry and tail:
            carry.forget(set(tail.whole))
        market = self.market(tail)
        for block in market.panel.select(market.panel.between(self.days[0], self.days[-1])).blocks(BLOCK_ROWS):
            yield market, block, market.evaluate(nodes, block, carry)

    def table(self, block: "Selection", columns: dict[str, pa.Array]) -> pa.Table:
        return self.on_days(pa.table(block.encoded_labels() | columns))
