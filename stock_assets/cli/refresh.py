"""The command `refresh`."""

import click

from stock_assets.cli.options import output_format, remember_home
from stock_assets.cli.output import print_rows
from stock_assets.cli.runs import as_one_run, open_checked


@click.command()
@output_format
@remember_home
def refresh(style: str) -> None:
    """Recompute the analyses that are missing or stale."""
    from stock_assets.storage.reading.views import publish_views

    opened = open_checked()
    days = as_one_run(opened, "refresh", opened.refresh)
    if not any(days.values()):
        publish_views(opened.store)  # The views hold full paths, so a home that was moved needs new ones.
    print_rows(["dataset", "days_computed"], days.items(), style)
