"""The kernel that applies a window or a recursion to one bar at a time.

That serves windows whose length changes, and weeks and months, whose newest bar changes with each day.
"""

import numpy as np
from numpy import nan, ndarray

from stock_assets.analyzer.engine import recursions, windows
from stock_assets.analyzer.engine.jit import entry
from stock_assets.analyzer.formula.operations import FIRST_RECURSIVE, Op


@entry
def bar_by_bar(operands: ndarray, options: ndarray, out: ndarray) -> None:
    """The operands are two series, each bar's window length, and the number of its period.

    A period has the values of its last bar so far. Where the number is missing, the bar is a period of its own.
    """
    op = int(options[0])
    lengths = operands[2]
    periods = operands[3]
    a = np.empty(len(out))
    b = np.empty(len(out))
    window = np.empty(len(out))
    spare = np.zeros((windows.SPARE_ROWS, len(out) + recursions.STRIDE))
    before = np.full(recursions.STATE, nan)
    state = np.full(recursions.STATE, nan)
    count = 0
    for i in range(len(out)):
        if i == 0 or periods[i] != periods[i - 1]:
            windows.copy(state, before)
            count += 1
        a[count - 1] = operands[0, i]
        b[count - 1] = operands[1, i]
        if op >= FIRST_RECURSIVE.value:
            windows.copy(before, state)
            newest = slice(count - 1, count)
            if op == Op.SMOOTH:
                recursions.smooth(a[newest], options[1], options[2], state, out[i : i + 1], spare)
            else:
                recursions.accumulate(op, a[newest], b[newest], options[1], state, out[i : i + 1])
            continue
        length = count if lengths[i] == 0 and op in (Op.SUM.value, Op.HIGHEST.value) else lengths[i]
        if not 1 <= length <= count or length != np.floor(length):
            out[i] = nan
            continue
        w = int(length)
        window[w - 1] = nan
        windows.over_window(op, a[count - w : count], b[count - w : count], w, options[1], window[:w], spare)
        out[i] = window[w - 1]
