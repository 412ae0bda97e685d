"""Finding an account's cash in what a broker's program puts above the table of holdings."""

import re

import pyarrow as pa

from stock_assets.collector.files.format import Refused, Sheet
from stock_assets.collector.files.matching import column_names, header_power
from stock_assets.datasets.batches.cells import present, read_numbers
from stock_assets.text.messages import Message

_AVAILABLE = r"可用(?:资金|金额|余额)?(?:\([万亿]?元\))?"
# The number is whatever follows, up to a space or to the next label.
_IN_HEADING = re.compile(rf"({_AVAILABLE})\s*[:：]\s*(.+?)(?:[\s;；，]|,(?!\d)|可取|$)")
_FOREIGN_CURRENCY = re.compile("港币|港元|美元|HKD|USD")


def cash_in(sheet: Sheet) -> float | None:
    """Returns the yuan that are available, or None if the sheet does not say."""
    cash = _in_table(sheet) or _in_heading(sheet.title)
    if not cash:
        return None
    header, cell = cash
    power = header_power(header)
    (number,) = read_numbers(pa.array([cell]), header_power=power).values.to_pylist()
    if number is None or not abs(number) < float("inf"):
        raise Refused(Message("its cash, {cell!r}, is not a number. Give `cash`", cell=cell[:40]))
    return round(max(0, float(number)) * 10.0**power, 2)


def _in_table(sheet: Sheet) -> tuple[str, str] | None:
    """TDX has a table of funds, with a row for each currency."""
    for place, row in enumerate(sheet.above):
        headers = column_names(row)
        header = next((header for header in headers if re.fullmatch(_AVAILABLE, header)), None)
        if not header:
            continue
        for below in sheet.above[place + 1 :]:
            cells = present(pa.array(below, pa.string())).fill_null("").to_pylist()
            if any(cells) and len(cells) > headers.index(header) and not _FOREIGN_CURRENCY.search(" ".join(cells)):
                return header, cells[headers.index(header)]
    return None


def _in_heading(title: str) -> tuple[str, str] | None:
    for part in re.split(f"(?=人民币|{_FOREIGN_CURRENCY.pattern})", title):
        if not _FOREIGN_CURRENCY.match(part):
            match = _IN_HEADING.search(part)
            if match:
                # A unit can stand apart from its number.
                unit = re.match(r"\s*([万亿])元?(?!\S)", part[match.end(2) :])
                return match[1], match[2].strip('="') + (unit[1] if unit else "")
    return None
