"""From a reply to a raw table."""

import json
from collections.abc import Callable, Mapping, Sequence
from datetime import date, datetime
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from stock_assets.collector.source import FetchError
from stock_assets.datasets.batches.columns import constant_text, exchanges_of, map_distinct
from stock_assets.market.dates import parse_moment
from stock_assets.market.stock_connect import SHENZHEN_OPENED
from stock_assets.text.messages import Message


def parse_json(body: bytes) -> Any:
    """Parses JSON, and keeps each number as the text that the source sent."""
    try:
        return json.loads(body, parse_float=str, parse_int=str, parse_constant=str)
    except (ValueError, RecursionError):
        raise FetchError(
            Message("it is empty") if not body.strip() else Message("it is cut short, or is not JSON")
        ) from None


def text_table(records: Any) -> pa.Table:
    """Turns records into columns of text, so that a value of an unexpected type is judged by the cleaner."""
    if not isinstance(records, list) or not all(isinstance(record, dict) for record in records):
        raise FetchError(Message("it is not a list of records"))
    names = list(dict.fromkeys(name for record in records for name in record))
    return pa.table({name: pa.array([_text(record.get(name)) for record in records], pa.string()) for name in names})


def _text(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def split_table(rows: Sequence[str], separator: str, names: Sequence[str], exact: bool = True) -> pa.Table:
    """Splits lines of unnamed fields into columns. Unless `exact` is set, fields past the named ones are left out."""
    cells = pc.split_pattern(pa.array(rows, pa.string()), separator)
    counts = pc.min_max(pc.list_value_length(cells)).as_py()
    if rows and (counts["min"] < len(names) or (exact and counts["max"] > len(names))):
        field_count = counts["min" if counts["min"] < len(names) else "max"]
        raise FetchError(
            Message("a row has {fields} fields where {count} are expected", fields=field_count, count=len(names))
        )
    return pa.table({name: pc.list_element(cells, position) for position, name in enumerate(names)})


def labelled(table: pa.Table, name: str, value: str) -> pa.Table:
    """Adds a constant column for a fact about the rows that is in the request and not in the reply."""
    return table.append_column(name, pa.repeat(pa.scalar(value, pa.string()), table.num_rows))


def stacked(tables: Sequence[pa.Table]) -> pa.Table:
    """Joins replies that have different fields into one table. A field that has two types becomes text."""
    try:
        return pa.concat_tables(tables, promote_options="default")
    except pa.ArrowTypeError:
        return stacked(
            [t.cast(pa.schema(f if f.name[0] == "_" else f.with_type(pa.string()) for f in t.schema)) for t in tables]
        )


def numbered(table: pa.Table) -> pa.Table:
    return table.append_column("_row", pa.arange(0, table.num_rows).cast(pa.int32()))


def days_at_every_level(levels: Sequence[pa.Table]) -> pa.Table:
    """Joins the minute bars of all levels, and leaves out the days that lack a level.

    Vendors keep short bars for less long, and such a day would otherwise look complete.
    """
    shared = set.intersection(*(set(level["_day"].unique().to_pylist()) for level in levels))
    table = stacked(levels)
    return table.filter(pc.is_in(table["_day"], pa.array([*shared, None], pa.date32())))


def days_in_both_channels(channels: Sequence[pa.Table]) -> pa.Table:
    """Joins the northbound rows of Shanghai and Shenzhen, and leaves out the days that lack one of them.

    One may be published before the other, and half of a day's flow would look like the whole.
    """
    shared = set.intersection(*(set(channel["_day"].unique().to_pylist()) for channel in channels))
    table = stacked(channels)
    is_shared = pc.is_in(table["_day"], pa.array([*shared, None], pa.date32()))
    had_one_channel = pc.less(table["_day"], SHENZHEN_OPENED).fill_null(False)
    return table.filter(pc.or_(is_shared, had_one_channel))


def moments_of(column: Any, parse: Callable[[str], datetime | None] = parse_moment) -> pa.Array:
    return map_distinct(column, lambda text: parse(str(text)), pa.timestamp("us"))


def clock_times(column: Any) -> pa.Array:
    """Spells out times that were kept as numbers, and so lost their leading zero, as 93000 for 09:30:00 has."""

    def spelt(text: str) -> str:
        digits = text.strip().replace(",", "").removesuffix(".0").zfill(6)
        return f"{digits[:2]}:{digits[2:4]}:{digits[4:]}" if digits.isdecimal() and text.strip() else text

    return map_distinct(column, spelt, pa.string())


def rows_table(names: Sequence[str], rows: Sequence[Sequence[Any]]) -> pa.Table:
    """Turns rows of unnamed values into columns of text."""
    columns = list(zip(*rows, strict=True)) or [() for _ in names]
    return pa.table({name: pa.array(values, pa.string()) for name, values in zip(names, columns, strict=True)})


def typed_table(body: bytes, types: Mapping[str, pa.DataType]) -> pa.Table:
    """Parses a long JSON array of records with Arrow. If one record does not fit `types`, all are read as text."""
    options = pyarrow.json.ParseOptions(pa.schema({"rows": pa.list_(pa.struct(types))}), newlines_in_values=True)
    try:
        wrapped = pyarrow.json.read_json(
            pa.BufferReader(b'{"rows":' + body + b"}"),
            pyarrow.json.ReadOptions(use_threads=False, block_size=len(body) + 64),
            options,
        )
        rows = wrapped["rows"].combine_chunks()
        if len(rows) == 1 and not rows.null_count:
            return pa.Table.from_struct_array(rows.flatten())
    except pa.ArrowException:
        pass
    return text_table(parse_json(body))


def field(table: pa.Table, name: str) -> pa.Array:
    if not table.num_rows:
        return pa.array([], pa.string())
    if name not in table.column_names or table[name].null_count == table.num_rows:
        raise FetchError(Message("its records have no `{name}`", name=name))
    return table[name]


def filed(table: pa.Table, symbols: str | pa.Array, days: date | pa.Array) -> pa.Table:
    """Adds `_symbol` and `_day`, the two columns that every raw table has."""
    if isinstance(symbols, str):
        symbols = constant_text(symbols, table.num_rows)
    if isinstance(days, date):
        days = pa.array(np.full(table.num_rows, np.datetime64(days, "D")))
    return pa.table([*table.columns, symbols, days], [*table.column_names, "_symbol", "_day"])


def with_both_exchanges(table: pa.Table, is_sample: bool = False) -> pa.Table:
    """Returns a day's rows, unless only one of Shanghai and Shenzhen has published them so far."""
    exchanges = set(exchanges_of(table["_symbol"]).unique().to_pylist())
    lacking = {"SH", "SZ"} - exchanges
    if len(lacking) == 1 and not is_sample:
        raise FetchError(Message("it has no rows of the exchange {lacking} yet", lacking=lacking.pop()))
    return table
