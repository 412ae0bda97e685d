"""The commands `factor` and `factor-set`."""

from typing import Any

import click

from stock_assets.cli.options import as_of_option, output_format, remember_home, table_option
from stock_assets.cli.studies import show_study
from stock_assets.cli.study_options import StudyCommand, named_formulas


@click.command(cls=StudyCommand)
@click.argument("formula")
@table_option
@as_of_option
@output_format
@remember_home
def factor(**options: Any) -> None:
    """Say how well a factor foretold returns: rank IC, decay, quantile returns and turnover."""
    show_study("factor", **options)


@click.command("factor-set", cls=StudyCommand)
@click.argument("factors", nargs=-1, required=True)
@table_option
@as_of_option
@output_format
@remember_home
def factor_set(factors: tuple[str, ...], **options: Any) -> None:
    """Rank many factors by their IC, and say which are unlikely to be luck.

    FACTORS are formulas, sets such as alpha158, or files such as "@alpha101 alphas.tsv".
    """
    show_study("factor_set", factors=named_formulas(factors), **options)
