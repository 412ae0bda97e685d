"""What a stored analysis is handed."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from stock_assets.config.settings import Settings
from stock_assets.market.rulebook import Rulebook

if TYPE_CHECKING:
    from stock_assets.analyzer.engine.carry import Carry
    from stock_assets.analyzer.engine.panel import Selection
    from stock_assets.analyzer.formula.graph import Node
    from stock_assets.analyzer.panel.market import Market
    from stock_assets.analyzer.panel.tail import Tail

BLOCK_ROWS = 250_000


@dataclass(frozen=True)
class Inputs:
    """Holds what an analysis is handed. `query` sees its input tables on the days of `window`, and no later ones."""

    query: Callable[[str, dict[str, Any]], pa.Table]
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

    @property
    def is_wanted(self) -> np.ndarray:
        """Tells, for each day of the window, whether it is one of `days`."""
        return np.isin(np.array(self.window, "datetime64[D]"), np.array(self.days, "datetime64[D]"))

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
        table = pa.table(block.labels() | columns)
        is_wanted = np.isin(block.panel.days, np.array(self.days, "datetime64[D]"))[block.panel.day[block.rows]]
        return table if is_wanted.all() else table.filter(is_wanted)
