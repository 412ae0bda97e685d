"""Text whose columns are lined up for the eye with runs of tabs, as Tonghuashun saves it."""

import re

_TAB_WIDTH = 8
_SAMPLE_CHARACTERS = 50_000


def _cells_by_tab_stop(line: str) -> dict[int, str]:
    """Returns the cells that are not blank, by the tab stop at which each starts. A Chinese character is two wide."""
    cells = {}
    stop = 0
    for cell in line.split("\t"):
        if cell:
            cells[stop] = cell
        stop += len(cell.encode("gbk", "replace")) // _TAB_WIDTH + 1
    return cells


def _placed(line: str, stops: list[int]) -> list[str] | None:
    """Returns a cell for each of the header's tab stops, or None if the line does not fit them."""
    cells = _cells_by_tab_stop(line)
    if len(cells) == len(stops):
        return list(cells.values())
    if cells.keys() <= set(stops):
        return [cells.get(stop, "") for stop in stops]
    return None


def is_padded(header: str, body: str) -> bool:
    """Tells whether runs of tabs only line the columns up, and so stand for no empty cells.

    Then the lines make no plain table, and yet nearly every row fits the header's names.
    """
    sample = body[:_SAMPLE_CHARACTERS]
    if "\t\t" not in header + sample:
        return False
    rows = [line for line in sample.split("\n") if "\t" in line]
    ragged = sum(row.count("\t") != header.count("\t") for row in rows)
    header_has_runs = len(re.findall(r"[^\t]\t{2,}[^\t\n]", header)) > 1
    if not rows or not (header_has_runs or 2 * ragged > len(rows)):
        return False
    stops = list(_cells_by_tab_stop(header.rstrip("\n")))
    return sum(_placed(row, stops) is not None for row in rows) >= 0.8 * len(rows)


def unpadded(header: str, body: str) -> tuple[str, str]:
    """Returns both with one tab between cells. A line that does not fit is left with too few or too many."""
    names = _cells_by_tab_stop(header.rstrip("\n"))
    stops = list(names)
    lines = []
    for line in body.split("\n"):
        cells = _placed(line, stops) if "\t" in line else None
        lines.append("\t".join(cells or filter(None, line.split("\t"))))
    return "\t".join(names.values()), "\n".join(lines)
