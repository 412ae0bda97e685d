"""The command `diff`."""

import click

from stock_assets.cli.options import output_format, remember_home
from stock_assets.cli.output import print_cursor
from stock_assets.cli.runs import open_labelled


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
    from stock_assets.storage.reading.differences import differences_between
    from stock_assets.storage.reading.snapshot import user_errors

    opened = open_labelled()
    with user_errors(opened.store):
        print_cursor(
            opened.reader.duck.execute(differences_between(opened.store, opened.reader.duck, before, after, names)),
            style,
        )
