"""Kernels on every bar since the first. A missing value gives a missing result, and is otherwise passed over."""

import numpy as np
from numpy import nan, ndarray

from stock_assets.analyzer.engine.jit import kernel
from stock_assets.analyzer.formula.operations import Op


@kernel
def smooth(x: ndarray, weight: float, seed: float, out: ndarray) -> None:
    """y = weight * x + (1 - weight) * the y before. With no seed it starts at the first value.

    It carries y - x, so that a flat series stays exact, and takes two bars at a step, which halves the waiting.
    """
    keep, last, gap = 1 - weight, seed, 0.0
    i, n, one = np.uint64(0), np.uint64(len(x)), np.uint64(1)
    while i < n:
        value = x[i]
        if not abs(value) < np.inf:
            out[i] = nan
            i += one
            continue
        pull = keep * (last - value) if last == last else 0.0
        out[i] = value + (keep * gap + pull)
        i += one
        if i < n and abs(x[i]) < np.inf:
            last = x[i]
            gap = keep * keep * gap + keep * (pull + (value - last))
            out[i] = last + gap
            i += one
        else:
            last, gap = value, keep * gap + pull


@kernel
def accumulate(op: int, x: ndarray, out: ndarray) -> None:
    state = nan
    for i in range(len(x)):
        value = x[i]
        if op == Op.BARS_SINCE:
            # After a missing condition the count is unknown.
            state = state + 1 if value == 0 else 0 * abs(value)
        elif value == value:
            state = value if state != state else state + value if op == Op.SUM_EVER else max(state, value)
        out[i] = state if value == value else nan
