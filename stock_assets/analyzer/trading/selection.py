"""The compiled search for each day's best stocks."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from stock_assets.analyzer.engine.jit import entry, kernel, leaf
from stock_assets.analyzer.engine.panel import Panel


class Filters(NamedTuple):
    """Each has a value for each bar, or is empty if the strategy has no such formula."""

    entry: ndarray
    where: ndarray
    exit: ndarray
    weight: ndarray
    price: ndarray
    is_barred: ndarray


@leaf
def _passes(filters: Filters, row: int) -> bool:
    if (len(filters.entry) and filters.entry[row] != 1) or (len(filters.where) and filters.where[row] != 1):
        return False
    if (len(filters.exit) and filters.exit[row] == 1) or (len(filters.weight) and np.isnan(filters.weight[row])):
        return False
    return not filters.is_barred[row] and (len(filters.price) == 0 or filters.price[row] > 0)


@entry
def eligible(rank: ndarray, filters: Filters, rows: ndarray) -> ndarray:
    is_chosen = np.empty(len(rows), np.bool_)
    for place, row in enumerate(rows):
        is_chosen[place] = _passes(filters, row) and rank[row] == rank[row]
    return is_chosen


@entry
def have_values(column: ndarray, row_at: ndarray, pool: ndarray, days: ndarray) -> ndarray:
    """Tells for each day whether any stock of the pool has a value."""
    has_value = np.zeros(len(days), np.bool_)
    for place, day in enumerate(days):
        for stock in pool:
            if row_at[day, stock] >= 0 and not np.isnan(column[row_at[day, stock]]):
                has_value[place] = True
                break
    return has_value


@kernel
def _keep_best(scores: ndarray, rows: ndarray, count: int) -> float:
    """Moves the `count` highest to the front, in the order that they had. Returns the lowest of them."""
    least = np.sort(scores)[len(scores) - count]
    ties = count
    left = 0
    for score in scores:
        ties -= score > least
    for place in range(len(scores)):
        is_kept = (scores[place] > least) | ((scores[place] == least) & (ties > 0))
        ties -= scores[place] == least
        scores[left] = scores[place]
        rows[left] = rows[place]
        left += is_kept
    return least


@entry
def _unsorted_best(
    rank: ndarray, filters: Filters, edges: ndarray, day: ndarray, pool: ndarray, places: ndarray, days: int, count: int
) -> tuple[ndarray, ndarray]:
    """The bars are read stock by stock, as they lie in memory, which is several times quicker than day by day."""
    scores = np.empty((days, 2 * count))
    rows = np.empty((days, 2 * count), np.int32)
    sizes = np.zeros(days, np.int64)
    # numba's `where`, `max` and `partition` would import scipy, which takes longer than the search.
    least = np.empty(len(places))
    for at in range(len(places)):
        least[at] = np.inf if places[at] < 0 else -np.inf
    for stock in pool:
        for row in range(edges[stock], edges[stock + 1]):
            if rank[row] > least[day[row]] and _passes(filters, row):
                place = places[day[row]]
                scores[place, sizes[place]] = rank[row]
                rows[place, sizes[place]] = row
                sizes[place] += 1
                if sizes[place] == 2 * count:
                    sizes[place] = count
                    least[day[row]] = _keep_best(scores[place], rows[place], count)
    for place in range(days):
        if sizes[place] > count:
            _keep_best(scores[place, : sizes[place]], rows[place], count)
        for spare in range(sizes[place], count):
            scores[place, spare] = -np.inf
            rows[place, spare] = -1
    return scores[:, :count], rows[:, :count]


def best_rows(panel: Panel, rank: ndarray, filters: Filters, pool: ndarray, days: ndarray, count: int) -> ndarray:
    """Returns each day's `count` eligible bars of the highest rank, best first and padded with -1.

    Ties go to the lower symbol.
    """
    places = np.full(len(panel.days), -1)
    places[days] = np.arange(len(days))
    count = min(count, len(pool) + 1)
    scores, rows = _unsorted_best(rank, filters, panel.stock_edges, panel.day, pool, places, len(days), count)
    order = np.argsort(-scores, axis=1)
    # A stable sort is several times slower, so only the days with a tie get one.
    ordered = np.take_along_axis(scores, order, axis=1)
    has_ties = ((ordered[:, 1:] == ordered[:, :-1]) & (ordered[:, 1:] > -np.inf)).any(axis=1)
    order[has_ties] = np.argsort(-scores[has_ties], axis=1, kind="stable")
    return np.take_along_axis(rows, order, axis=1)
