"""Matching a table's headers with the table of aliases."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import takewhile

import numpy as np
import pyarrow as pa

from stock_assets.collector.files.format import Refused
from stock_assets.collector.files.headers import CODES, IN_LOTS, KINDS, PLACES, UNIT_POWERS, UNITS, VENDORS
from stock_assets.datasets.batches.cells import Percent, read_numbers
from stock_assets.datasets.batches.columns import one_array
from stock_assets.datasets.batches.layouts import Field, Total
from stock_assets.text.messages import Message

_ANNOTATED = re.compile(r"(?:[一二三四五六七八]、)?(.*?)_?(?:\(([^()]*)\)|(%))?(?:\[\d{8}\])?")
_ALL_ALIASES = {
    part.partition("*")[0]
    for aliases in (*PLACES.values(), *(column for kind in KINDS.values() for column in kind.columns.values()))
    for part in re.split("[ +?]", aliases)
}
# `Pub Date`, `pubDate` and `pub_date` are one header.
_RUN_TOGETHER = {alias.replace("_", ""): alias for alias in sorted(_ALL_ALIASES)}
UNNAMED = "column "


def column_names(cells: Sequence[object]) -> list[str]:
    """Returns the headers in lower case, and without a prefix that all share.

    A header that is empty, or that is repeated and means nothing here, is named by its position.
    """
    names = [
        "_".join(unicodedata.normalize("NFKC", str(cell or "")).strip("\ufeff \t=\"'_#").lower().split())
        for cell in cells
    ]
    words = zip(*(name.split("_")[:-1] for name in names if name), strict=False)
    prefix = "_".join(same[0] for same in takewhile(lambda same: len(set(same)) == 1, words)) if len(names) > 2 else ""
    names = [name[len(prefix) + 1 :] for name in names] if prefix else names
    seen: set[str] = set()
    for place, name in enumerate(names):
        if not name or (name in seen and _bare(name)[0] not in _ALL_ALIASES):
            names[place] = f"{UNNAMED}{place + 1}"
        seen.add(name)
    return names


def require_distinct(names: list[str]) -> list[str]:
    if len(set(names)) < len(names):
        raise Refused(
            Message("it has two columns named `{names}`", names=next(name for name in names if names.count(name) > 1))
        )
    return names


def known_headers(names: Sequence[str]) -> int:
    return sum(_bare(name)[0] in _ALL_ALIASES for name in names)


@lru_cache(maxsize=4096)
def _bare(name: str) -> tuple[str, float | None]:
    """Splits a header into its name and its unit. Other words in brackets, such as 前复权, stay part of the name."""
    match = _ANNOTATED.fullmatch(name)
    if not match or (match[2] is not None and match[2] not in UNITS):
        return name, None
    header = match[1] if match[1] in _ALL_ALIASES else _RUN_TOGETHER.get(match[1].replace("_", ""), match[1])
    return header, UNITS.get(match[2] or match[3] or ("手" if header in IN_LOTS else ""))


def header_power(header: str) -> int:
    """Returns 4 for a header such as 成交额(万元), and 0 for one that names no multiple."""
    unit = header.partition("(")[2]
    return next((power for word, power in UNIT_POWERS.items() if unit.startswith(word)), 0)


@lru_cache(maxsize=1024)
def origins(kind: str, names: tuple[str, ...]) -> dict[str, Field | Total]:
    """Returns where each column of the kind is found among the headers. Columns that are not found are left out."""
    by_bare_name = {_bare(name)[0]: name for name in reversed(names)}

    def origin(column: str, alias: str) -> Field:
        header, _, scale = alias.partition("*")
        codes = CODES.get(column, {}) | CODES.get(header, {})
        unit = _bare(by_bare_name[header])[1] or float(scale or 1)
        return Field(
            by_bare_name[header], unit, None if unit == 1 else 6, codes or None, header_power(by_bare_name[header])
        )

    chosen: dict[str, Field | Total] = {}
    for column, aliases in (PLACES | KINDS[kind].columns).items():
        for alias in aliases.split():
            parts = re.split("[+?]", alias)
            if column in chosen or not all(part.partition("*")[0] in by_bare_name for part in parts):
                continue
            fields = tuple(origin(column, part) for part in parts)
            if "?" in alias:
                chosen[column] = Field(tuple(field.choices[0] for field in fields))
            else:
                chosen[column] = Total(fields, 4) if len(fields) > 1 else fields[0]
    if kind == "finance" and "operating_cash_flow" in chosen and "revenue" not in chosen:
        # A cash flow statement has a line of this name too, with another meaning.
        chosen.pop("finance_expense", None)
    return chosen


@dataclass(frozen=True)
class Match:
    """A match is a table that is read as one particular kind."""

    kind: str
    table: pa.Table

    @cached_property
    def origins(self) -> dict[str, Field | Total]:
        return origins(self.kind, tuple(self.table.column_names))

    @property
    def lacking(self) -> list[str]:
        return [need for need in KINDS[self.kind].needs.split() if self.origins.keys().isdisjoint(need.split("|"))]

    @property
    def headers_read(self) -> set[str]:
        parts = (origin.parts if isinstance(origin, Total) else [origin] for origin in self.origins.values())
        return {header for of_column in parts for part in of_column for header in part.choices}

    def header(self, column: str) -> str | None:
        origin = self.origins.get(column)
        return origin.choices[0] if isinstance(origin, Field) else None

    def text(self, column: str) -> pa.Array | None:
        header = self.header(column)
        return one_array(self.table[header]) if header else None

    def stated_unit(self, column: str) -> float | None:
        return _bare(self.header(column) or "")[1]

    def numbers(self, column: str) -> np.ndarray:
        """Returns a column's numbers in the unit of its header. A missing number is NaN."""
        origin = self.origins.get(column)
        if origin is None:
            return np.full(self.table.num_rows, np.nan)
        parts = origin.parts if isinstance(origin, Total) else [origin]
        percent: Percent = "points" if column.endswith("_pct") else "refused"
        read = (read_numbers(self.table[part.choices[0]], percent, part.header_power) for part in parts)
        return np.asarray(sum(np.asarray(numbers.values) for numbers in read))


def vendor_of(names: Sequence[str], title: str, code: str) -> str:
    """Returns the vendor that a table's headers, its title and one of its codes point to, or else "file"."""
    if re.search(r"通达信|复权|分钟线|^\S+ \(\d{6}\)$", title):
        return "tdx"
    have = {*names, *(_bare(name)[0] for name in names)}
    for name, vendor in VENDORS.items():
        shared = vendor.shared_signs if code.strip().lower().startswith(vendor.code_starts) else ()
        if any(have.issuperset(sign.split()) for sign in (*vendor.signs, *shared)):
            return name
    return "file"
