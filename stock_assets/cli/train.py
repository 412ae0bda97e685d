"""The command `train`."""

from typing import Any

import click

from stock_assets.cli.options import as_of_option, output_format, remember_home, table_option
from stock_assets.cli.output import say
from stock_assets.cli.studies import print_table, run_study, say_cautions, say_where_saved
from stock_assets.cli.study_options import StudyCommand, named_formulas
from stock_assets.text.messages import Message


@click.command(cls=StudyCommand)
@click.argument("features", nargs=-1, required=True)
@table_option
@as_of_option
@output_format
@remember_home
def train(features: tuple[str, ...], table: str | None, style: str, **options: Any) -> None:
    """Walk a model forward, and store what it predicts out of sample as a signal.

    FEATURES are formulas, sets such as alpha158, or files of formulas. Or give the name of a model in config.json.
    """
    store, saved = run_study("train", features=named_formulas(features), **options)
    print_table(store, saved, table, style)
    say_cautions(store, saved)
    say(
        Message(
            "Its predictions from {first_day} on are now the field {signal}.",
            first_day=saved.summary["first_day"],
            signal=saved.summary["signal"],
        )
    )
    say_where_saved(store, saved, writes_page=True)
