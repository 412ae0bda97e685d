"""Reading a portfolio's weights, from a file or a frame."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from stock_assets.collector.files.format import NotUnderstood, Refused
from stock_assets.collector.files.value_tables import ValueTable, table_in_file, table_in_frame, value_table
from stock_assets.market.symbols import TRADABLE_KINDS, kind_of
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

_SCHEMA = pa.schema({"trade_date": pa.date32(), "symbol": pa.string(), "weight": pa.float64()})
_HEADERS = ("weight", "权重", "目标权重", "仓位", "目标仓位", "比例", "value")
# Weights that were rounded add up to this much more or less than they should.
_ROUNDING = 0.001


def read_weights(source: Any) -> pa.Table:
    """Returns the columns `trade_date, symbol, weight`, with the weights as fractions."""
    is_file = isinstance(source, str | os.PathLike)
    try:
        table = table_in_file(Path(source)) if is_file else table_in_frame(source)
        return _weights(value_table(table, _HEADERS), is_file)
    except (NotUnderstood, Refused) as reason:
        what = source if is_file else Message("What was given")
        raise StockAssetsError(
            Message("{what} cannot be read as weights: {reason}.", what=what, reason=reason)
        ) from None


def _weights(values: ValueTable, is_file: bool) -> pa.Table:
    # In a wide frame, NaN is how pandas says that a day does not have the security.
    keeps_blanks = is_file or not values.is_wide
    frame = values.rows(keeps_blanks).to_pandas().rename(columns={"value": "weight"})
    if values.is_in_percent:
        frame["weight"] /= 100
    # A day with only blanks changes nothing.
    frame = frame[frame.groupby("trade_date").weight.transform("count") > 0].sort_values(["trade_date", "symbol"])
    totals = frame.groupby("trade_date").weight.transform("sum")
    _require_none(
        frame, ~frame.symbol.map(kind_of).isin(TRADABLE_KINDS), Message("is no stock, fund or convertible bond")
    )
    _require_none(frame, frame.duplicated(["trade_date", "symbol"]), Message("is there twice"))
    _require_none(
        frame, (frame.weight < 0) | np.isinf(frame.weight), Message("has a weight that is negative or infinite")
    )
    _require_none(
        frame,
        totals > 1 + _ROUNDING,
        Message(
            "and the other weights add up to more than 1. For percentages, write 5% or call the column `weight(%)`"
        ),
    )
    if frame.weight.isna().any():
        _require_none(
            frame, _may_be_lost(frame, values.is_wide), Message("has a blank weight. To hold none of it, write 0")
        )
    # One zero is enough to show that a day holds nothing.
    frame = frame[(frame.weight > 0) | ((totals == 0) & ~frame.duplicated("trade_date"))].fillna({"weight": 0})
    return pa.Table.from_pandas(frame, _SCHEMA, preserve_index=False).replace_schema_metadata()


def _may_be_lost(frame: pd.DataFrame, is_wide: bool) -> pd.Series:
    """Marks the blanks that may stand for a weight. None does on a day that adds up to as much as the day before."""
    totals = frame.groupby("trade_date").weight.sum()
    is_short = totals < totals.shift(fill_value=1) - _ROUNDING
    may_be_lost = frame.weight.isna() & frame.trade_date.map(is_short)
    if not is_wide:
        return may_be_lost
    # A wide table is mostly blank. What matters is a blank that ends a holding, or a column that has nothing else.
    by_symbol = frame.groupby("symbol").weight
    return may_be_lost & ((by_symbol.shift() > 0) | (by_symbol.transform("count") == 0))


def _require_none(frame: pd.DataFrame, is_wrong: pd.Series, problem: str) -> None:
    if is_wrong.any():
        first = frame[is_wrong].iloc[0]
        raise Refused(
            Message(
                "on {trade_date}, {symbol} {problem}", trade_date=first.trade_date, symbol=first.symbol, problem=problem
            )
        )
