"""The reference price of a bar, where a source gives only its change."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.cleaner.values import rounded
from stock_assets.datasets.batches.columns import codes_of, one_array
from stock_assets.datasets.declaration import SINGLE_PRECISION, Dataset

_PRICE_DECIMALS = {"convertible": 3, "stock": 2, "fund": 3, "index": 4}


def previous_close(bars: pa.Table, keys: np.ndarray) -> pa.Array:
    """Returns the close of each bar's previous bar, or null for a symbol's first bar.

    The rows must be sorted by symbol and day. Rows that share a key get the same value.
    """
    symbols = codes_of(bars["symbol"])
    closes = np.roll(one_array(bars["close"]).to_numpy(zero_copy_only=False), 1)
    usable = (symbols == np.roll(symbols, 1)) & (closes > 0)
    usable[:1] = False
    previous = pa.array(closes, mask=~usable)
    return previous.take(np.searchsorted(keys, keys)) if np.any(keys[1:] == keys[:-1]) else previous


def has_reference_price(dataset: Dataset) -> bool:
    """Tells whether the dataset's `pre_close` can be worked out.

    An extension's table may have that column and no price to work it out from.
    """
    return (
        bool(dataset.instrument) and "pre_close" in dataset.names and not {"close", "price"}.isdisjoint(dataset.names)
    )


def _decimals_of(dataset: Dataset) -> int:
    return max(_PRICE_DECIMALS[instrument] for instrument in dataset.instruments)


def on_ticks(dataset: Dataset, bars: pa.Table) -> pa.Table:
    """Reads a price such as 10.199999809, which has been through single precision, as the 10.20 that it was."""
    for name in ("open", "high", "low", "close", "pre_close"):
        if name not in dataset.names or dataset.instrument == "index" or not pa.types.is_floating(bars[name].type):
            continue
        prices = bars[name]
        nearest = rounded(bars[name], _decimals_of(dataset))
        if pc.any(pc.not_equal(prices, nearest)).as_py():
            is_noise = pc.less_equal(pc.abs(pc.subtract(prices, nearest)), pc.multiply(nearest, SINGLE_PRECISION))
            bars = bars.set_column(bars.column_names.index(name), name, pc.if_else(is_noise, nearest, prices))
    return bars


def with_pre_close(dataset: Dataset, bars: pa.Table, keys: np.ndarray) -> pa.Table:
    decimals = _decimals_of(dataset)
    close = bars["close" if "close" in dataset.names else "price"]
    change = bars["_change"]
    percent = bars["_change_pct"]
    if all(column.null_count == len(column) for column in (bars["pre_close"], change, percent)):
        return bars
    # Vendors write 0 for a reference price that they lack.
    candidates = [pc.if_else(pc.equal(bars["pre_close"], 0), None, bars["pre_close"])]
    if change.null_count < len(change):
        candidates.append(rounded(pc.subtract(close, change), decimals))
    if percent.null_count < len(percent) and "close" in dataset.names:
        # A percentage with two decimals cannot pin down a price above 100 yuan. If the previous close gives the
        # same percentage, it is the reference.
        previous = previous_close(bars, keys)
        precision = pc.if_else(pc.equal(rounded(percent, 2), percent), 0.00501, 0.0000501)
        error = pc.abs(pc.subtract(percent_change(close, previous), percent))
        candidates.append(pc.if_else(pc.less_equal(error, precision), previous, None))
        implied = pc.divide(close, pc.add(pc.divide(percent, 100.0), 1.0))
        candidates.append(pc.if_else(pc.greater(percent, -100), rounded(implied, decimals), None))
    return bars.set_column(bars.column_names.index("pre_close"), "pre_close", pc.coalesce(*candidates))


def percent_change(price: pa.Array, reference: pa.Array) -> pa.Array:
    return pc.multiply(pc.subtract(pc.divide(price, reference), 1.0), 100.0)
