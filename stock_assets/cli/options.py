"""Options that several commands take."""

from collections.abc import Callable
from datetime import date
from pathlib import Path
from typing import Any, TypeVar

import click

from stock_assets.cli.files import SUFFIXES
from stock_assets.cli.output import in_users_language
from stock_assets.config.home import HOME_VARIABLE, Home
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

Command = TypeVar("Command", bound=Callable[..., Any])


def _remember(context: click.Context, parameter: click.Parameter, value: str | None) -> None:
    if value is not None:
        context.meta["home"] = value


# `--home` is accepted before or after the command's name.
remember_home = click.option(
    "--home",
    metavar="DIR",
    expose_value=False,
    callback=_remember,
    help=f"The home folder. By default ${HOME_VARIABLE}, or else your user data folder.",
)


def _remember_output(context: click.Context, parameter: click.Parameter, path: Path | None) -> None:
    if path is None:
        return
    if path.suffix.lower() not in SUFFIXES:
        raise click.BadParameter(
            in_users_language(Message("The file's name must end in one of {suffixes}.", suffixes=", ".join(SUFFIXES)))
        )
    path = path.expanduser().absolute()
    if not path.parent.is_dir():
        raise click.BadParameter(in_users_language(Message("There is no folder {parent}.", parent=path.parent)))
    context.meta["output"] = path


def _style(context: click.Context, parameter: click.Parameter, style: str) -> str:
    return "csv" if "output" in context.meta else style


def output_format(command: Command) -> Command:
    """Gives a command that prints rows its `--format` and its `--output`."""
    styles = click.Choice(["table", "csv", "json"])
    return click.option("--format", "style", type=styles, default="table", show_default=True, callback=_style)(
        click.option(
            "--output",
            type=click.Path(dir_okay=False, path_type=Path),
            is_eager=True,
            expose_value=False,
            callback=_remember_output,
            help="Write the rows to this file instead: .xlsx, .parquet, or .csv for Excel.",
        )(command)
    )


as_of_option = click.option("--as-of", metavar="VERSION", help="Read every table as it was at this version or pin.")
table_option = click.option("--table", metavar="NAME", help="Print this one of the result's tables.")
port_option = click.option(
    "--port", type=click.IntRange(1, 65535), default=3000, show_default=True, help="The UI's port."
)


def given_home() -> str | None:
    return click.get_current_context().meta.get("home")


def chosen_home() -> Home:
    return Home.locate(given_home())


class Day(click.ParamType):
    name = "day"

    def convert(self, value: Any, parameter: click.Parameter | None, context: click.Context | None) -> date:
        from stock_assets.market.dates import day_of

        try:
            day = day_of(value)
        except StockAssetsError as error:
            self.fail(in_users_language(str(error)))
        assert day
        return day
