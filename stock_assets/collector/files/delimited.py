"""Delimited text as people save it: any usual encoding and separator, with titles above and notes below."""

import csv
import io
import re
from collections.abc import Callable
from itertools import islice

import charset_normalizer
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from stock_assets.collector.files.format import NotUnderstood, Refused, Sheet
from stock_assets.collector.files.matching import UNNAMED, column_names, known_headers, require_distinct
from stock_assets.collector.files.padding import is_padded, unpadded
from stock_assets.datasets.batches.cells import unwrapped
from stock_assets.text.messages import Message

ENCODINGS = ["utf_8", "gb18030", "utf_16"]
SEPARATORS = ",\t;| "
HEADER_WITHIN_LINES = 20
UNKNOWN_COLUMNS = Message("its columns are not those of a known table")


def decoded(data: bytes) -> str:
    best = charset_normalizer.from_bytes(data, cp_isolation=ENCODINGS, threshold=1).best()
    if best is None:
        raise NotUnderstood(Message("it is not text in UTF-8, GBK or UTF-16"))
    return str(best)


def header_among(candidates: list[list[str]]) -> int:
    """Returns the index of the first line with the most known headers, since a title can hold one by chance."""
    scores = [(known_headers(names), len(names) > 1) for names in candidates]
    if not scores or not max(scores)[1]:
        raise NotUnderstood(UNKNOWN_COLUMNS)
    return scores.index(max(scores))


def read_delimited(text: str) -> Sheet:
    """Reads every cell as text. A line with the wrong number of cells is kept whole in `_damaged`."""
    lines = io.StringIO(text, newline=None)
    top = list(islice(lines, HEADER_WITHIN_LINES))
    # The header cannot come after a row of data, so the search for it ends where the data begins.
    data_from = next(
        (
            n
            for n, line in enumerate(top)
            if n and len(re.findall(r"\d[\d.]*", line[:200])) > 5 and _names_one(top[n - 1])
        ),
        len(top),
    )
    choices = [
        (number, separator)
        for number, line in enumerate(top[:data_from])
        for separator in SEPARATORS
        if separator in line
    ]
    candidates = [_names(top[number], separator) for number, separator in choices]
    best = header_among(candidates)
    number, separator = choices[best]
    names = require_distinct(candidates[best])
    body = "".join(top[number + 1 :]) + lines.read()
    if separator == "\t" and is_padded(top[number], body):
        header, body = unpadded(top[number], body)
        names = _names(header, separator)
    # TDX puts tabs in the header, whichever separator the rows have.
    first_row = next((line.strip() for line in top[number + 1 :] if line.strip()), separator)
    if separator not in first_row and first_row[0].isdigit():
        separator = next((other for other in SEPARATORS if other in first_row), separator)
    if separator == " ":
        body = re.sub(r"(?m)^ +| +$| +(?= )", "", body)
    footer = body[-100:].rstrip().rpartition("\n")[2]
    title_lines = top[:number]
    if separator not in footer:
        title_lines.append(footer)
    table = _read_rows(body, names, separator)
    above = [_cells_of(line, separator) for line in top[:number]]
    return Sheet(table, " ".join("".join(title_lines).split()), above)


def _names_one(line: str) -> bool:
    return known_headers(column_names(re.split(r"[,\t;|]", line[:2000]))) > 2


def _names(line: str, separator: str) -> list[str]:
    return column_names(_cells_of(line, separator))


def _cells_of(line: str, separator: str) -> list[str]:
    line = line[:100_000].replace("\0", "")
    if separator == " ":
        line = line.strip()
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def _read_rows(body: str, names: list[str], separator: str) -> pa.Table:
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
        raise Refused(Message("it cannot be read as a table ({error})", error=str(error)[:120])) from None
    if any("\n" in line for line in ragged):
        raise Refused(Message("a quotation mark is opened and never closed, so its rows cannot be told apart"))
    if any(len(line) > csv.field_size_limit() for line in ragged):
        raise Refused(
            Message(
                "a damaged line is longer than the limit of {field_size_limit:,} characters",
                field_size_limit=csv.field_size_limit(),
            )
        )
    table = pa.concat_tables([table, *_mend(ragged, names, separator)], promote_options="default")
    if '="' in body:
        table = pa.table([_without_formulas(column) for column in table.columns], table.column_names)
    table = without_filler(table)
    # The only damaged line may have been one of totals.
    if "_damaged" in table.column_names and table["_damaged"].null_count == table.num_rows:
        return table.drop_columns("_damaged")
    return table


def _without_formulas(column: pa.ChunkedArray) -> pa.ChunkedArray:
    cells = unwrapped(column)
    return pc.if_else(pc.equal(cells, ""), None, cells)


def without_filler(table: pa.Table) -> pa.Table:
    """Drops empty rows, a first row of units, a last one of totals, and the headers that pasted files repeat."""
    if all(column.null_count for column in table.columns):
        table = table.filter(pc.coalesce(*table.columns).is_valid())
    if table.num_rows and not re.search(r"\d", _cells(table, 0)) and "报表日期" not in table.column_names:
        table = table[1:]
    if table.num_rows and re.match(r"(?i)\s*(total|sum|[合总小]计)", _cells(table, table.num_rows - 1)):
        table = table[:-1]
    first = next((name for name in table.column_names if not name.startswith(UNNAMED)), "")
    # Under a header that is a number, as a bare code is, a value could end like it.
    if not re.search(r"[^\W\d]", first):
        return table
    is_header = pc.fill_null(pc.ends_with(pc.ascii_lower(table[first]), first), False)
    return table.filter(pc.invert(is_header)) if pc.any(is_header).as_py() else table


def _cells(table: pa.Table, row: int) -> str:
    return " ".join(filter(None, table.slice(row, 1).to_pylist()[0].values()))


def _mend(lines: list[str], names: list[str], separator: str) -> list[pa.Table]:
    """Reads the lines that have the wrong number of cells.

    Empty cells past the end are harmless, and a line without a separator is a note. The other lines are marked as
    damaged.
    """
    rows = []
    for line, cells in zip(lines, csv.reader(lines, delimiter=separator), strict=True):
        if len(cells) > 1 or line[:1].isdigit():
            whole = not any(cell.strip() for cell in cells[len(names) :]) and all(
                name.startswith(UNNAMED) for name in names[len(cells) :]
            )
            values = {name: cell or None for name, cell in zip(names, cells, strict=False)}
            rows.append(values | ({} if whole else {"_damaged": line}))
    columns = [*names, "_damaged"] if any("_damaged" in row for row in rows) else names
    return [pa.Table.from_pylist(rows, pa.schema(dict.fromkeys(columns, pa.string())))] if rows else []
