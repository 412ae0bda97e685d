"""Finding the table in a statement's file."""

import re
from bisect import bisect_left
from pathlib import Path

import pyarrow as pa

from stock_assets.collector.files.delimited import HEADER_WITHIN_LINES, decoded, without_filler
from stock_assets.collector.files.format import Sheet, require_within_limit
from stock_assets.collector.files.matching import column_names, require_distinct
from stock_assets.collector.files.sheets import only_sheet
from stock_assets.collector.statements.words import HEADERS
from stock_assets.text.messages import Message

# TDX's text is aligned in this encoding, in which a Chinese character takes two places.
_ALIGNED_IN = "gb18030"
_WORD = re.compile(rb"\S+")


def sheet_of(path: Path) -> Sheet:
    if path.suffix.lower() == ".txt" and path.is_file():
        require_within_limit(path.stat().st_size, Message("it is"))
        lines = decoded(path.read_bytes()).splitlines()
        for number, line in enumerate(lines[:HEADER_WITHIN_LINES]):
            is_header = not set(HEADERS["business"].split()).isdisjoint(line.split())
            if is_header and "  " in line and not re.search("[\t,]", line):
                return Sheet(_aligned(line, lines[number + 1 :]), " ".join(lines[:number]))
    return only_sheet(path)


def _aligned(header: str, lines: list[str]) -> pa.Table:
    """Reads columns that only spaces keep apart. A blank cell shows only by the places of the others."""
    starts = [word.start() for word in _WORD.finditer(header.encode(_ALIGNED_IN))]
    columns: list[list[str | None]] = [[] for _ in starts]
    for line in lines:
        if not line.strip(" -="):
            continue
        cells = [b""] * len(starts)
        for word in _WORD.finditer(line.encode(_ALIGNED_IN)):
            cells[max(0, bisect_left(starts, word.end()) - 1)] += word[0]
        for column, cell in zip(columns, cells, strict=True):
            column.append(cell.decode(_ALIGNED_IN) or None)
    names = require_distinct(column_names(header.split()))
    return without_filler(pa.table([pa.array(column, pa.string()) for column in columns], names))
