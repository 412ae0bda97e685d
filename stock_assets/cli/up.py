"""The command `up`."""

import io
import sys
from contextlib import AbstractContextManager

import click

from stock_assets.cli.options import chosen_home, port_option, remember_home
from stock_assets.cli.output import say
from stock_assets.cli.runs import open_checked
from stock_assets.config.home import Home
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message


def only_server(home: Home) -> AbstractContextManager[object]:
    from filelock import FileLock, Timeout

    try:
        return FileLock(home.path / "up.lock").acquire(blocking=False)
    except Timeout:
        raise StockAssetsError(
            Message("{path} is already being served. Stop that copy first.", path=home.path)
        ) from None


def serve_home(home: Home, port: int) -> None:
    from stock_assets.server.services import end_processes, open_log, require_free

    # At login on Windows there is no console to write to.
    sys.stderr = sys.stderr or io.TextIOWrapper(open_log(home.create()), "utf-8", line_buffering=True)
    opened = open_checked(home)
    with only_server(home):
        from stock_assets.reports.pages import page_port
        from stock_assets.server.supervisor import serve
        from stock_assets.web.server import serving_workbench

        end_processes(home)
        require_free(port)
        with serving_workbench(home, opened.settings.web, page_port(home, opened.settings), port, say):
            say(Message("Starting the UI."))
            serve(opened, port, say)


@click.command()
@port_option
@remember_home
def up(port: int) -> None:
    """Serve the UI on 127.0.0.1, poll live quotes, and keep the store up to date, whatever fails on the way."""
    serve_home(chosen_home(), port)
