"""The command `pin`."""

import click

from stock_assets.cli.options import output_format, remember_home
from stock_assets.cli.output import print_arrow, say
from stock_assets.cli.runs import open_labelled
from stock_assets.text.messages import Message


@click.command()
@click.argument("name", required=False)
@click.argument("version", required=False)
@click.option("--remove", is_flag=True, help="Remove the pin, so that its version can be pruned.")
@output_format
@remember_home
def pin(name: str | None, version: str | None, remove: bool, style: str) -> None:
    """Name a version, by default the newest, and keep it from pruning. With no name, list the pins."""
    from stock_assets.storage.catalog import pins

    if remove and (version or not name):
        raise click.UsageError(Message("--remove takes the name alone."))
    opened = open_labelled()
    catalog = opened.store.catalog
    if not name:
        print_arrow(opened.reader.query("FROM pins ORDER BY version, name"), style)
    elif remove:
        pins.unpin(catalog, name)
        say(Message("Removed {name}.", name=name))
    else:
        say(Message("{name} is version {pin}.", name=name, pin=pins.pin(catalog, name, version, opened.writer.by)))
