"""The command line. A command imports what it needs when it runs, so that reading stays quick."""

import atexit
import gc
import io
import sys

import click

from stock_assets.cli import caring, mending, pipeline, reading, serving, studying, talking, team, tracing, watching
from stock_assets.cli.options import remember_home
from stock_assets.errors import StockAssetsError
from stock_assets.storage.database import DatabaseError


class _Commands(click.Group):
    def invoke(self, context: click.Context) -> object:
        try:
            return super().invoke(context)
        except StockAssetsError as error:
            raise click.ClickException(str(error)) from None
        except BrokenPipeError:
            raise
        except OSError as error:
            raise click.ClickException(str(error)) from None
        except DatabaseError as error:
            raise click.ClickException(f"The store could not be read or written: {error}.") from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="stock-assets")
@remember_home
def commands() -> None:
    """A local data platform for China A shares. Start with `stock-assets demo`."""


for _module in (pipeline, reading, serving, studying, watching, caring, tracing, mending, talking, team):
    for _command in _module.COMMANDS:
        commands.add_command(_command)


def main() -> None:
    # Names are Chinese, and a redirected stream on Windows is not UTF-8 unless told.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # Dagster's import makes a great many objects that never die. Searching them for cycles costs a second.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    commands(prog_name="stock-assets")
