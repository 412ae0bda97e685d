"""Ranking each day's stocks, which most of the published factors do several times."""

import numpy as np
from numpy import ndarray

from stock_assets.analyzer.engine.jit import entry
from stock_assets.analyzer.engine.panel import Selection
from stock_assets.analyzer.engine.pointwise import SAME

# The lowest bits of a key say whose value it is. Values that differ only there count as equal anyway.
_PLACES = 2**16 - 1
_MAGNITUDE = 2**63 - 1
# So many days' keys stay in the CPU's cache.
_DAYS_AT_ONCE = 16


@entry
def _take_keys(
    values: ndarray, day: ndarray, top: int, series: ndarray, keys: ndarray, places: ndarray, counts: ndarray
) -> None:
    """Fills a row of keys for each day from `top`. `series` has each one's next row, its end and its shift."""
    bits = values.view(np.int64)
    counts[:] = 0
    for series_number in range(len(series)):
        row = series[series_number, 0]
        end = series[series_number, 1]
        shift = series[series_number, 2]
        while row < end and day[np.uint64(row)] - top < len(keys):
            line = np.uint64(day[np.uint64(row)] - top)
            place = np.uint64(row + shift)
            if values[place] == values[place]:
                value_bits = bits[place] if values[place] else 0
                count = counts[line]
                keys[line, np.uint64(count)] = ((value_bits ^ ((value_bits >> 63) & _MAGNITUDE)) & ~_PLACES) | count
                places[line, np.uint64(count)] = place
                counts[line] = count + 1
            row += 1
        series[series_number, 0] = row
    most = counts.max()
    for series_number in range(len(keys)):
        keys[series_number, counts[series_number] : most] = _MAGNITUDE


@entry
def _put_ranks(keys: ndarray, places: ndarray, counts: ndarray, out: ndarray) -> None:
    bits = np.empty(keys.shape[1], np.int64)
    ranks = np.empty(keys.shape[1])
    ordered = bits.view(np.float64)
    for line in range(len(keys)):
        line_keys = keys[line]
        count = counts[line]
        start = 0
        for at in range(count):
            bits[at] = (line_keys[at] & ~_PLACES) ^ ((line_keys[at] >> 63) & _MAGNITUDE)
        # Two passes with no branches find where each value's ties start and end.
        for at in range(count):
            start = at if ordered[at] - ordered[np.uint64(max(at, 1) - 1)] > abs(ordered[at]) * SAME else start
            ranks[at] = start
        end = count
        for at in range(count - 1, -1, -1):
            start = ranks[np.uint64(at)]
            out[np.uint64(places[line, np.uint64(line_keys[np.uint64(at)] & _PLACES)])] = (start + end + 1) / 2 / count
            end = at if start == at else end


def rank_by_day(values: ndarray, selection: Selection) -> ndarray:
    """Replaces the selected bars' values by their ranks on their days, up to 1. Ties share their mean rank."""
    series = np.stack([selection.first, selection.end, selection.places - selection.first], axis=1).astype(np.int64)
    shape = _DAYS_AT_ONCE, len(selection.panel.symbols) // 8 * 8 + 8
    assert len(selection.panel.symbols) <= _PLACES
    keys = np.empty(shape, np.int64)
    places = np.empty(shape, np.uint32)
    counts = np.empty(_DAYS_AT_ONCE, np.int64)
    for top in selection.days[::_DAYS_AT_ONCE]:
        _take_keys(values, selection.panel.day, top, series, keys, places, counts)
        keys[:, : counts.max()].sort()
        _put_ranks(keys, places, counts, values)
    return values
