"""The command `worker`."""

import click

from stock_assets.cli.options import remember_home
from stock_assets.cli.output import say
from stock_assets.cli.runs import open_checked
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message


@click.command()
@click.option("--runs", type=click.IntRange(1, 256), default=2, show_default=True, help="How many it takes at once.")
@remember_home
def worker(runs: int) -> None:
    """Take this home's runs from the broker in config.json, and help with long collections and sweeps."""
    opened = open_checked()
    if not opened.settings.workers.broker_url:
        raise StockAssetsError(
            Message("A worker needs postgres.url and workers.broker_url in {config}.", config=opened.home.config)
        )
    from stock_assets.server.worker import work_for

    work_for(opened.store, opened.settings.workers, runs, say)
