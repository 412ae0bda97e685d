"""Delimited text as people save it: any usual encoding and separator, with titles above and notes below."""

import csv
import io
import unicodedata
from collections.abc import Callable
from itertools import islice

import charset_normalizer
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from stock_assets.collector.files.format import NotUnderstood, Refused

ENCODINGS = ["utf_8", "gb18030", "utf_16"]
SEPARATORS = ",\t;|"
HEADER_WITHIN_LINES = 20


def read_delimited(data: bytes, is_header: Callable[[list[str]], bool]) -> pa.Table:
    """Every cell as text, under lower-case names. A line of the wrong length is kept whole in `_damaged`."""
    decoded = charset_normalizer.from_bytes(data, cp_isolation=ENCODINGS, threshold=1).best()
    if decoded is None:
        raise NotUnderstood("it is not text in UTF-8, GBK or UTF-16")
    lines = io.StringIO(str(decoded), newline=None)
    for line in islice(lines, HEADER_WITHIN_LINES):
        for separator in SEPARATORS:
            if separator in line and is_header(names := _names(line, separator)):
                return _read_rows(lines.read(), names, separator)
    raise NotUnderstood("its columns are not those of a known table")


def _names(line: str, separator: str) -> list[str]:
    cells = next(csv.reader([line[:10_000].replace("\0", "")], delimiter=separator, skipinitialspace=True))
    return [_name(cell) or f"column {number}" for number, cell in enumerate(cells, start=1)]


def _name(cell: str) -> str:
    return "_".join(unicodedata.normalize("NFKC", cell).strip('\ufeff \t"_').lower().split())


def _read_rows(body: str, names: list[str], separator: str) -> pa.Table:
    if repeated := [name for name in names if names.count(name) > 1]:
        raise Refused(f"it has two columns named `{repeated[0]}`")
    ragged: list[str] = []

    def parse(text: str, on_ragged: Callable[[pyarrow.csv.InvalidRow], str]) -> pa.Table:
        return pyarrow.csv.read_csv(
            pa.BufferReader((text or "\n").encode()),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False),
            pyarrow.csv.ParseOptions(
                delimiter=separator, newlines_in_values='"' in text, invalid_row_handler=on_ragged
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), null_values=[""], strings_can_be_null=True
            ),
        )

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        ragged.append(row.text)
        return "skip"

    try:
        table = parse(body, set_aside)
    except pa.ArrowInvalid as error:
        raise Refused(f"it cannot be read as a table ({str(error)[:120]})") from None
    if any("\n" in line for line in ragged):
        raise Refused("a quotation mark is opened and never closed, so its rows cannot be told apart")
    if any(len(line) > csv.field_size_limit() for line in ragged):
        raise Refused(f"a damaged line is longer than the limit of {csv.field_size_limit():,} characters")
    table = pa.concat_tables([table, *_mend(ragged, names, separator)], promote_options="default")
    if all(column.null_count for column in table.columns):
        table = table.filter(pc.coalesce(*table.columns).is_valid())
    # Files pasted together repeat their header.
    named = [name for name in names if not name.startswith("column ")]
    is_header = pc.fill_null(pc.ends_with(table[named[0]], named[0]), False)
    return table.filter(pc.invert(is_header)) if pc.any(is_header).as_py() else table


def _mend(lines: list[str], names: list[str], separator: str) -> list[pa.Table]:
    """Empty cells past the end are harmless, and a line without a separator is a note. The rest are damaged."""
    rows = []
    for line, cells in zip(lines, csv.reader(lines, delimiter=separator), strict=True):
        if len(cells) > 1 or line[:1].isdigit():
            whole = not any(cell.strip() for cell in cells[len(names) :]) and all(
                name.startswith("column ") for name in names[len(cells) :]
            )
            values = {name: cell or None for name, cell in zip(names, cells, strict=False)}
            rows.append(values | ({} if whole else {"_damaged": line}))
    columns = [*names, "_damaged"] if any("_damaged" in row for row in rows) else names
    return [pa.Table.from_pylist(rows, pa.schema(dict.fromkeys(columns, pa.string())))] if rows else []
