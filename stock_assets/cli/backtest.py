"""The command `backtest`."""

from typing import Any

import click

from stock_assets.cli.options import as_of_option, output_format, remember_home, table_option
from stock_assets.cli.output import print_rows, print_summary
from stock_assets.cli.studies import print_table, run_study, say_cautions, say_where_saved
from stock_assets.cli.study_options import StudyCommand, weights_option


@click.command(cls=StudyCommand)
@click.argument("rank", required=False)
@weights_option
@table_option
@as_of_option
@output_format
@remember_home
def backtest(table: str | None, style: str, **options: Any) -> None:
    """Trade a strategy through the stored days, under the A-share rules.

    It holds the stocks for which the formula RANK is highest, or follows --entry and --exit, or --weights. RANK can
    also be a script such as rotation.py, or the name of a strategy in config.json.
    """
    store, saved = run_study("backtest", **options)
    if table:
        print_table(store, saved, table, style)
    elif style == "table":
        print_summary(saved.summary)
    else:
        print_rows(["id", "version", *saved.summary], [[saved.id, saved.version, *saved.summary.values()]], style)
    say_cautions(store, saved)
    say_where_saved(store, saved, writes_page=True)
