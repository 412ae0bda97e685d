"""Printing rows as a table, CSV or JSON."""

import re
import sys
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, islice
from numbers import Number
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from stock_assets.cli.files import distinct, write_parquet, write_rows
from stock_assets.config.home import Home
from stock_assets.config.language import chosen_language
from stock_assets.text.csv import write_csv
from stock_assets.text.json import to_json
from stock_assets.text.language import ENGLISH
from stock_assets.text.messages import Message, translated

if TYPE_CHECKING:
    import pyarrow as pa

FETCH_ROWS = 10_000
WIDEST_TABLE = 40
# A table is laid out in memory, so it shows no more than this. The other formats print each row as it comes.
LONGEST_TABLE = 10_000
MOST_CELLS = 200_000
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def in_users_language(message: str) -> str:
    context = click.get_current_context(silent=True)
    if context is not None:
        _Spoken.language = chosen_language(Home.locate(context.meta.get("home")))
    return translated(message, _Spoken.language)


class _Spoken:
    """The chosen language, for threads, which have no command's context."""

    language = ENGLISH


def say(message: str) -> None:
    click.echo(printable(in_users_language(message)), err=True)


def tell(message: str, start: str = "") -> None:
    """Prints a sentence that is a command's result."""
    click.echo(start + printable(in_users_language(message)))


def printable(text: str) -> str:
    """Escapes control characters, so that a vendor's text cannot send commands to the terminal."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)


def print_rows(names: Sequence[str], rows: Iterable[Sequence[object]], style: str) -> None:
    path = _output(style)
    if path:
        write_rows(path, names, rows)
        say(Message("The rows are in {path}.", path=path))
    else:
        {"table": _print_table, "csv": _print_csv, "json": _print_json}[style](names, rows)


def _output(style: str) -> Path | None:
    """With `--output`, a command runs as it does for CSV, and those rows go to the file."""
    context = click.get_current_context(silent=True)
    return context.meta.get("output") if context and style == "csv" else None


def _wrote_parquet(style: str, batches: "Callable[[], pa.RecordBatchReader]") -> bool:
    """Parquet takes columns as they are, with their types."""
    path = _output(style)
    if path and path.suffix.lower() == ".parquet":
        write_parquet(path, batches())
        say(Message("The rows are in {path}.", path=path))
        return True
    return False


def print_cursor(cursor: Any, style: str) -> None:
    if _wrote_parquet(style, lambda: cursor.to_arrow_reader()):
        return
    rows = chain.from_iterable(iter(lambda: cursor.fetchmany(FETCH_ROWS), []))
    print_rows([column[0] for column in cursor.description], rows, style)


def _brief(value: Any) -> Any:
    if not isinstance(value, float):
        return value
    return round(value, 4) if abs(value) >= 0.1 else float(f"{value:.4g}")


def print_summary(summary: dict[str, Any]) -> None:
    shown = ("" if value is None else str(_brief(value)) for value in summary.values())
    print_rows(["statistic", "value"], zip(summary, shown, strict=True), "table")


def print_arrow(table: "pa.Table", style: str) -> None:
    if _wrote_parquet(style, table.to_reader):
        return
    if style == "table" and table.num_columns > WIDEST_TABLE:
        say(Message("{count:,} columns are too many to show here. Use --format csv.", count=table.num_columns))
        return
    rows = (
        row for batch in table.to_batches(1000) for row in zip(*(c.to_pylist() for c in batch.columns), strict=True)
    )
    print_rows(table.column_names, (list(map(_brief, row)) for row in rows) if style == "table" else rows, style)


def _print_csv(names: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    write_csv(sys.stdout, names, rows)


def _print_json(names: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    keys = distinct(names)
    opening = "["
    for row in rows:
        sys.stdout.write(f"{opening}\n{to_json(dict(zip(keys, row, strict=True)))}")
        opening = ","
    sys.stdout.write("[]\n" if opening == "[" else "\n]\n")


def _print_table(names: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    most = min(LONGEST_TABLE, max(1, MOST_CELLS // len(names)))
    columns = []
    shown = list(islice(rows, most + 1))
    for name, values in zip(names, list(zip(*shown[:most], strict=True)) or [()] * len(names), strict=True):
        # Fifteen digits are all that a double holds. The rest is the noise of adding them up.
        cells = [name, *("" if v is None else f"{v:.15g}" if isinstance(v, float) else str(v) for v in values)]
        if not "".join(cells).isprintable():
            cells = list(map(printable, cells))
        lengths = _widths(cells)
        width = max(lengths)
        is_number = isinstance(next((v for v in values if v is not None), None), Number)
        gaps = (" " * (width - length) for length in lengths)
        padded = [gap + cell if is_number else cell + gap for cell, gap in zip(cells, gaps, strict=True)]
        columns.append([padded[0], "-" * width, *padded[1:]])
    sys.stdout.write("".join("  ".join(line).rstrip() + "\n" for line in zip(*columns, strict=True)))
    if len(shown) > most:
        say(
            Message(
                "Only the first {most:,} rows are shown. For all of them, use --format csv or --format json.", most=most
            )
        )


def _widths(cells: list[str]) -> list[int]:
    if "".join(cells).isascii():
        return list(map(len, cells))
    from rich.cells import cell_len

    return list(map(cell_len, cells))
