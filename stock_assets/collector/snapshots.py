"""Replies that hold only "the latest". Their own timestamps, never our clock, say which day they are about."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.collector.records import filed
from stock_assets.datasets.batches.columns import map_distinct, one_array
from stock_assets.market.calendar import Calendar
from stock_assets.market.clock import CLOSING_BELL
from stock_assets.text.messages import Message

# If more quotes than this have no trade, and none has one, the market has not opened. They are not suspended stocks.
MOST_IDLE_ALONE = 50
# This many stocks may always be suspended, however large a share of a short list they are.
FEW_IDLE = 5


def stamped(
    table: pa.Table,
    symbols: str | pa.Array,
    moments: datetime | pa.Array | None,
    idle: bool | pa.Array,
    calendar: Calendar,
) -> pa.Table:
    """Makes a snapshot's raw table. `idle` marks the securities without a trade, whose rows vendors leave frozen."""
    rows = table.num_rows
    moments = moments if isinstance(moments, pa.Array) else pa.repeat(pa.scalar(moments, pa.timestamp("us")), rows)
    days = map_distinct(moments, calendar.session_at, pa.date32())
    idle = pa.repeat(idle, rows) if isinstance(idle, bool) else idle
    return filed(table, symbols, days).append_column("_at", moments).append_column("_idle", idle)


def is_nothing(numbers: pa.Array) -> pa.Array:
    """Marks the values that are zero, a dash or absent."""
    is_zero = map_distinct(numbers, lambda number: not str(number).strip("0.- "), pa.bool_())
    return pc.fill_null(is_zero, True)


def is_snapshot(table: pa.Table) -> bool:
    return "_at" in table.column_names


def without_stamps(table: pa.Table) -> pa.Table:
    return table.drop_columns(["_at", "_idle"]) if is_snapshot(table) else table


def _after_close(table: pa.Table) -> np.ndarray:
    bell = np.timedelta64(CLOSING_BELL.hour, "h")
    return np.asarray(table["_at"]) >= np.asarray(table["_day"]) + bell


def is_final(table: pa.Table) -> bool:
    return not is_snapshot(table) or bool(_after_close(table).all())


@dataclass(frozen=True)
class SortedQuotes:
    closing: pa.Table
    # These rows show no trade. They are filed under the last day wanted, as placeholders.
    idle: pa.Table
    # This says, for each other security, why its rows cannot be used.
    stale: dict[str, str]
    # These are the stale securities whose quotes stopped during the last day's trading.
    unfinished: set[str]


def sort_out(table: pa.Table, days: Sequence[date]) -> SortedQuotes:
    own_days = np.asarray(table["_day"])
    wanted = np.isin(own_days, np.array(days, "datetime64[D]"))
    idle = np.asarray(table["_idle"])
    closing = wanted & _after_close(table) & ~idle
    idle = idle & ~(own_days > np.datetime64(days[-1]))
    rows = without_stamps(table)
    resting = rows.filter(idle)
    resting = resting.set_column(rows.num_columns - 1, "_day", pa.repeat(days[-1], resting.num_rows))
    rest = table.select(["_symbol", "_at"]).filter(~closing & ~idle)
    rest = pa.table({"symbol": one_array(rest["_symbol"]).cast(pa.string()), "at": rest["_at"]})
    newest = rest.group_by("symbol").aggregate([("at", "max")]).to_pydict()
    stale: dict[str, str] = {
        symbol: Message(
            "its data is of {moment:%Y-%m-%d %H:%M}, not of the close of {days}", moment=moment, days=days[-1]
        )
        if moment
        else Message("its data has no time")
        for symbol, moment in zip(newest["symbol"], newest["at_max"], strict=True)
    }
    unfinished = {s for s, at in zip(newest["symbol"], newest["at_max"], strict=True) if at and at.date() == days[-1]}
    return SortedQuotes(rows if closing.all() else rows.filter(closing), resting, stale, unfinished)


def idle_rows_are_believable(closing: int, stale: int, idle: int, most: float = math.inf) -> bool:
    """Tells whether frozen rows can be taken for suspensions.

    They can only if the vendor's other rows are fresh. The arguments count securities.
    """
    return stale <= closing and (closing > 0 or idle <= MOST_IDLE_ALONE) and idle <= max(FEW_IDLE, most)
