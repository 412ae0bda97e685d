"""The command `move-catalog`."""

import click

from stock_assets.cli.options import chosen_home, remember_home
from stock_assets.cli.output import say
from stock_assets.cli.up import only_server
from stock_assets.text.messages import Message


@click.command("move-catalog")
@remember_home
def move_catalog() -> None:
    """Move the catalog, with all its versions, to the PostgreSQL database that config.json names."""
    from stock_assets.storage.maintenance import moving
    from stock_assets.storage.reading.views import publish_views
    from stock_assets.storage.store import Store

    home = chosen_home().create()
    with only_server(home):
        version = moving.move_catalog(Store(home))
    publish_views(Store(home))
    say(Message("The catalog is in PostgreSQL, at version {version}.", version=version))
