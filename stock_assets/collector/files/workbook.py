"""Excel workbooks."""

import re
import zipfile
import zlib
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.collector.files.delimited import HEADER_WITHIN_LINES, header_among, without_filler
from stock_assets.collector.files.format import NotUnderstood, Refused, Sheet, require_within_limit
from stock_assets.collector.files.matching import column_names, require_distinct
from stock_assets.text.messages import Message

if TYPE_CHECKING:
    from fastexcel import ExcelReader

# A sheet is held as a full grid, however few of its cells are filled.
_BYTES_PER_CELL = 32


def read_workbook(path: Path, in_full_precision: bool = False) -> list[Sheet]:
    """Numbers keep nine decimals, unless they are read `in_full_precision`, which takes twice as long."""
    import fastexcel

    try:
        if zipfile.is_zipfile(path):
            _require_small(path)
        book = fastexcel.read_excel(path.read_bytes())
        grids = {name: _grid(book, name, in_full_precision) for name in book.sheet_names}
    except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        raise Refused(
            Message("it is not a workbook that can be read ({error})", error=str(error).splitlines()[0][:120])
        ) from None
    sheets = [_sheet(name, grid) for name, grid in grids.items() if grid.num_rows and grid.num_columns > 1]
    if sheets:
        return sheets
    raise NotUnderstood(Message("its sheets have no table"))


def _grid(book: "ExcelReader", name: str, in_full_precision: bool) -> pa.Table:
    """Returns a sheet's cells as text."""
    cells, errors = book.load_sheet(name, header_row=None, dtypes="string").to_arrow_with_errors()
    columns = [column.cast(pa.string()) for column in cells.columns]
    if in_full_precision:
        numbers = book.load_sheet(name, header_row=None, dtypes="float").to_arrow()
        columns = list(map(_with_all_digits, columns, numbers.columns))
    # The library reads a cell with an error as a blank one.
    texts: dict[int, dict[int, str]] = {}
    if errors:
        for error in errors.errors:
            row, place = error.offset_position
            texts.setdefault(place, {})[row] = "#N/A" if "NA" in error.detail else "#ERROR!"
    for place, by_row in texts.items():
        column = [by_row.get(row, cell) for row, cell in enumerate(columns[place].to_pylist())]
        columns[place] = pa.array(column, pa.string())
    return pa.table(columns, cells.schema.names)


def _with_all_digits(texts: pa.Array, numbers: pa.Array) -> pa.Array:
    has_fraction = pc.not_equal(numbers, pc.floor(numbers))
    is_number = pc.match_substring_regex(texts, r"^-?\d+(\.\d+)?$")
    return pc.if_else(pc.and_(has_fraction, is_number).fill_null(False), numbers.cast(pa.string()), texts)


def _require_small(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        require_within_limit(sum(member.file_size for member in archive.infolist()), Message("unpacked, it is"))
        for name in (name for name in archive.namelist() if "worksheets/" in name):
            xml = archive.read(name)
            rows = max(map(int, re.findall(rb'row r="(\d{1,9})"', xml)), default=0)
            letters = max(
                set(re.findall(rb' r="([A-Z]{2,3})\d', xml)), key=lambda letters: (len(letters), letters), default=b"Z"
            )
            columns = sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))
            require_within_limit(
                rows * columns * _BYTES_PER_CELL,
                Message(
                    "with {rows:,} rows and columns up to {column}, it unpacks", rows=rows, column=letters.decode()
                ),
            )


def _sheet(name: str, grid: pa.Table) -> Sheet:
    top = [list(row.values()) for row in grid.slice(0, HEADER_WITHIN_LINES).to_pylist()]
    candidates = list(map(column_names, top))
    number = header_among(candidates)
    table = grid.slice(number + 1).rename_columns(require_distinct(candidates[number]))
    table = table.cast(pa.schema(dict.fromkeys(table.column_names, pa.string())))
    # A row with only one cell is a note, unless that cell starts with a digit.
    filled = sum(column.is_valid().to_numpy().astype(int) for column in table.columns)
    is_note = (filled == 1) & ~pc.match_substring_regex(pc.coalesce(*table.columns), r"^\d").fill_null(False).to_numpy()
    above = [[cell or "" for cell in row] for row in top[:number]]
    title = " ".join([*(cell for row in above for cell in row if cell), name])
    return Sheet(without_filler(table.filter(~is_note)), title, above)
