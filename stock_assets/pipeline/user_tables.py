"""Turning the frame that a user's asset returns into rows of its table."""

from collections.abc import Sequence
from datetime import date
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.datasets.batches.columns import ARROW_TYPES, kinds_of, on_days, symbols_of, with_index_as_columns
from stock_assets.datasets.declaration import Column, Dataset
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message


def rows_of_frame(dataset: Dataset, frame: Any, days: Sequence[date]) -> pa.Table:
    """Returns the declared columns in the order of the key. Rows of other days, such as a lookback's, are left out."""
    import pandas as pd

    where = Message("The asset analysis/{dataset}", dataset=dataset.name)
    if not isinstance(frame, pd.DataFrame):
        raise StockAssetsError(
            Message(
                "{where} returned {name}. It must return a pandas DataFrame.", where=where, name=type(frame).__name__
            )
        )
    if frame.empty:
        return pa.schema({column.name: ARROW_TYPES[column.type] for column in dataset.columns}).empty_table()
    frame = with_index_as_columns(dataset, frame)
    absent = [name for name in dataset.names if name not in frame.columns]
    if absent:
        raise StockAssetsError(
            Message("{where} returned no column `{absent}`, which its dataset declares.", where=where, absent=absent[0])
        )
    rows = pa.table({column.name: _typed(where, column, frame[column.name]) for column in dataset.columns})
    blank = [name for name in dataset.key if rows[name].null_count]
    if blank:
        raise StockAssetsError(
            Message("{where} returned rows with no `{blank}`, which is a part of its key.", where=where, blank=blank[0])
        )
    if "symbol" in dataset.key:
        rows = rows.set_column(dataset.names.index("symbol"), "symbol", _symbols(where, rows["symbol"]))
    rows = on_days(rows, "trade_date", days).sort_by([(name, "ascending") for name in dataset.key])
    counts = rows.group_by(list(dataset.key)).aggregate([([], "count_all")])
    repeated = counts.filter(pc.greater(counts["count_all"], 1))
    if repeated.num_rows:
        key = ", ".join(str(repeated[name][0]) for name in dataset.key)
        raise StockAssetsError(Message("{where} returned more than one row for {key}.", where=where, key=key))
    return rows


def first_difference(dataset: Dataset, rows: pa.Table, alone: pa.Table, day: date) -> str | None:
    """Says how the day's rows differ from those computed alone. A rolling sum may differ in its last digits."""
    together = on_days(rows, "trade_date", [day])
    if together.num_rows != alone.num_rows:
        return Message("another number of rows")
    for column in dataset.columns:
        ours = together[column.name]
        theirs = alone[column.name]
        if column.type == "DOUBLE":
            is_same = np.allclose(ours.to_numpy(), theirs.to_numpy(), rtol=1e-6, atol=1e-9, equal_nan=True)
        else:
            is_same = ours.equals(theirs)
        if not is_same:
            return Message("other values of `{column}`", column=column.name)
    return None


def _symbols(where: str, values: pa.ChunkedArray) -> pa.Array:
    """A symbol in another spelling would join no other table."""
    symbols = symbols_of(values).cast(pa.string())
    unknown = symbols.filter(pc.equal(kinds_of(symbols), ""))
    if len(unknown):
        raise StockAssetsError(
            Message(
                "{where} returned the symbol {unknown!r}, which is not one like 600519.SH.",
                where=where,
                unknown=unknown[0].as_py(),
            )
        )
    return symbols


def _typed(where: str, column: Column, values: Any) -> pa.Array:
    """NaN and infinity become null, as they do in formulas."""
    import pandas as pd

    try:
        array = pa.array(values, from_pandas=True)
        if column.type == "VARCHAR" and pd.api.types.is_numeric_dtype(values) and values.notna().any():
            raise TypeError(Message("they are numbers, and a code would have lost its leading zeros"))
        array = array.cast(ARROW_TYPES[column.type])
    except (pa.ArrowException, TypeError, ValueError) as error:
        raise StockAssetsError(
            Message(
                "{where} returned values of `{column}` that are not {type}: {error}",
                where=where,
                column=column.name,
                type=column.type,
                error=error,
            )
        ) from None
    return pc.if_else(pc.is_finite(array), array, None) if column.type == "DOUBLE" else array
