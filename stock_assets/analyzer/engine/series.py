"""Kernels that prepare columns."""

import numpy as np
from numpy import ndarray

from stock_assets.analyzer.engine.jit import entry


@entry
def running_product(steps: ndarray, edges: ndarray) -> ndarray:
    """It starts again at each edge."""
    products = np.empty_like(steps)
    for series in range(len(edges) - 1):
        product = 1.0
        for row in range(edges[series], edges[series + 1]):
            product *= steps[row]
            products[row] = product
    return products


@entry
def unit_ranks(values: ndarray, order: ndarray) -> ndarray:
    """Ranks, centred and scaled so that the dot product of two is their correlation. Ties share a rank."""
    n, start, squares = len(values), 0, 0.0
    ranks = np.empty(n)
    for end in range(1, n + 1):
        if end == n or values[order[end]] != values[order[start]]:
            rank = (start + end - n) / 2
            squares += (end - start) * rank * rank
            for place in range(start, end):
                ranks[order[place]] = rank
            start = end
    ranks *= 1 / np.sqrt(squares)
    return ranks


@entry
def quantile_groups(values: ndarray, order: ndarray, groups: int) -> ndarray:
    """From 0 for the lowest. Ties stay together, in the lower group."""
    labels, group = np.empty(len(values), np.intp), 0
    for place in range(len(values)):
        if place and values[order[place]] != values[order[place - 1]]:
            group = (place * groups - 1) // (len(values) - 1)
        labels[order[place]] = group
    return labels
