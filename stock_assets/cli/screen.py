"""The command `screen`."""

from pathlib import Path
from typing import Any

import click

from stock_assets.cli.options import as_of_option, output_format, remember_home
from stock_assets.cli.output import print_arrow, say
from stock_assets.cli.studies import run_study, say_cautions, say_where_saved
from stock_assets.cli.study_options import StudyCommand
from stock_assets.text.messages import Message


@click.command(cls=StudyCommand)
@click.argument("formula")
@click.option(
    "--watchlist",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Also write the hits for TDX (.ebk) or Tonghuashun (.txt) to import.",
)
@as_of_option
@output_format
@remember_home
def screen(watchlist: Path | None, style: str, **options: Any) -> None:
    """List the stocks that meet a condition, with the values that decided it.

    FORMULA is one such as "CROSS(MA(C,5), MA(C,20))", a file such as "@tdx mine.txt", or the name of a screen in
    config.json.
    """
    from stock_assets.research.watchlist import require_known_ending, write_watchlist
    from stock_assets.storage.results.results import read_table

    if watchlist:
        require_known_ending(watchlist)
    store, saved = run_study("screen", **options)
    hits = read_table(store, saved, "hits")
    if style == "table":
        # Every screen shows `amount`, so a formula's own AMOUNT would only repeat it.
        hits = hits.drop_columns([name for name in hits.column_names if name != "amount" and name.lower() == "amount"])
    print_arrow(hits, style)
    say_cautions(store, saved)
    if saved.summary["hits"] > hits.num_rows:
        say(Message("These are {rows:,} of {hits:,} hits.", rows=hits.num_rows, hits=saved.summary["hits"]))
    if watchlist:
        say(Message("The watchlist is in {path}.", path=write_watchlist(store, saved, watchlist)))
    say_where_saved(store, saved)
