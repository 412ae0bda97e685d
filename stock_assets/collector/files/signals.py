"""Reading a signal: one number for each security and day."""

from datetime import date
from pathlib import Path
from typing import Any

import pyarrow as pa

from stock_assets.collector.files.format import NotUnderstood, Refused
from stock_assets.collector.files.value_tables import table_in_file, table_in_frame, value_table
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

_VALUE_HEADERS = [
    "value",
    "score",
    "signal",
    "prediction",
    "pred",
    "factor",
    "得分",
    "分数",
    "信号",
    "因子值",
    "预测值",
]


def signal_in_file(path: Path, name: str, day: date | None) -> pa.Table:
    try:
        return value_table(table_in_file(path), [name, *_VALUE_HEADERS], day).rows()
    except (NotUnderstood, Refused) as reason:
        raise StockAssetsError(
            Message("{path} cannot be read as a signal: {reason}.", path=path, reason=reason)
        ) from None


def signal_in_frame(frame: Any, name: str) -> pa.Table:
    try:
        return value_table(table_in_frame(frame), [name, *_VALUE_HEADERS]).rows()
    except Refused as reason:
        raise StockAssetsError(Message("The frame cannot be read as a signal: {reason}.", reason=reason)) from None
