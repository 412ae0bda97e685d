"""Operations on a stock's whole series. Each kernel takes the operands as rows, the options, and the row to fill."""

import numpy as np
from numpy import nan, ndarray

from stock_assets.analyzer.engine.bar_by_bar import bar_by_bar
from stock_assets.analyzer.engine.jit import entry
from stock_assets.analyzer.engine.panel import Selection
from stock_assets.analyzer.engine.pointwise import SAME
from stock_assets.analyzer.formula.graph import Node
from stock_assets.analyzer.formula.operations import Op

# Holders' costs are kept at prices that are this far apart, in logarithms.
COST_STEP = 0.002
# The costs count as known once this share of the stock has changed hands in the stored bars.
LEAST_KNOWN_SHARE = 0.9


@entry
def _bars_to_sum(operands: ndarray, options: ndarray, out: ndarray) -> None:
    values = operands[0]
    targets = operands[1]
    for i in range(len(out)):
        first = i
        total = values[i]
        least = targets[i] - SAME * abs(targets[i])
        while first and total < least:
            first -= 1
            total += values[first]
        out[i] = i - first + 1 if total >= least else nan


@entry
def _bars_below(operands: ndarray, options: ndarray, out: ndarray) -> None:
    values = operands[0]
    for i in range(len(out)):
        first = i
        limit = values[i] - SAME * abs(values[i])
        while first and values[first - 1] < limit:
            first -= 1
        out[i] = i - first + 0 * values[i]


@entry
def _place_from_top(operands: ndarray, options: ndarray, out: ndarray) -> None:
    """Gives 1 for the highest of a window, and equal values one place. A length of 0 takes every value so far."""
    values = operands[0]
    lengths = operands[1]
    for i in range(len(out)):
        first = i + 1 - lengths[i] if lengths[i] else 0.0
        if not 0 <= first <= i:
            out[i] = nan
            continue
        place = 1 + 0 * values[i]
        for value in values[int(first) : i]:
            if value != value and lengths[i]:
                place = nan
            place += value > values[i] + SAME * abs(values[i])
        out[i] = place


@entry
def _age_of_nth_highest(operands: ndarray, options: ndarray, out: ndarray) -> None:
    """Counts the bars since the value that has a given place in the window. Of equal values, the newest is higher."""
    values = operands[0]
    length = int(options[0])
    place = int(options[1])
    out[:] = nan
    for i in range(length - 1, len(out)):
        newest_first = values[i + 1 - length : i + 1][::-1]
        if not np.isnan(newest_first).any():
            out[i] = np.argsort(-newest_first, kind="mergesort")[place - 1]


@entry
def _alternate(operands: ndarray, options: ndarray, out: ndarray) -> None:
    """Gives 1 for a signal to buy and 2 for one to sell, and drops each that is of the same kind as the last."""
    buys = operands[0]
    sells = operands[1]
    last = 0
    for i in range(len(out)):
        out[i] = 0 * (buys[i] + sells[i])
        if out[i] == 0 and buys[i] and last != 1:
            out[i] = last = 1
        elif out[i] == 0 and sells[i] and last != 2:
            out[i] = last = 2


@entry
def _sar(operands: ndarray, options: ndarray, out: ndarray) -> None:
    """Computes Wilder's stop. It starts below the price, at the lowest low of the first bars."""
    bars = int(options[0])
    step = options[1]
    fastest = options[2]
    out[:] = nan
    if len(out) < bars:
        return
    # In a fall the prices are negated, so that one rule serves both directions.
    highs = operands[0]
    lows = operands[1]
    sign = 1.0
    stop = lows[:bars].min()
    extreme = highs[:bars].max()
    speed = step
    out[bars - 1] = stop
    for i in range(bars, len(out)):
        best, worst = (highs, lows) if sign > 0 else (lows, highs)
        stop = min(stop + speed * (extreme - stop), sign * worst[i - 1], sign * worst[max(0, i - 2)])
        if sign * worst[i] < stop - SAME * abs(stop):
            stop = -max(extreme, sign * best[i])
            extreme = -sign * worst[i]
            speed = step
            sign = -sign
        elif sign * best[i] > extreme + SAME * abs(extreme):
            extreme = sign * best[i]
            speed = min(speed + step, fastest)
        out[i] = sign * stop


@entry
def _holders_costs(operands: ndarray, options: ndarray, out: ndarray) -> None:
    """Estimates the share of the stock that was bought up to a price or, with the option 1, the price for a share.

    Each day's turnover replaces that part of every holding, at prices spread evenly from the day's low to its high.
    """
    highs = operands[0]
    lows = operands[1]
    turnover = operands[2]
    asked = operands[3]
    tops = np.rint(np.log(highs) / COST_STEP)
    bottoms = np.rint(np.log(lows) / COST_STEP)
    out[:] = nan
    if not np.isfinite(tops - bottoms).any():
        return
    lowest = np.nanmin(bottoms)
    # This holds the share that was bought at or below each price. Its last entry is all that is known.
    held = np.zeros(int(np.nanmax(tops) - lowest) + 1)
    for i in range(len(out)):
        if not (turnover[i] >= 0 and tops[i] >= bottoms[i]):
            held[:] = 0
            continue
        share = min(turnover[i], 1.0)
        below = bottoms[i] - lowest - 1
        width = 1 / (tops[i] - bottoms[i] + 1)
        for place in range(len(held)):
            held[place] += share * (min(max((place - below) * width, 0.0), 1.0) - held[place])
        if held[-1] < LEAST_KNOWN_SHARE or asked[i] != asked[i]:
            continue
        if options[0] != 1:
            step = np.rint(np.log(max(asked[i], 1e-300)) / COST_STEP) - lowest
            out[i] = 0 if step < 0 else held[int(min(step, len(held) - 1))] / held[-1]
        elif 0 <= asked[i] <= 1:
            wanted = min(max(asked[i], 1e-4), 1 - 1e-4) * held[-1]
            out[i] = np.exp((lowest + np.searchsorted(held, wanted)) * COST_STEP)


_KERNELS = {
    Op.BAR_BY_BAR: bar_by_bar,
    Op.BARS_TO_SUM: _bars_to_sum,
    Op.BARS_BELOW: _bars_below,
    Op.PLACE_FROM_TOP: _place_from_top,
    Op.AGE_OF_NTH_HIGHEST: _age_of_nth_highest,
    Op.ALTERNATE: _alternate,
    Op.SAR: _sar,
    Op.WINNER: _holders_costs,
    Op.COST: _holders_costs,
}


def along_series(node: Node, operands: ndarray, selection: Selection) -> ndarray:
    """Applies the node's operation to each series. The selection must have them from their first bars."""
    kernel = _KERNELS[node.op]
    options = np.array([*node.options, nan, nan, nan])
    out = np.empty(len(selection))
    for place, length in zip(selection.places, selection.end - selection.first, strict=True):
        kernel(np.ascontiguousarray(operands[:, place : place + length]), options, out[place : place + length])
    return out
