"""Kernels on every bar since the first. A missing value gives a missing result, and is otherwise passed over."""

import numpy as np
from numpy import nan, ndarray

from stock_assets.analyzer.engine.jit import kernel
from stock_assets.analyzer.engine.pointwise import greater
from stock_assets.analyzer.engine.windows import copy, fill
from stock_assets.analyzer.formula.operations import Op

# `spare` has this many more columns than a series has bars.
STRIDE = 16
# A recursion carries at most this many numbers from one bar to the next: the last moves, the last gaps and the last
# value. They are all NaN before the first bar.
STATE = 2 * STRIDE


@kernel
def _smooth_unbroken(x: ndarray, keep: float, state: ndarray, out: ndarray, spare: ndarray) -> None:
    """Smooths a series that has no missing value.

    It carries the gap y - x, so that a flat series stays exact. Each gap follows from the one STRIDE bars before and
    the moves between them, summed in fours, so that every loop is vectorised.
    """
    n = len(x)
    moves = spare[0]
    fours = spare[1]
    gaps = spare[2]
    copy(state, moves[: STRIDE - 1])
    copy(state[STRIDE - 1 :], gaps[:STRIDE])
    moves[15] = keep * (state[-1] - x[0]) if state[-1] == state[-1] else 0.0
    for i in range(n - 1):
        moves[i + 16] = keep * (x[i] - x[i + 1])
    for i in range(n + 12):
        fours[i] = moves[i + 3] + keep * (moves[i + 2] + keep * (moves[i + 1] + keep * moves[i]))
    fade = keep**4
    for i in range(n):
        out[i] = fours[i + 12] + fade * (fours[i + 8] + fade * (fours[i + 4] + fade * fours[i]))
    fade = fade**4
    for i in range(n):
        gaps[i + STRIDE] = fade * gaps[i] + out[i]
    for i in range(n):
        out[i] = x[i] + gaps[i + STRIDE]
    copy(moves[n:], state[: STRIDE - 1])
    copy(gaps[n:], state[STRIDE - 1 : STATE - 1])
    state[-1] = x[-1]


@kernel
def smooth(x: ndarray, weight: float, seed: float, state: ndarray, out: ndarray, spare: ndarray) -> None:
    """Computes y = weight * x + (1 - weight) * the previous y. With no seed it starts at the first value."""
    if state[0] != state[0]:
        fill(state, 0.0)
        state[-1] = seed
    first = 0
    count = 0
    while first < len(x) and not abs(x[first]) < np.inf:
        out[first] = nan
        first = first + 1
    for i in range(len(x)):
        count += abs(x[i]) < np.inf
    if count and first + count == len(x):
        _smooth_unbroken(x[first:], 1 - weight, state, out[first:], spare)
    elif count:
        values = spare[3]
        smoothed = spare[4]
        count = 0
        for i in range(len(x)):
            values[count] = x[i]
            count += abs(x[i]) < np.inf
        _smooth_unbroken(values[:count], 1 - weight, state, smoothed, spare)
        count = 0
        for i in range(len(x)):
            out[i] = smoothed[count] if abs(x[i]) < np.inf else nan
            count += abs(x[i]) < np.inf


@kernel
def accumulate(op: int, x: ndarray, y: ndarray, option: float, carried: ndarray, out: ndarray) -> None:
    state = carried[0]
    for i in range(len(x)):
        value = x[i]
        is_known = x[i] == x[i] and (op != Op.SMOOTH_BY or 0 <= y[i] <= 1)
        if op == Op.BARS_SINCE:
            # After a missing condition the count is unknown.
            state = state + 1 if value == 0 else 0 * abs(value)
        elif op == Op.THIN:
            # The state is the last bar that is silenced.
            is_kept = is_known and value != 0 and not i <= state
            state = i + option if is_kept else state
            out[i] = is_kept + 0 * value
            continue
        elif is_known and state != state:
            state = value
        elif is_known and op == Op.SMOOTH_BY:
            state += y[i] * (value - state)
        elif is_known:
            state = state + value if op == Op.SUM_EVER else max(state, value)
        out[i] = state if is_known else nan
    carried[0] = state - len(x) if op == Op.THIN else state


@kernel
def varying(op: int, x: ndarray, lengths: ndarray, out: ndarray) -> None:
    """Computes REF, SUM or HIGHEST with a length that changes from bar to bar.

    The result is null where the length is negative, is not a whole number, or reaches back beyond the first bar.
    """
    for i in range(len(x)):
        if op == Op.REF:
            first = i - lengths[i]
        elif lengths[i]:
            first = i + 1 - lengths[i]
        else:
            first = 0.0
        if not 0 <= first <= i or first != np.floor(first):
            out[i] = nan
            continue
        result = x[int(first)]
        for value in x[int(first) + 1 : 0 if op == Op.REF else i + 1]:
            result = result + value if op == Op.SUM else greater(result, value)
        out[i] = result
