"""The features of a few months at a time. Those of all days would not fit in memory."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stock_assets.analyzer.engine.day_ranks import rank_by_day
from stock_assets.analyzer.formula.graph import Node
from stock_assets.analyzer.panel.market import Market

DAYS_AT_ONCE = 120
_BARS_AT_ONCE = 30_000


@dataclass(frozen=True)
class Features:
    # These are the panel's rows, and `values` has a column for each.
    rows: np.ndarray
    values: np.ndarray
    # A usable bar is eligible, and has at least half of the features.
    is_usable: np.ndarray
    # Each feature had a value on so many eligible bars.
    counts: np.ndarray

    def of(self, places: np.ndarray) -> np.ndarray:
        """Returns a row for each of these bars, as models take them."""
        return np.ascontiguousarray(self.values[:, places].T)


def features_on(
    market: Market, nodes: Sequence[Node], days: range, is_eligible: np.ndarray, as_ranks: bool
) -> Features:
    selection = market.panel.select(days)
    rows = np.arange(len(market.panel))[selection.rows]
    values = np.empty((len(nodes), len(selection)), np.float32)
    done = 0
    for block in selection.blocks(_BARS_AT_ONCE):
        values[:, done : done + len(block)] = market.evaluate(nodes, block).clip(-3e38, 3e38)
        done += len(block)
    known = np.zeros(len(rows), np.int32)
    counts = np.zeros(len(nodes), np.int64)
    eligible = is_eligible[rows]
    for place, feature in enumerate(values):
        has_value = (feature == feature) & eligible
        known += has_value
        counts[place] = np.count_nonzero(has_value)
    is_usable = 2 * known >= len(nodes)
    if as_ranks:
        for feature in values:
            feature[:] = np.nan_to_num(rank_by_day(np.where(is_usable, feature, np.nan).astype(float), selection) - 0.5)
    return Features(rows, values, is_usable, counts)
