"""Putting the stored bars in order of stock and day."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.analyzer.engine.panel import LONGEST_HOLE
from stock_assets.datasets.batches.columns import day_numbers
from stock_assets.market.calendar import Calendar


def places_of_dates(days: np.ndarray) -> np.ndarray:
    """Returns, for each date's number, its place among the days, or -1."""
    places = np.full(2**16, -1, np.int32)
    places[days] = np.arange(len(days))
    return places


def _follows_gap(calendar: Calendar, stock: np.ndarray, dates: np.ndarray) -> np.ndarray:
    """Tells, for each bar, whether the security lacks one on the trading day before."""
    first, last = (edge.astype("M8[D]").item() for edge in (dates.min(), dates.max()))
    places = np.searchsorted(np.array(calendar.days(first, last), "M8[D]").astype(np.int64), dates)
    return np.asarray((np.diff(places, prepend=0) != 1) | (np.diff(stock, prepend=-1) != 0))


def layout_of(steps: pa.Table, every_day: pa.ChunkedArray | None, calendar: Calendar | None) -> dict[str, np.ndarray]:
    """Returns the arrays of a panel, and the columns of `steps` in its order.

    The days are those of the bars, unless `every_day` gives them. With a calendar, `follows_gap` is worked out from it.
    """
    names = pc.unique(steps["symbol"]).sort()
    stock = np.asarray(pc.index_in(steps["symbol"], names))
    dates = day_numbers(steps["trade_date"])
    days = np.flatnonzero(np.bincount(dates if every_day is None else day_numbers(every_day)))
    # Numbering the filled cells of a grid sorts the rows.
    day_of_date = places_of_dates(days)
    order = np.full((len(names), len(days)), -1, np.int32)
    order[stock, day_of_date[dates]] = np.arange(steps.num_rows, dtype=np.int32)
    is_filled = order >= 0
    counts = np.count_nonzero(is_filled, axis=1)
    order = order[is_filled]
    stock = np.repeat(np.arange(len(names), dtype=np.int32), counts)
    dates = dates[order]
    columns = {name: np.asarray(steps[name])[order] for name in steps.column_names[2:]}
    if calendar and len(dates):
        columns["follows_gap"] = _follows_gap(calendar, stock, dates)
    after_gap = np.flatnonzero(columns["follows_gap"])
    after_hole = after_gap[dates[after_gap] - dates[after_gap - 1] > LONGEST_HOLE]
    return columns | {
        "symbols": np.array(names.to_pylist(), "U16"),
        "days": days,
        "stock": stock,
        "day": day_of_date[dates],
        "edges": np.union1d(np.append(0, counts.cumsum()), after_hole),
    }
