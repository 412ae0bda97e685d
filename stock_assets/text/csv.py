"""Writing CSV in which text stays text."""

import csv
import re
from collections.abc import Iterable, Sequence
from typing import TextIO

# A spreadsheet runs a cell that starts with one of these.
_FORMULA_START = ("=", "+", "-", "@", "\t", "\r")
# Excel turns such text into a number or a date, and 000001 into 1. It has no character that could end the quotes.
_LIKE_A_NUMBER = re.compile(r" *[-+]?[\d.][\d.,:/%eE+ -]{0,200}", re.ASCII)


def _inert(cell: object) -> object:
    return "'" + cell if isinstance(cell, str) and cell.startswith(_FORMULA_START) else cell


def _kept_from_excel(cell: object) -> object:
    return f'="{cell}"' if isinstance(cell, str) and _LIKE_A_NUMBER.fullmatch(cell) else _inert(cell)


def write_csv(
    file: TextIO, names: Sequence[str] | None, rows: Iterable[Sequence[object]], for_excel: bool = False
) -> None:
    """For Excel, the file starts with the mark of its encoding. Without names, it goes on from earlier rows."""
    writer = csv.writer(file, lineterminator="\n")
    safe = _kept_from_excel if for_excel else _inert
    if names is not None:
        file.write("\ufeff" if for_excel else "")
        writer.writerow(map(safe, names))
    writer.writerows(map(safe, row) for row in rows)
