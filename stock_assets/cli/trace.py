"""The command `trace`."""

import click

from stock_assets.cli.options import chosen_home, output_format, remember_home
from stock_assets.cli.output import print_rows
from stock_assets.text.messages import Message


@click.command()
@click.argument("identity", metavar="[ID]", required=False)
@output_format
@remember_home
def trace(identity: str | None, style: str) -> None:
    """Show one batch's journey, as messages between the agents. With no ID, list the newest journeys.

    ID is a correlation id or a run's id, or the first six or more of its characters, or a version's number.
    """
    from stock_assets.storage.store import Store
    from stock_assets.text.bundled import sql_text
    from stock_assets.text.errors import StockAssetsError

    with Store(chosen_home()).catalog.reading() as connection:
        journey = connection.execute(
            sql_text("views/trace" if identity else "views/journeys"), {"id": (identity or "").strip()}
        )
        names = [column[0] for column in journey.description]
        rows = journey.fetchall()
    if identity and not rows:
        raise StockAssetsError(
            Message("No message has the id {identity!r}. `stock-assets trace` lists the newest.", identity=identity)
        )
    print_rows(names, rows, style)
