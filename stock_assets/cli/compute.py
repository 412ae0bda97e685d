"""The command `compute`."""

from typing import Any

import click

from stock_assets.cli.options import as_of_option, output_format, remember_home
from stock_assets.cli.output import print_arrow, say
from stock_assets.cli.runs import open_labelled
from stock_assets.cli.study_options import StudyCommand, named_formulas, parsed_options
from stock_assets.text.messages import Message


@click.command(cls=StudyCommand)
@click.argument("columns", metavar="FORMULAS...", nargs=-1, required=True)
@as_of_option
@output_format
@remember_home
def compute(columns: tuple[str, ...], as_of: str | None, style: str, **options: Any) -> None:
    """Print the values of formulas on each bar.

    FORMULAS are formulas, sets such as alpha158, or files such as "@gtja factors.tsv".
    """
    from stock_assets.config.studies import study_of

    opened = open_labelled()
    study = study_of("values", parsed_options("values", options) | {"columns": named_formulas(columns)})
    findings = opened.studies(as_of).find(study)[1]
    print_arrow(findings.tables["values"], style)
    for caution in findings.cautions:
        say(Message("Warning: {caution}", caution=caution))
