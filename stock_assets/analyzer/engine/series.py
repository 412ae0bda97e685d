"""Kernels that prepare columns."""

import numpy as np
from numpy import ndarray

from stock_assets.analyzer.engine.jit import entry


@entry
def running_product(steps: ndarray, edges: ndarray) -> ndarray:
    """Returns the cumulative product of the steps, starting again at each edge."""
    products = np.empty_like(steps)
    for series in range(len(edges) - 1):
        product = 1.0
        for row in range(edges[series], edges[series + 1]):
            product *= steps[row]
            products[row] = product
    return products


@entry
def exchange(
    values: ndarray,
    matrix: ndarray,
    to_matrix: bool,
    stock: ndarray,
    day: ndarray,
    first: ndarray,
    end: ndarray,
    top: int,
) -> None:
    """Copies between runs of rows and a matrix by day and stock, whose first day is `top`."""
    place = 0
    for series in range(len(first)):
        column = stock[first[series]]
        days = day[first[series] : end[series]]
        for i in range(len(days)):
            if to_matrix:
                matrix[days[i] - top, column] = values[place + i]
            else:
                values[place + i] = matrix[days[i] - top, column]
        place += len(days)
