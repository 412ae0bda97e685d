"""Commands for a home that several machines share."""

import click

from stock_assets.cli.options import chosen_home, remember_home
from stock_assets.cli.output import say
from stock_assets.cli.pipeline import open_platform
from stock_assets.cli.serving import only_server
from stock_assets.errors import StockAssetsError


@click.command()
@click.option("--runs", type=click.IntRange(1, 256), default=2, show_default=True, help="How many it takes at once.")
@remember_home
def worker(runs: int) -> None:
    """Take this home's runs from the broker in config.json, and help with long collections and sweeps."""
    platform = open_platform(chosen_home())
    if not platform.settings.workers.broker_url:
        raise StockAssetsError(f"A worker needs postgres.url and workers.broker_url in {platform.home.config}.")
    from stock_assets.orchestrator.worker import work_for

    work_for(platform, runs, say)


@click.command("move-catalog")
@remember_home
def move_catalog() -> None:
    """Move the catalog, with all its versions, to the PostgreSQL database that config.json names."""
    from stock_assets.storage import moving
    from stock_assets.storage.store import Store
    from stock_assets.storage.views import publish_views

    home = chosen_home().create()
    with only_server(home):
        version = moving.move_catalog(Store(home))
    publish_views(Store(home))
    say(f"The catalog is in PostgreSQL, at version {version}.")


COMMANDS = (worker, move_catalog)
