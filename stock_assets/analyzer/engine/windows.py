"""Kernels on windows of bars. `out[i]` is for the window that starts at `x[i]`, and is missing if any of it is.

Most build a window from its halves, in about log2(w) vectorised passes. Unlike a running sum, that does not depend on
where the series starts, and a flat window has a deviation of exactly 0. `spare` has rows to work in.
"""

import numpy as np
from numpy import nan, ndarray

from stock_assets.analyzer.engine.jit import kernel
from stock_assets.analyzer.engine.pointwise import SAME, greater, lesser
from stock_assets.analyzer.formula.operations import Op

# The last spare row is all zeros.
SPARE_ROWS = 7


@kernel
def fill(out: ndarray, value: float) -> None:
    for i in range(len(out)):
        out[i] = value


@kernel
def copy(x: ndarray, out: ndarray) -> None:
    for i in range(len(out)):
        out[i] = x[i]


@kernel
def _growth(size: int, w: int) -> int:
    """Returns the bars to add to a window of `size`. It doubles or grows by one, as the binary digits of `w` say."""
    while w >= 2 * size:
        w >>= 1
    return size if w == size else 1


@kernel
def _join(op: int, a: ndarray, b: ndarray, share: float, out: ndarray) -> None:
    if op == Op.SUM:
        for i in range(len(out)):
            out[i] = a[i] + b[i]
    elif op == Op.MEAN:
        for i in range(len(out)):
            out[i] = a[i] + (b[i] - a[i]) * share
    elif op == Op.PRODUCT:
        for i in range(len(out)):
            out[i] = a[i] * b[i]
    elif op == Op.HIGHEST:
        for i in range(len(out)):
            out[i] = greater(a[i], b[i])
    else:
        for i in range(len(out)):
            out[i] = lesser(a[i], b[i])


@kernel
def fold(op: int, x: ndarray, w: int, out: ndarray, spare: ndarray) -> None:
    """Computes the SUM, MEAN, PRODUCT, HIGHEST or LOWEST of each window."""
    if w == 1:
        copy(x, out)
    state = x
    size = np.int64(1)
    side = 0
    while size < w:
        more = _growth(size, w)
        joined = out if size + more == w else spare[side][: len(x) - size - more + 1]
        _join(op, state, (state if more > 1 else x)[size:], more / (size + more), joined)
        state = joined
        size = size + more
        side = 1 - side


@kernel
def moment(op: int, x: ndarray, y: ndarray, w: int, out: ndarray, spare: ndarray) -> None:
    """Sums the products of x's deviations from the mean with other deviations, for a `w` above 1.

    The others are x's own (SQUARES), the bar number's (TREND) or y's (PRODUCTS).
    """
    zeros = spare[SPARE_ROWS - 1]
    x_mean = x
    y_mean = y
    total = zeros
    size = np.int64(1)
    side = 0
    while size < w:
        more = _growth(size, w)
        n = len(x) - size - more + 1
        weight = size * more / (size + more)
        share = more / (size + more)
        x_next = (x_mean if more > 1 else x)[size:]
        y_next = (y_mean if more > 1 else y)[size:]
        total_next = total[size:] if more > 1 else zeros
        joined = out if size + more == w else spare[side][:n]
        if op == Op.TREND:
            for i in range(n):
                joined[i] = total[i] + total_next[i] + (x_next[i] - x_mean[i]) * (size * more / 2)
        else:
            for i in range(n):
                joined[i] = total[i] + total_next[i] + (x_next[i] - x_mean[i]) * (y_next[i] - y_mean[i]) * weight
        if size + more < w:
            _join(Op.MEAN.value, x_mean, x_next, share, spare[2 + side][:n])
            if op == Op.PRODUCTS:
                _join(Op.MEAN.value, y_mean, y_next, share, spare[4 + side][:n])
            x_mean = spare[2 + side]
            y_mean = spare[(4 if op == Op.PRODUCTS else 2) + side]
        total = joined
        size = size + more
        side = 1 - side
    if op == Op.SQUARES and w > 1:
        # Values that differ only by rounding are flat. Otherwise they would correlate with anything.
        for i in range(len(out)):
            out[i] = 0.0 if out[i] < (SAME * x[i]) ** 2 else out[i]


@kernel
def age_of_highest(x: ndarray, w: int, newest_wins: bool, out: ndarray, spare: ndarray) -> None:
    zeros = spare[SPARE_ROWS - 1]
    highest = x
    age = zeros
    size = np.int64(1)
    side = 0
    while size < w:
        more = _growth(size, w)
        n = len(x) - size - more + 1
        joined = spare[side]
        highest_next = (highest if more > 1 else x)[size:]
        age_next = age[size:] if more > 1 else zeros
        for i in range(n):
            old = highest[i]
            new = highest_next[i]
            old_age = age[i] + more
            new_age = age_next[i]
            joined[i] = new_age if (new > old) | (newest_wins & (new == old)) else old_age
        _join(Op.HIGHEST.value, highest, highest_next, 0.0, spare[2 + side][:n])
        highest = spare[2 + side]
        age = joined
        size = size + more
        side = 1 - side
    for i in range(len(out)):
        out[i] = age[i] + 0 * highest[i]


