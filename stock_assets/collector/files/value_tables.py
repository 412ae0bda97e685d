"""Tables of one number for each security and day, in long or wide form, as signals and weights are."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.collector.files.days import days_in
from stock_assets.collector.files.format import Refused
from stock_assets.collector.files.headers import DAY, NAME, SYMBOL
from stock_assets.collector.files.matching import UNNAMED, column_names, require_distinct
from stock_assets.collector.files.sheets import in_local_time, only_sheet
from stock_assets.collector.files.symbols import UNDECIDED, spelt_symbol
from stock_assets.datasets.batches.cells import first_unreadable, read_numbers
from stock_assets.datasets.batches.columns import map_distinct, one_array
from stock_assets.market.dates import parse_zoned_day
from stock_assets.market.symbols import parse_symbol
from stock_assets.text.messages import Message

SCHEMA = pa.schema({"symbol": pa.string(), "trade_date": pa.date32(), "value": pa.float64()})
_DAY_HEADERS = tuple(DAY.split())
_SYMBOL_HEADERS = (*SYMBOL.split(), "asset", "stock", "security")
_NOTE_HEADERS = ("note", "notes", "comment", "remark", "备注", "说明")
# pandas gives these headers to an index that has no name.
_NAMELESS = re.compile(rf"{UNNAMED}\d+|unnamed.*|index|(index_)?level_\d")
_IN_PERCENT = re.compile(r"_?(\(%\)|%)$|_pct$")
_SPELLINGS = {"^true$": "1", "^false$": "0", "^[-+]?inf(inity)?$": ""}


@dataclass(frozen=True)
class ValueTable:
    """A long table has one column of values. A wide one has a column for each security, or for each day."""

    table: pa.Table
    day_header: str | None
    symbol_header: str | None
    value_headers: list[str]
    # A long table with no column of dates is of this day.
    day: date | None

    @property
    def is_wide(self) -> bool:
        return not (self.day_header and self.symbol_header)

    @property
    def is_in_percent(self) -> bool:
        return bool(_IN_PERCENT.search(self.value_headers[0]))

    def rows(self, keeps_blanks: bool = False) -> pa.Table:
        """Returns a row for each value, in the columns of `SCHEMA`. A blank that is kept is NaN."""
        values = np.stack([self._numbers(header) for header in self.value_headers])
        if not np.isfinite(values).any():
            raise Refused(Message("it has no values"))
        column, row = np.nonzero(np.isfinite(values) | keeps_blanks)
        has_day_headers = not self.day_header and _day(self.value_headers[0])
        labels = self.value_headers if self.day_header or has_day_headers else [str(self.day)]
        across = pa.DictionaryArray.from_arrays(column.astype(np.int32), labels)
        symbols = self.table[self.symbol_header].take(row) if self.symbol_header else across
        days = self.table[self.day_header].take(row) if self.day_header else across
        symbols = _required(symbols, map_distinct(symbols, _symbol, pa.string()), Message("a symbol like 600519.SH"))
        days = _required(days, _days(days), Message("a date like 2026-08-21"))
        return pa.table([symbols.cast(pa.string()), days, values[column, row]], schema=SCHEMA)

    def _numbers(self, header: str) -> np.ndarray:
        """Infinity counts as no value, as it does in formulas."""
        cells = one_array(self.table[header])
        if pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type) or pa.types.is_boolean(cells.type):
            return np.asarray(read_numbers(cells).values.to_numpy(zero_copy_only=False))
        cells = cells.cast(pa.string())
        text = cells
        if pc.any(pc.match_substring_regex(cells, "(?i)true|false|inf")).as_py():
            text = pc.ascii_lower(pc.utf8_trim_whitespace(cells))
            for pattern, replacement in _SPELLINGS.items():
                text = pc.replace_substring_regex(text, pattern, replacement)
        numbers = read_numbers(text, "points" if self.is_in_percent else "fraction")
        row = first_unreadable(text, numbers)
        if row is not None:
            keys = [self.table[key][row].as_py() for key in (self.day_header, self.symbol_header) if key]
            where = " ".join(map(str, keys))[:60]
            raise Refused(
                Message(
                    "{cells!r} is not a number. It is under `{header}`, in the row of {where}",
                    cells=cells[row].as_py()[:40],
                    header=header,
                    where=where,
                )
            )
        return np.asarray(numbers.values.to_numpy(zero_copy_only=False))


def table_in_file(path: Path) -> pa.Table:
    if path.suffix.lower() in (".pkl", ".pickle"):
        raise Refused(
            Message("a pickle can run code. Load it yourself and pass the frame, or save it as Parquet or CSV")
        )
    return only_sheet(path).table


def table_in_frame(frame: Any) -> pa.Table:
    import pandas as pd

    if not isinstance(frame, pd.DataFrame | pd.Series):
        raise Refused(Message("it is a {name}, and not a pandas DataFrame or Series", name=type(frame).__name__))
    if isinstance(frame, pd.Series):
        frame = frame.to_frame("value")
    labels = []
    columns = []
    for place, level in enumerate(frame.index.names):
        # An index that repeats a column says nothing more.
        if level is None or level not in frame.columns:
            labels.append(level)
            columns.append(frame.index.get_level_values(place))
    for label, column in frame.items():
        labels.append(label[-1] if isinstance(label, tuple) else label)
        columns.append(column)
    names = require_distinct(column_names([None if label is None else str(label) for label in labels]))
    return pa.table([in_local_time(_array(column)) for column in columns], names)


def _array(column: Any) -> pa.Array:
    try:
        return pa.array(column, from_pandas=True)
    except pa.ArrowException:
        return pa.array(column.astype("string"), from_pandas=True)


def value_table(table: pa.Table, value_names: Sequence[str], day: date | None = None) -> ValueTable:
    """Works out a table's form. Of several columns, the one with the first of `value_names` has the values."""
    if "_damaged" in table.column_names:
        raise Refused(
            Message(
                "this line has the wrong number of cells: {line!r}",
                line=table["_damaged"].drop_null()[0].as_py()[:100],
            )
        )
    if not table.num_rows:
        raise Refused(Message("it has no rows"))
    days = _key_header(table, _DAY_HEADERS, _day)
    symbols = _key_header(table, _SYMBOL_HEADERS, _symbol)
    rest = [header for header in table.column_names if header not in (days, symbols)]
    named = [header for header in rest if header in value_names or not _is_label(header)]
    if symbols and (days or (day and not any(map(_day, named)))):
        # pandas saves a series with no header over its values. A first column with none has only row numbers.
        unnamed = [header for header in table.column_names[-1:] if header in rest and header.startswith(UNNAMED)]
        headers = [_value_header(named or unnamed, value_names)]
    elif bool(days) != bool(symbols) and any(map(_symbol if days else _day, named)):
        headers = [header for header in named if header not in _NOTE_HEADERS]
    else:
        if symbols:
            lacking = "dates"
        elif days:
            lacking = "symbols"
        else:
            lacking = Message("dates or symbols")
        raise Refused(
            Message(
                "it has no column of {lacking}. Give the columns trade_date, symbol and {value_names}, or a row for "
                "each day and a column for each stock",
                lacking=lacking,
                value_names=value_names[0],
            )
        )
    for header in rest[rest.index(headers[0]) + 1 :]:
        if header.startswith(UNNAMED) and table[header].null_count < table.num_rows:
            raise Refused(
                Message(
                    "a column has no header, or the same as another (its number is {header})", header=header.split()[-1]
                )
            )
    return ValueTable(table, days, symbols, headers, day)


