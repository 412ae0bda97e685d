"""Reading formulas that a user keeps in a file."""

import re
from collections.abc import Iterator
from pathlib import Path

from stock_assets.collector.files.delimited import decoded
from stock_assets.collector.files.format import NotUnderstood
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

_MOST_BYTES = 2**20
_FILE = re.compile(r"\s*(@\w+\s+)?([^;<>=\n]+\.(txt|tsv))\s*", re.I)
_NAME_HEADERS = ("name", "名称", "名字", "因子", "因子名称")
_FORMULA_HEADERS = ("formula", "expression", "公式", "表达式")


def _text(path: Path) -> str:
    if not path.is_file():
        raise StockAssetsError(Message("There is no file {path}.", path=path))
    if path.stat().st_size > _MOST_BYTES:
        raise StockAssetsError(Message("{path} is larger than the limit of 1 MB for formulas.", path=path))
    try:
        return decoded(path.read_bytes()).lstrip("\ufeff")
    except NotUnderstood as reason:
        raise StockAssetsError(Message("{path} cannot be read: {reason}.", path=path, reason=reason)) from None


def _marked(marker: str | None, formula: str) -> str:
    return formula.strip() if formula.lstrip().startswith("@") else f"{marker or ''}{formula.strip()}"


def formula_in(argument: str) -> str:
    """Returns the argument or, if it is like `@tdx mine.txt`, the formula in that file."""
    match = _FILE.fullmatch(argument)
    return _marked(match[1], _text(Path(match[2]))) if match else argument


def formulas_in(argument: str) -> dict[str, str]:
    """Does the same by name, and also reads a `.tsv` file that has a name, a tab and a formula on each line."""
    match = _FILE.fullmatch(argument)
    if not match:
        return {argument: argument}
    path = Path(match[2])
    if match[3].lower() == "txt":
        return {path.stem: formula_in(argument)}
    formulas = {}
    for number, name, formula in _named_lines(path):
        if name.isdecimal():
            name = f"{path.stem}_{name}"
        if not name or not formula or name in formulas:
            raise StockAssetsError(
                Message(
                    "Line {number} of {path} must have a name of its own, a tab and a formula.",
                    number=number,
                    path=path,
                )
            )
        formulas[name] = _marked(match[1], formula)
    if not formulas:
        raise StockAssetsError(Message("{path} holds no formula.", path=path))
    return formulas


def _named_lines(path: Path) -> Iterator[tuple[int, str, str]]:
    """Yields each line's number, name and formula. Under a header, the two can be any of the columns."""
    rows = [list(map(_unquoted, line.split("\t"))) for line in _text(path).splitlines()]
    header_row = next((number for number, row in enumerate(rows) if _place(_FORMULA_HEADERS, row) is not None), None)
    if header_row is None:
        for number, row in enumerate(rows, 1):
            cells = [cell for cell in row if cell]
            if cells:
                yield number, cells[0], cells[1] if len(cells) == 2 else ""
        return

    header = rows[header_row]
    formula_at = _place(_FORMULA_HEADERS, header) or 0
    name_at = _place(_NAME_HEADERS, header)
    if name_at is None:
        name_at = 0 if formula_at else 1
    for number, row in enumerate(rows[header_row + 1 :], header_row + 2):
        if any(row) and row != header:
            by_place = dict(enumerate(row))
            yield number, by_place.get(name_at, ""), by_place.get(formula_at, "")


def _place(headers: tuple[str, ...], row: list[str]) -> int | None:
    return next((place for place, cell in enumerate(row) if cell.lower() in headers), None)


def _unquoted(cell: str) -> str:
    """A spreadsheet puts a cell that has a comma in quotation marks, and doubles those that it has."""
    cell = cell.strip()
    if cell.startswith('"') and cell.endswith('"'):
        return cell[1:-1].replace('""', '"').strip()
    return cell
