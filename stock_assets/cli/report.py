"""The command `report`."""

from datetime import date

import click

from stock_assets.cli.options import Day, as_of_option, remember_home
from stock_assets.cli.runs import open_labelled


@click.command()
@click.argument("subject", default="overview")
@click.option(
    "--date", "day", type=Day(), help="The overview's day, or the chart's last. By default the newest stored."
)
@click.option("--output", metavar="FILE", help="By default a file in the home's `reports` folder.")
@as_of_option
@remember_home
def report(subject: str, day: date | None, output: str | None, as_of: str | None) -> None:
    """Write an HTML page, and print its path. SUBJECT is `overview`, a stock's symbol or a result's id."""
    from stock_assets.reports.pages import page_of, write_page

    opened = open_labelled()
    name, page = page_of(opened.reader, opened.settings, opened.clock, subject, day, as_of)
    click.echo(write_page(opened.home, name, page, output))
