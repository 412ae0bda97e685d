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
def running_sum(values: ndarray, edges: ndarray) -> ndarray:
    """Returns the cumulative sum of the values, starting again at each edge."""
    sums = np.empty_like(values)
    for series in range(len(edges) - 1):
        total = 0.0
        for row in range(edges[series], edges[series + 1]):
            total += values[row]
            sums[row] = total
    return sums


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


@entry
def first_rows(day: ndarray, starts: ndarray, ends: ndarray, wanted: ndarray) -> ndarray:
    """Returns, for each run of rows, its first row from the wanted day on, or its end if there is none."""
    rows = np.empty(len(starts), np.int64)
    for run in range(len(starts)):
        low = starts[run]
        high = ends[run]
        if low == high or day[low] >= wanted[run]:
            high = low
        elif day[high - 1] < wanted[run]:
            low = high
        while low < high:
            middle = (low + high) // 2
            if day[middle] < wanted[run]:
                low = middle + 1
            else:
                high = middle
        rows[run] = low
    return rows


@entry
def copy_runs(values: ndarray, sources: ndarray, column: ndarray, targets: ndarray, counts: ndarray) -> None:
    """Copies runs of values into a column."""
    for run in range(len(counts)):
        source = values[sources[run] : sources[run] + counts[run]]
        target = column[targets[run] : targets[run] + counts[run]]
        for i in range(len(source)):
            target[i] = source[i]


@entry
def number_bars(day: ndarray, stock_edges: ndarray, row_at: ndarray, bars_by_day: ndarray) -> None:
    """Writes each bar's row into a matrix by day and stock, and counts each day's bars."""
    for stock in range(len(stock_edges) - 1):
        for row in range(stock_edges[stock], stock_edges[stock + 1]):
            row_at[day[row], stock] = row
            bars_by_day[day[row]] += 1
