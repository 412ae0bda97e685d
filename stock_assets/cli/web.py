"""The command `web`."""

import click

from stock_assets.cli.options import remember_home
from stock_assets.cli.output import say
from stock_assets.cli.runs import open_checked


@click.command()
@click.option(
    "--port", type=click.IntRange(1, 65535), help="By default `report_port`, or one that is fixed by the home."
)
@click.option("--host", metavar="ADDRESS", help="By default 127.0.0.1. Any other needs `web.password` in config.json.")
@remember_home
def web(port: int | None, host: str | None) -> None:
    """Serve the workbench alone: the day's review, charts, research and results. It collects nothing."""
    from stock_assets.reports.pages import page_port
    from stock_assets.web.server import serve_workbench

    opened = open_checked()
    settings = opened.settings.web.model_copy(update={"host": host} if host else {})
    serve_workbench(opened.home, settings, port or page_port(opened.home, opened.settings), say)
