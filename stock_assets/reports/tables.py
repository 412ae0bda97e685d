"""A table as a page shows it: sorted, cut to some rows, and with its cells written out."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from functools import cache
from typing import Any
from urllib.parse import quote, urlencode

import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.config.studies import KINDS
from stock_assets.market.symbols import kind_of
from stock_assets.reports.labels import LABELS, WORDS, Label
from stock_assets.reports.numbers import formatter, is_number, tone
from stock_assets.reports.page import Page
from stock_assets.text.language import translation_of
from stock_assets.text.messages import Message, translated

ROWS_A_PAGE = 15
MOST_COLUMNS = 30
# These columns have codes that stand for words.
_CODED = (
    "side",
    "action",
    "type",
    "reason",
    "leaving",
    "regime",
    "kind",
    "state",
    "source",
    "change",
    "only",
    "what",
    "aspect",
    "content",
    "part",
    "neutralized_by",
    "cause",
)
_LONG = ("members", "detail", "cause", "buy_amount", "original")
_DAYS = ("trade_date", "day", "decided")


@dataclass(frozen=True)
class Cell:
    text: str
    css: str = ""
    link: str = ""
    # This is the value in full, where the text rounds it.
    exact: Any = None
    parts: tuple["Cell", ...] = ()


def key_of(title: str) -> str:
    return re.sub(r"\W+", "-", title.lower()).strip("-")


def label_of(name: str, language: str) -> tuple[str, str]:
    """Returns a column's or a figure's plain name, and a line that explains it. A formula has its own text."""
    label = LABELS.get(name) or _option_labels().get(name)
    if not label:
        return name, ""
    return translation_of(label.text, language), translation_of(label.explanation, language)


@cache
def _option_labels() -> dict[str, Label]:
    return {name: Label(traits.label) for model in KINDS.values() for name, traits in model.options().items()}


def security_link(symbol: str, day: date | str | None = None, result: str | None = None) -> str:
    query = urlencode({name: value for name, value in (("date", day), ("result", result)) if value})
    return f"/security/{quote(symbol, safe='')}" + (f"?{query}" if query else "")


def _link(name: str, row: dict[str, Any], page: Page) -> str:
    value = row[name]
    if name in ("symbol", "most_in") or (name == "name" and "symbol" in row):
        symbol = row.get("symbol" if name == "name" else name)
        day = next(filter(None, map(row.get, _DAYS)), page.day)
        return security_link(symbol, day, page.result) if isinstance(symbol, str) and kind_of(symbol) else ""
    if name in ("id", "result", "record"):
        return f"/results/{quote(str(value), safe='')}"
    if name == "dataset" and "/" not in str(value):
        return f"/data/{quote(str(value), safe='')}"
    return f"/versions/{value}" if name == "version" and isinstance(value, int) else ""


def cell_writer(
    name: str, column: pa.Array | pa.ChunkedArray, page: Page, language: str
) -> Callable[[dict[str, Any]], Cell]:
    write = formatter(name, column, language)
    is_figure = is_number(column.type)

    def cell(row: dict[str, Any]) -> Cell:
        value = row[name]
        if value is None or value != value:
            return Cell("–", ("number" if is_figure else ""))
        if isinstance(value, list):
            named = (
                Cell(security["name"] or security["symbol"], link=_link("symbol", security, page)) for security in value
            )
            return Cell("", "wrap", parts=tuple(named))
        if isinstance(value, bool):
            return Cell(translated(Message("Yes") if value else Message("No"), language))
        text = write(value)
        if name in _CODED and value in WORDS:
            text = translation_of(WORDS[value], language)
        elif text in page.templates:
            text = translated(page.templates[text], language)
        colour = "" if is_figure and not text.strip("0.%") else tone(name, value)
        css = f"{'number' * is_figure} {colour} {'wrap' * (len(text.encode()) > 45)}"
        return Cell(text, " ".join(css.split()), _link(name, row, page), value if is_figure else None)

    return cell


@dataclass(frozen=True)
class Shown:
    title: str
    key: str
    total: int
    first: int
    # Each column has its name, its label, its explanation and whether it is of numbers.
    columns: list[tuple[str, str, str, bool]]
    rows: list[list[Cell]]
    hidden_columns: int
    sort: str | None
    is_descending: bool

    @property
    def is_wide(self) -> bool:
        """An empty table is one line across the page."""
        return not self.total or len(self.columns) > 6 or any(column[0] in _LONG for column in self.columns)


def shown(
    title: str,
    page: Page,
    language: str,
    count: int,
    first: int = 0,
    sort: str | None = None,
    is_descending: bool = False,
) -> Shown:
    whole = page.tables[title]
    table = whole.select(range(min(MOST_COLUMNS, whole.num_columns)))
    first = max(0, min(first, (table.num_rows - 1) // count * count))
    if sort in table.column_names and not pa.types.is_nested(table[sort].type) and table[sort].type != pa.null():
        order = pc.sort_indices(table, [(sort, "descending" if is_descending else "ascending")])
        part = table.take(order[first : first + count])
    else:
        part = table.slice(first, count)
        sort = None
    writers = [cell_writer(name, table[name], page, language) for name in table.column_names]
    return Shown(
        title,
        key_of(title),
        table.num_rows,
        first,
        [(column.name, *label_of(column.name, language), is_number(column.type)) for column in table.schema],
        [[write(row) for write in writers] for row in part.to_pylist()],
        whole.num_columns - table.num_columns,
        sort,
        is_descending,
    )
