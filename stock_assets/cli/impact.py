"""The command `impact`."""

from typing import TYPE_CHECKING

import click

from stock_assets.cli.options import output_format, remember_home, table_option
from stock_assets.cli.output import in_users_language, print_arrow, say, tell
from stock_assets.cli.runs import open_labelled
from stock_assets.text.json import to_json
from stock_assets.text.messages import Message

if TYPE_CHECKING:
    from stock_assets.storage.results.results import SavedResult
    from stock_assets.storage.store import Store


ROWS_SHOWN = 10


def print_impact(store: "Store", saved: "SavedResult", names: tuple[str, ...]) -> None:
    from stock_assets.reports.impact import IMPACT_TITLES
    from stock_assets.storage.results.results import impact_headline, read_table

    tell(impact_headline(saved.version, saved.summary))
    for name in names:
        table = read_table(store, saved, name)
        if table.num_rows:
            shown = table.num_rows if name == "values" else ROWS_SHOWN
            more = (
                Message(", {shown} of {rows:,} (--table {name})", shown=shown, rows=table.num_rows, name=name)
                if table.num_rows > shown
                else ""
            )
            click.echo(f"\n{in_users_language(IMPACT_TITLES[name])}{more}:")
            filled = [c for c in table.column_names if table[c].null_count < table.num_rows and c != "size"]
            print_arrow(table.select(filled).slice(0, shown), "table")


@click.command()
@click.argument("version")
@click.option(
    "--tolerance", type=float, help="Leave out values that moved by at most this, or this share. By default 1e-6."
)
@table_option
@output_format
@remember_home
def impact(version: str, tolerance: float | None, table: str | None, style: str) -> None:
    """Say what a version changed downstream: indicators and factors, screens, and backtests."""
    from stock_assets.corrections import impact as step
    from stock_assets.reports.pages import result_page, write_page
    from stock_assets.storage.results.results import read_table

    opened = open_labelled()
    store = opened.store
    saved = step.impact(opened.analysis, version, step.TOLERANCE if tolerance is None else tolerance)
    if table or style == "csv":
        print_arrow(read_table(store, saved, table or "cells"), style)
    elif style == "json":
        tables = {name: read_table(store, saved, name).to_pylist() for name in saved.tables}
        click.echo(
            to_json(
                {"id": saved.id, "version": saved.version, "summary": saved.summary, "cautions": saved.cautions}
                | tables
            )
        )
    else:
        print_impact(store, saved, ("changes", "screens", "backtests", "trades", "values"))
    for caution in saved.cautions:
        say(Message("Warning: {caution}", caution=caution))
    say(
        Message(
            "Saved as {id}. Its page: {path}",
            id=saved.id,
            path=write_page(store.home, saved.id, result_page(store, saved)),
        )
    )
