"""The command `correlate`."""

from typing import Any

import click

from stock_assets.cli.options import as_of_option, output_format, remember_home
from stock_assets.cli.studies import show_study
from stock_assets.cli.study_options import StudyCommand


@click.command(cls=StudyCommand)
@click.argument("symbols", nargs=-1)
@as_of_option
@output_format
@remember_home
def correlate(**options: Any) -> None:
    """Correlate the daily returns of stocks, by default all of them, or else factors."""
    show_study("correlation", **options)
