"""The command `mcp`."""

from importlib.util import find_spec

import click

from stock_assets.cli.options import remember_home
from stock_assets.cli.runs import open_home
from stock_assets.pipeline.workers.pipes import private_pipes
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message


@click.command()
@remember_home
def mcp() -> None:
    """Serve the store to an AI assistant over the Model Context Protocol, on standard input and output."""
    if not find_spec("mcp"):
        raise StockAssetsError(Message('This needs the extra `mcp`. In the checkout, run: pip install ".[mcp]"'))
    from stock_assets.assistant.mcp_server import serve

    # Opening the home runs its extensions, which may print.
    requests, replies = private_pipes()
    opened = open_home()
    serve(opened.home, opened.settings, requests, replies)
