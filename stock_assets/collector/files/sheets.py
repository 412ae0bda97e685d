"""From a file of any tabular format to tables of text."""

import re
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from stock_assets.collector.files.delimited import decoded, read_delimited
from stock_assets.collector.files.format import NotUnderstood, Refused, Sheet, require_within_limit
from stock_assets.collector.files.matching import UNNAMED, Match, column_names, require_distinct
from stock_assets.collector.files.workbook import read_workbook
from stock_assets.collector.records import parse_json, text_table
from stock_assets.collector.source import FetchError
from stock_assets.market.clock import TIMEZONE
from stock_assets.market.dates import parse_day
from stock_assets.text.messages import Message

ENDINGS = (".csv", ".tsv", ".txt", ".xls", ".xlsx", ".parquet", ".json", ".jsonl")
_TDX_WITHOUT_HEADER = re.compile(r"\s*[\d/-]{8,10}(?:[,\t; ]+[\d.-]+){6}\s*?[\r\n]")


def read_sheets(path: Path, in_full_precision: bool = False) -> list[Sheet]:
    """Reads a file's tables. Its first bytes decide the format, because trading terminals save text as `.xls`."""
    with path.open("rb") as file:
        start = file.read(4)
    if start in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        sheets = read_workbook(path, in_full_precision)
    elif start == b"PAR1":
        sheets = [Sheet(_named(_parquet(path)))]
    elif path.suffix.lower().startswith(".json"):
        sheets = [Sheet(_named(_records(decoded(path.read_bytes()).strip())))]
    else:
        text = decoded(path.read_bytes())
        if path.name[2:3] == "#" and _TDX_WITHOUT_HEADER.match(text):
            text = "通达信\n日期\t开盘\t最高\t最低\t收盘\t成交量\t成交额\n" + text
        sheets = [read_delimited(text)]
    return [replace(sheet, table=_with_index_named(_periods_as_rows(sheet.table))) for sheet in sheets]


def only_sheet(path: Path) -> Sheet:
    """Reads a file that must hold one table, such as holdings or weights."""
    if not path.is_file():
        raise Refused(Message("there is no such file"))
    require_within_limit(path.stat().st_size, Message("it is"))
    sheets = read_sheets(path, in_full_precision=True)
    if len(sheets) > 1:
        raise Refused(Message("it has {count} sheets with a table, and it must have one", count=len(sheets)))
    return sheets[0]


def _named(table: pa.Table) -> pa.Table:
    return table.rename_columns(require_distinct(column_names(table.column_names)))


def _parquet(path: Path) -> pa.Table:
    try:
        with pq.ParquetFile(path) as file:
            about = file.metadata
            unpacked = sum(about.row_group(number).total_byte_size for number in range(about.num_row_groups))
            require_within_limit(max(unpacked, about.num_rows * about.num_columns * 4), Message("unpacked, it is"))
            nested = [field.name for field in file.schema_arrow if pa.types.is_nested(field.type)]
            table = file.read([name for name in file.schema_arrow.names if name not in nested])
        # A column of lists stays as an empty one, so that the user is told that it is not read.
        columns = [in_local_time(column).cast(pa.string()) for column in table.columns]
        columns += [pa.nulls(table.num_rows, pa.string()) for _ in nested]
        return pa.table(columns, [*table.column_names, *(f"{name} (nested)" for name in nested)])
    except pa.ArrowException as error:
        raise Refused(Message("it is not a Parquet table that can be read ({error})", error=str(error)[:120])) from None


def in_local_time(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_timestamp(column.type) and column.type.tz:
        return pc.local_timestamp(column.cast(pa.timestamp(column.type.unit, TIMEZONE)))
    return column


def _records(text: str) -> pa.Table:
    """Reads JSON that is an array of records, an object that holds such an array, or a record on each line."""
    if re.match(r"\{.*\}\s*\n\s*\{", text):
        text = f"[{','.join(filter(str.strip, text.split(chr(10))))}]"
    try:
        records = parse_json(text.encode())
        if isinstance(records, dict):
            records = next((value for value in records.values() if isinstance(value, list)), [records])
        return text_table(records)
    except FetchError as error:
        raise NotUnderstood(str(error)) from None


def _with_index_named(table: pa.Table) -> pa.Table:
    """Names an unnamed column of dates `date`, because pandas saves an index of dates without a header."""
    if not table.num_rows or "_day" in Match("bars", table).origins:
        return table
    for name in table.column_names:
        if name.startswith((UNNAMED, "index", "unnamed")) and parse_day(table[name][0].as_py() or ""):
            return table.rename_columns({name: "date"})
    return table


def _periods_as_rows(table: pa.Table) -> pa.Table:
    """Turns one of Sina's statements into a table with a row for each period.

    Sina has a column for each period, a last one for 1970, and 0 for what was not reported.
    """
    if table.column_names[:1] != ["报表日期"] or not any(map(parse_day, table.column_names)):
        return table
    periods = [name for name in table.column_names if (day := parse_day(name)) and day.year > 1970]
    items: dict[str, list[str | None]] = {"报表日期": list(periods)}
    for name, row in zip(column_names(table[0].to_pylist()), table.select(periods).to_pylist(), strict=True):
        items.setdefault(name, [None if value == "0" else value for value in row.values()])
    units = set(items.get("单位", ())) - {"元", None}
    if units:
        raise Refused(Message("its figures are in {units}, and only statements in 元 are read", units=units.pop()))
    return pa.table(items, pa.schema(dict.fromkeys(items, pa.string())))
