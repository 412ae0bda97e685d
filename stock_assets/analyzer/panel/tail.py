"""The recent bars that are enough to compute some days exactly, however long the history is."""

from bisect import bisect_left
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.analyzer.engine.panel import Panel
from stock_assets.analyzer.engine.program import field_lookbacks
from stock_assets.analyzer.formula.fields import field_named
from stock_assets.analyzer.formula.graph import Node, ancestry
from stock_assets.analyzer.formula.operations import FIRST_CROSS_SECTIONAL, FIRST_RECURSIVE
from stock_assets.analyzer.formula.terms import FACTOR
from stock_assets.analyzer.panel.blocks import Cache
from stock_assets.analyzer.panel.instruments import STOCKS
from stock_assets.text.bundled import sql_text

Query = Callable[[str, dict[str, Any]], pa.Table]
AMONG_SYMBOLS = "symbol IN (SELECT unnest($symbols::VARCHAR[]))"
# The days read are this many times the bars needed, to allow for suspensions.
_SLACK = 1.15
# A screen loads one of these numbers of bars, so that most screens share them.
_SCREENED_BARS = (32, 64, 128, 256, 512)
_FEW_BARS = """SELECT symbol FROM reference_prices WHERE trade_date >= $since GROUP BY symbol HAVING count(*) < $bars
    ORDER BY symbol"""


@dataclass(frozen=True)
class Tail:
    """Selects every stock's bars from `since` on, and all the bars of the stocks in `whole`."""

    since: date
    whole: list[str]

    def rows(self, query: Query, table: str) -> pa.Table:
        recent = f"FROM ({table}) WHERE trade_date >= $since"
        if not self.whole:
            return query(recent, {"since": self.since})
        earlier = f"FROM ({table}) WHERE trade_date < $since AND {AMONG_SYMBOLS}"
        return query(f"{recent} UNION ALL {earlier}", {"since": self.since, "symbols": self.whole})

    @property
    def leaves_out(self) -> pc.Expression:
        """Returns the condition that the rows before the tail meet."""
        return (pc.field("trade_date") < self.since) & ~pc.field("symbol").isin(pa.array(self.whole, pa.string()))


def tail_for(
    panel_of: Callable[[Tail], Panel],
    calendar: Sequence[date],
    first: date,
    lookbacks: Mapping[str, int],
    carried: Collection[str] | None,
) -> Tail:
    """Returns the tail for the days from `first`. `carried` has the stocks whose recursions have a known state."""
    bars = 1 + max(lookbacks.values(), default=0)
    since = calendar[max(0, bisect_left(calendar, first) - int(_SLACK * bars))]
    panel = panel_of(Tail(since, []))
    starts = panel.stock_edges[:-1]
    ends = panel.stock_edges[1:]
    wanted = panel.first_rows(starts, ends, panel.between(first, None).start)
    is_enough = wanted - starts >= bars
    if carried is not None:
        is_enough &= np.array([symbol in carried for symbol in panel.symbols], bool)
    return Tail(since, [panel.symbols[stock] for stock in np.flatnonzero(~is_enough & (wanted < ends))])


def recent_lookbacks(nodes: Sequence[Node]) -> dict[str, int] | None:
    """Returns how many earlier bars of each field the nodes need, or None if recent bars are not enough."""
    lookbacks = field_lookbacks(nodes)
    if lookbacks is None or any(FIRST_RECURSIVE <= node.op < FIRST_CROSS_SECTIONAL for node in ancestry(nodes)):
        return None
    if any(name != FACTOR and not field_named(name).origin.is_same_on_recent_bars for name in lookbacks):
        return None
    return lookbacks


def tail_of_screen(cache: Cache, days: Sequence[date], nodes: Sequence[Node]) -> Tail | None:
    """Returns the tail for a screen on the last of the stored days, or None if it needs about all of them."""
    lookbacks = recent_lookbacks(nodes)
    if lookbacks is None:
        return None
    needed = 2 + max(lookbacks.values(), default=0)
    bars = next((size for size in _SCREENED_BARS if size >= needed), needed)
    count = int(_SLACK * bars)
    if 2 * count > len(days):
        return None
    since = days[-count]
    has_earlier = set(spans_of_stocks(cache).filter(pc.field("first_day") < since)["symbol"].to_pylist())
    few = cache.query(_FEW_BARS, {"since": since, "bars": bars}, STOCKS.steps_from)["symbol"].to_pylist()
    return Tail(since, [symbol for symbol in few if symbol in has_earlier])


def spans_of_stocks(cache: Cache) -> pa.Table:
    """Returns the `first_day` and `last_day` on which each stock has an analysed bar."""
    spans = cache.query_blocks(sql_text("analysis/spans_of_bars"), STOCKS.steps_from)
    joined = spans.group_by("symbol").aggregate([("first_day", "min"), ("last_day", "max")])
    return joined.rename_columns({"first_day_min": "first_day", "last_day_max": "last_day"}).sort_by("symbol")
