"""Commands that follow a change or a number through the store. They load no Dagster."""

from datetime import date
from typing import TYPE_CHECKING

import click

from stock_assets.cli.options import Day, as_of_option, output_format, remember_home, table_option
from stock_assets.cli.output import print_arrow, print_cursor, print_rows, print_summary, say
from stock_assets.cli.pipeline import working
from stock_assets.errors import StockAssetsError
from stock_assets.jsontext import to_json

if TYPE_CHECKING:
    from stock_assets.storage.results import Saved
    from stock_assets.storage.store import Store

ROWS_SHOWN = 10


@click.command()
@click.argument("before")
@click.argument("after")
@click.option(
    "--dataset", "names", multiple=True, metavar="NAME", help="By default the cleaned tables. It can be repeated."
)
@output_format
@remember_home
def diff(before: str, after: str, names: tuple[str, ...], style: str) -> None:
    """List the rows added and removed, and the cells changed, between two versions or pins."""
    from stock_assets.storage.differences import differences_between
    from stock_assets.storage.snapshot import user_errors

    with working() as work, user_errors():
        print_cursor(
            work.duck.execute(differences_between(work.platform.store, work.duck, before, after, names)), style
        )


def print_impact(store: "Store", saved: "Saved", names: tuple[str, ...]) -> None:
    from stock_assets.analyzer.reports.studies import IMPACT_TITLES
    from stock_assets.storage.results import impact_headline, read_table

    click.echo(impact_headline(saved.version, saved.summary))
    for name in names:
        if (table := read_table(store, saved, name)).num_rows:
            shown = table.num_rows if name == "values" else ROWS_SHOWN
            more = f", {shown} of {table.num_rows:,} (--table {name})" * (table.num_rows > shown)
            click.echo(f"\n{IMPACT_TITLES[name]}{more}:")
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
    from stock_assets.orchestrator.steps import impact as step
    from stock_assets.orchestrator.steps.pages import result_page, write_page
    from stock_assets.storage.results import read_table

    with working() as work:
        work.say, store = say, work.platform.store
        saved = step.impact(work, version, step.TOLERANCE if tolerance is None else tolerance)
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
        say(f"Warning: {caution}")
    say(f"Saved as {saved.id}. Its page: {write_page(store.home, saved.id, result_page(store, saved))}")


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
    from stock_assets.market.symbols import required_symbol
    from stock_assets.orchestrator.steps.explaining import Explanation, Line
    from stock_assets.storage.snapshot import user_errors

    if len(symbol) > 1:
        raise click.UsageError("Give one symbol.")
    with working() as work, user_errors():
        explanation = Explanation(work, required_symbol(symbol[0]) if symbol else None, day, columns)
        lines = explanation.lines(table, work.platform.store.catalog.checked_version(as_of))
    print_rows(Line._fields, lines, style)


@click.command()
@click.argument("identity", metavar="ID")
@remember_home
def rerun(identity: str) -> None:
    """Run a saved study again, at its own version and settings. Exits with 1 unless the output is identical."""
    from stock_assets.orchestrator.steps import rerunning

    with working() as work:
        saved, differing = rerunning.rerun(work, identity)
    if differing:
        raise StockAssetsError(f"At version {saved.version}, these now come out differently: {', '.join(differing)}.")
    print_summary(saved.summary)
    say(f"At version {saved.version} the output is identical: {', '.join(saved.tables)}.")


@click.command()
@click.argument("name", required=False)
@click.argument("version", required=False)
@click.option("--remove", is_flag=True, help="Remove the pin, so that its version can be pruned.")
@output_format
@remember_home
def pin(name: str | None, version: str | None, remove: bool, style: str) -> None:
    """Name a version, by default the newest, and keep it from pruning. With no name, list the pins."""
    from stock_assets.storage import pins

    if remove and (version or not name):
        raise click.UsageError("--remove takes the name alone.")
    with working() as work:
        catalog = work.platform.store.catalog
        if not name:
            print_arrow(work.reader()("FROM pins ORDER BY version, name", {}), style)
        elif remove:
            pins.unpin(catalog, name)
            say(f"Removed {name}.")
        else:
            say(f"{name} is version {pins.pin(catalog, name, version, work.by)}.")


COMMANDS = (diff, impact, explain, rerun, pin)
