"""Kernels that rank the stocks of one day."""

import numpy as np
from numpy import ndarray

from stock_assets.analyzer.engine.jit import entry

# The lowest bits of a key hold the value's index, which leaves room for 65,536 stocks.
_PLACES = 2**16 - 1


@entry
def _keys(values: ndarray) -> ndarray:
    bits = values.view(np.int64)
    keys = np.empty(values.shape, np.int64)
    for row in range(len(values)):
        for place in range(values.shape[1]):
            ordered = bits[row, place] ^ ((bits[row, place] >> 63) & (2**63 - 1))
            keys[row, place] = (ordered & ~_PLACES) | place
    return keys


@entry
def _places(keys: ndarray, values: ndarray) -> None:
    """Turns sorted keys into indices, and orders the values that differ only in the bits that the index replaced."""
    for row in range(len(keys)):
        order = keys[row]
        row_values = values[row]
        highest = -np.inf
        for end in range(len(order)):
            place = order[end] & _PLACES
            at = end
            value = row_values[np.uint64(place)]
            if value < highest:
                while at and row_values[order[at - 1]] > value:
                    order[at] = order[at - 1]
                    at = at - 1
            else:
                highest = value
            order[np.uint64(at)] = place


def sorting_orders(values: ndarray) -> ndarray:
    """Returns the `argsort` of each row, which must have no NaN.

    Sorting keys that carry their own index is several times as fast as `argsort`.
    """
    if values.shape[1] > _PLACES:
        return values.argsort()
    keys: ndarray = _keys(values)
    keys.sort()
    _places(keys, values)
    return keys


@entry
def unit_ranks(values: ndarray, order: ndarray) -> ndarray:
    """Returns ranks, centred and scaled so that the dot product of two is their correlation. Ties share a rank."""
    n = len(values)
    start = 0
    squares = 0.0
    ranks = np.empty(n)
    while start < n:
        end = start + 1
        value = values[np.uint64(order[start])]
        while end < n and values[np.uint64(order[np.uint64(end)])] == value:
            end += 1
        rank = (start + end - n) / 2
        squares += (end - start) * rank * rank
        while start < end:
            ranks[np.uint64(order[np.uint64(start)])] = rank
            start = start + 1
    scale = 1 / np.sqrt(squares)
    for place in range(n):
        ranks[place] *= scale
    return ranks


def rank_correlation(pairs: ndarray, least: int) -> tuple[float | None, int]:
    """Returns the rank correlation of two rows where both have values, and how many such pairs there are."""
    pairs = np.ascontiguousarray(pairs[:, np.isfinite(pairs).all(axis=0)])
    if pairs.shape[1] < least or not np.ptp(pairs, axis=1).all():
        return None, pairs.shape[1]
    first, second = map(unit_ranks, pairs, sorting_orders(pairs))
    return float((first * second).sum()), pairs.shape[1]


@entry
def quantile_groups(values: ndarray, order: ndarray, groups: int) -> ndarray:
    """Returns each value's group, counted from 0 for the lowest.

    Ties stay together in the lower group, but the highest value is always in the top one.
    """
    labels = np.empty(len(values), np.intp)
    group = 0
    for place in range(len(values)):
        if place * groups > (group + 1) * (len(values) - 1) and values[order[place]] != values[order[place - 1]]:
            group = (place * groups - 1) // (len(values) - 1)
        labels[np.uint64(order[place])] = group
    place = len(values) - 1
    while place >= 0 and values[order[place]] == values[order[-1]]:
        labels[order[place]] = groups - 1
        place = place - 1
    return labels


@entry
def values_and_gains(values: ndarray, prices: ndarray, day: int, ends: ndarray) -> tuple[ndarray, ndarray]:
    """Returns the stocks that have a value, and a matrix for them.

    Its first row holds their values, and each later row holds their gains from `day` to one of the ends.
    """
    stocks = np.empty(len(values), np.uint64)
    count = 0
    for stock in range(len(values)):
        stocks[count] = stock
        count += values[stock] == values[stock]
    rows = np.empty((1 + len(ends), count))
    start = np.empty(count)
    for place in range(count):
        rows[0, place] = values[stocks[place]]
        start[place] = prices[day, stocks[place]]
    for row in range(len(ends)):
        gains = rows[1 + row]
        later = prices[ends[row]]
        for place in range(count):
            gains[place] = later[stocks[place]] / start[place] - 1
    return stocks[:count].view(np.int64), rows


@entry
def group_sums(groups: ndarray, rows: ndarray, count: int) -> ndarray:
    """Returns a column for each group, which holds the group's size and then its sum of each row."""
    sums = np.zeros((1 + len(rows), count))
    for place in range(len(groups)):
        group = np.uint64(groups[place])
        sums[0, group] += 1
        for row in range(len(rows)):
            sums[1 + row, group] += rows[row, place]
    return sums
