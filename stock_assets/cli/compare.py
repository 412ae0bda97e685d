"""The command `compare`."""

import click

from stock_assets.cli.options import output_format, remember_home
from stock_assets.cli.output import print_arrow
from stock_assets.cli.runs import open_labelled


@click.command()
@click.argument("first", metavar="ID")
@click.argument("second", metavar="ID")
@output_format
@remember_home
def compare(first: str, second: str, style: str) -> None:
    """Show two saved results side by side: the inputs that differ, and their figures."""
    from stock_assets.research.side_by_side import side_by_side
    from stock_assets.storage.results.results import load

    store = open_labelled().store
    print_arrow(side_by_side(store, load(store, first.strip()), load(store, second.strip())), style)