def _is_label(header: str) -> bool:
    return bool(_NAMELESS.fullmatch(header)) or header in NAME.split()


def _key_header(table: pa.Table, headers: tuple[str, ...], parse: Callable[[object], object]) -> str | None:
    """Finds a column by its header or, among those that have none, by its first and last values."""
    named = [header for header in headers if header in table.column_names]
    if named:
        return named[0]
    for header in filter(_NAMELESS.fullmatch, table.column_names):
        ends = (table[header][0].as_py(), table[header][-1].as_py())
        # A row number could pass for a code that has lost its zeros.
        if all(len(str(value)) >= 6 and parse(value) for value in ends):
            return str(header)
    return None


def _value_header(headers: list[str], value_names: Sequence[str]) -> str:
    if len(headers) == 1:
        return headers[0]
    if value_names[0] in headers:
        return value_names[0]
    fitting = [header for header in headers if _IN_PERCENT.sub("", header) in value_names]
    if len(fitting) != 1:
        seen = (
            Message("its other columns are {headers}", headers=", ".join(headers[:8]))
            if headers
            else Message("it has no column of values")
        )
        raise Refused(
            Message("{seen}. Call the one that you mean `{value_names}`", seen=seen, value_names=value_names[0])
        )
    return fitting[0]


def _symbol(value: object) -> str | None:
    # A bare code that starts with 000 is a stock's, since no index can be held.
    return parse_symbol(spelt_symbol(str(value)).removesuffix(UNDECIDED))


def _day(value: object) -> date | None:
    # A header's spaces have become underscores.
    return parse_zoned_day(str(value).upper().replace("_", " "))


def _days(cells: pa.Array) -> pa.Array:
    """Few tables have dates in the ways of spreadsheets, so those are tried second."""
    days = map_distinct(cells, _day, pa.date32())
    if days.null_count > cells.null_count:
        days = pc.coalesce(days, days_in(one_array(cells).cast(pa.string())))
    return days


def _required(cells: pa.Array, parsed: pa.Array, what: str) -> pa.Array:
    if parsed.null_count:
        wrong = one_array(cells).filter(parsed.is_null())[0].as_py()
        raise Refused(
            Message("a row with a value lacks {what}", what=what)
            if wrong is None
            else Message("{wrong!r} is not {what}", wrong=str(wrong)[:40], what=what)
        )
    return parsed
