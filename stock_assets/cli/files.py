"""Writing a command's rows to the file that `--output` names."""

import math
from collections.abc import Iterable, Sequence
from datetime import date, datetime, time
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any

from stock_assets.storage.files import replacing
from stock_assets.text.csv import write_csv
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

if TYPE_CHECKING:
    import pyarrow as pa

SUFFIXES = (".csv", ".xlsx", ".parquet")
SHEET_ROWS = 1_048_576
SHEET_COLUMNS = 16_384
CELL_CHARACTERS = 32_767
_FORMATS = {date: "yyyy-mm-dd", datetime: "yyyy-mm-dd hh:mm:ss", time: "hh:mm:ss"}
Rows = Iterable[Sequence[Any]]


def distinct(names: Sequence[str]) -> list[str]:
    return [name if name not in names[:position] else f"{name}_{position}" for position, name in enumerate(names)]


def write_rows(path: Path, names: Sequence[str], rows: Rows) -> None:
    """The file appears whole or not at all."""
    if path.suffix.lower() == ".parquet":
        import pyarrow as pa

        columns = list(zip(*rows, strict=True)) or [()] * len(names)
        write_parquet(path, pa.table(list(map(_array, columns)), names=list(names)).to_reader())
        return
    with replacing(path) as temporary:
        if path.suffix.lower() == ".xlsx":
            _write_workbook(temporary, names, rows)
        else:
            with temporary.open("w", encoding="utf-8", newline="") as file:
                write_csv(file, names, rows, for_excel=True)


def _array(values: Sequence[Any]) -> "pa.Array":
    """A column of mixed values, as `explain` has, is stored as text."""
    import pyarrow as pa

    kinds = {type(value) for value in values if value is not None}
    is_plain = kinds <= {int, float} or (len(kinds) == 1 and kinds <= {str, bool, Decimal, *_FORMATS})
    return pa.array(values if is_plain else [None if value is None else str(value) for value in values])


def write_parquet(path: Path, batches: "pa.RecordBatchReader") -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    names = distinct(batches.schema.names)
    schema = pa.schema(field.with_name(name) for field, name in zip(batches.schema, names, strict=True))
    with replacing(path) as temporary, pq.ParquetWriter(temporary, schema, compression="zstd") as writer:
        for batch in batches:
            writer.write_batch(batch.rename_columns(names))


def _write_workbook(path: Path, names: Sequence[str], rows: Rows) -> None:
    import xlsxwriter

    too_large = StockAssetsError(
        Message(
            "A sheet holds {sheet_rows:,} rows and {sheet_columns:,} columns, and a cell {cell_characters:,} "
            "characters. Write a .csv or a .parquet file instead.",
            sheet_rows=SHEET_ROWS,
            sheet_columns=SHEET_COLUMNS,
            cell_characters=CELL_CHARACTERS,
        )
    )
    with xlsxwriter.Workbook(path, {"constant_memory": True, "remove_timezone": True}) as book:
        sheet = book.add_worksheet()
        formats = {kind: book.add_format({"num_format": f}) for kind, f in _FORMATS.items()}
        sheet.freeze_panes(1, 0)
        sheet.set_column(0, len(names) - 1, 13)
        for place, name in enumerate(names):
            sheet.write_string(0, place, name)
        for number, row in enumerate(rows, 1):
            for place, value in enumerate(row):
                if value is None or value != value:
                    continue
                if isinstance(value, bool):
                    failure = sheet.write_boolean(number, place, value)
                elif isinstance(value, int | float | Decimal) and math.isfinite(value):
                    failure = sheet.write_number(number, place, value)
                elif type(value) in formats and getattr(value, "year", 1900) >= 1900:
                    failure = sheet.write_datetime(number, place, value, formats[type(value)])
                else:
                    failure = sheet.write_string(number, place, str(value))
                if failure:
                    raise too_large
