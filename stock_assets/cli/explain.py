"""The command `explain`."""

from datetime import date

import click

from stock_assets.cli.options import Day, as_of_option, output_format, remember_home
from stock_assets.cli.output import print_rows
from stock_assets.cli.runs import open_labelled
from stock_assets.text.messages import Message


@click.command()
@click.argument("table")
@click.argument("symbol", nargs=-1)
@click.argument("day", type=Day())
@click.option("--column", "columns", multiple=True, metavar="NAME", help="Only this column. It can be repeated.")
@as_of_option
@output_format
@remember_home
def explain(
    table: str, symbol: tuple[str, ...], day: date, columns: tuple[str, ...], as_of: str | None, style: str
) -> None:
    """Say where a row came from: formulas, input versions, source, raw row, rules and earlier values."""
    from stock_assets.corrections.explain import Explanation, Line
    from stock_assets.market.symbols import required_symbol
    from stock_assets.storage.reading.snapshot import user_errors

    if len(symbol) > 1:
        raise click.UsageError(Message("Give one symbol."))
    opened = open_labelled()
    with user_errors(opened.store):
        explanation = Explanation(opened.cleaning, required_symbol(symbol[0]) if symbol else None, day, columns)
        lines = explanation.lines(table, opened.store.catalog.checked_version(as_of))
    print_rows(Line._fields, lines, style)