@kernel
def deviation(x: ndarray, mean: ndarray, w: int, power: float, out: ndarray) -> None:
    """Sums the absolute deviations in each window, or the third or fourth powers of the deviations."""
    fill(out, 0.0)
    for offset in range(w):
        values = x[offset:]
        if power == 1:
            for i in range(len(out)):
                out[i] += abs(values[i] - mean[i])
        else:
            for i in range(len(out)):
                gap = values[i] - mean[i]
                out[i] += gap * gap * gap * (gap if power == 4 else 1.0)


@kernel
def _count_below_newest(x: ndarray, w: int, tie: float, same: float, out: ndarray) -> None:
    newest = x[w - 1 :]
    for i in range(len(out)):
        out[i] = 0 * abs(newest[i])
    for offset in range(w - 1):
        values = x[offset:]
        for i in range(len(out)):
            lead = newest[i] - values[i]
            slack = same * abs(newest[i])
            out[i] += 1.0 if lead > slack else tie if lead >= -slack else 0 * lead


@kernel
def rank(x: ndarray, w: int, out: ndarray) -> None:
    """Ranks the newest value in each window, from 1 / w to 1. Ties share their mean rank."""
    _count_below_newest(x, w, 0.5, SAME, out)
    for i in range(len(out)):
        out[i] = (out[i] + 1) / w


@kernel
def quantile(x: ndarray, w: int, share: float, out: ndarray, spare: ndarray) -> None:
    """Computes a quantile of each window.

    The k-th smallest is the largest value with at most k below it. Each value's count is updated from window to window,
    which vectorises where keeping a sorted window would not.
    """
    n = len(out)
    place = share * (w - 1)
    k = np.floor(place)
    below = spare[2]
    lower = spare[3][:n]
    upper = spare[4][:n]
    fill(lower, -np.inf)
    fill(upper, -np.inf)
    _count_below_newest(x, w, 0.0, 0.0, out)
    for i in range(n):
        below[w - 1 + i] = out[i] if out[i] == out[i] else _count_below(x[i : i + w], x[i + w - 1])
    entering = x[w:]
    for offset in range(w - 1, -1, -1):
        if offset < w - 1:
            below[offset] = _count_below(x[:w], x[offset])
            counts = below[offset + 1 :]
            values = x[offset + 1 :]
            for i in range(n - 1):
                counts[i] += (1.0 if entering[i] < values[i] else 0.0) - (1.0 if x[i] < values[i] else 0.0)
        counts = below[offset:]
        values = x[offset:]
        for i in range(n):
            value = values[i]
            count = counts[i]
            low = lower[i]
            high = upper[i]
            lower[i] = value if (count <= k) & (value > low) else low
            upper[i] = value if (count <= k + 1) & (value > high) else high
    for i in range(n):
        out[i] = lower[i] + (upper[i] - lower[i]) * (place - k) if out[i] == out[i] else nan


@kernel
def _count_below(values: ndarray, limit: float) -> int:
    count = 0
    for i in range(len(values)):
        count += values[i] < limit
    return count


@kernel
def decayed_sum(x: ndarray, w: int, decay: float, out: ndarray) -> None:
    """Sums each window, with a weight of 1 for the newest value and `decay` times less for each bar before."""
    copy(x, out)
    for offset in range(1, w):
        values = x[offset:]
        for i in range(len(out)):
            out[i] = out[i] * decay + values[i]


@kernel
def over_window(op: int, a: ndarray, b: ndarray, w: int, option: float, result: ndarray, spare: ndarray) -> None:
    """Applies a windowed operation. `result[i]` is for the window that ends at `a[i]`."""
    fill(result[: w - 1], np.nan)
    if w > len(a):
        return
    out = result[w - 1 :]
    if op == Op.REF:
        copy(a, out)
    elif op in (Op.SQUARES.value, Op.TREND.value, Op.PRODUCTS.value):
        moment(op, a, b, w, out, spare)
    elif op == Op.DEVIATION:
        deviation(a, b[w - 1 :], w, option, out)
    elif op == Op.AGE_OF_HIGHEST:
        age_of_highest(a, w, option == 1, out, spare)
    elif op == Op.RANK:
        rank(a, w, out)
    elif op == Op.QUANTILE:
        quantile(a, w, option, out, spare)
    elif op == Op.DECAYED_SUM:
        decayed_sum(a, w, option, out)
    else:
        fold(op, a, w, out, spare)
