"""Bars from files that may be wrong in a way that they do not show, and that yield to a better bar."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.cleaner.context import Context
from stock_assets.text.bundled import sql_text


def superseded(name: str, bars: pa.Table, keys: np.ndarray, context: Context) -> np.ndarray:
    """Marks the doubtful bars that yield to a better one, which is either stored or in the same batch."""
    result = np.zeros(len(keys), bool)
    is_tentative = bars["_doubt"].is_valid()
    if bars["_doubt"].null_count == len(keys) or not context.query:
        return result
    rows = np.flatnonzero(np.isin(keys, keys[is_tentative.to_numpy()]))
    columns = ["symbol", "trade_date", "open", "high", "low", "close", "volume", "amount", "source", "_doubt"]
    some = bars.select(columns).take(rows).append_column("row", pa.array(rows))
    span = pc.min_max(some["trade_date"]).as_py()
    if span["min"]:
        superseded = context.query(
            sql_text("cleaning/superseded").format(table=name), span["min"], span["max"], {"arriving": some}
        )
        result[superseded["row"].to_numpy()] = True
    return result
