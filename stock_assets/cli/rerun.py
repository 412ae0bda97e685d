"""The command `rerun`."""

import click

from stock_assets.cli.options import remember_home
from stock_assets.cli.output import print_summary, say
from stock_assets.cli.runs import open_labelled
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message


@click.command()
@click.argument("identity", metavar="ID")
@remember_home
def rerun(identity: str) -> None:
    """Run a saved study again, at its own version and settings. Exits with 1 unless the output is identical."""
    from stock_assets.research.rerun import rerun as rerun_study

    opened = open_labelled()
    saved, differing = rerun_study(opened.studies(), identity)
    if differing:
        raise StockAssetsError(
            Message(
                "At version {version}, these now come out differently: {differing}.",
                version=saved.version,
                differing=", ".join(differing),
            )
        )
    print_summary(saved.summary)
    say(
        Message(
            "At version {version} the output is identical: {tables}.",
            version=saved.version,
            tables=", ".join(saved.tables),
        )
    )
