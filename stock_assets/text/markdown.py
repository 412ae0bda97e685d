"""Writing Markdown, with values escaped so that they are shown as plain text."""

import re
from collections.abc import Iterable, Sequence
from typing import Any


def escape(value: object) -> str:
    if value is None:
        return ""
    return re.sub(r"([\\`*_\[\]<>|~!#&])", r"\\\1", " ".join(str(value).split()))


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [
        [escape(name) for name in header],
        ["---"] * len(header),
        *([escape(cell) for cell in row] for row in rows),
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def of_arrow(rows: Any) -> str:
    return table(rows.column_names, (list(row.values()) for row in rows.to_pylist()))
