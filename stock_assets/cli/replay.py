"""The command `replay`."""

from datetime import date

import click

from stock_assets.cli.options import Day, output_format, remember_home
from stock_assets.cli.output import say
from stock_assets.cli.runs import as_one_run, open_checked, point_to_impact
from stock_assets.text.messages import Message


@click.command()
@click.option("--from", "first", type=Day(), help="The first day. By default the first stored.")
@click.option("--to", "last", type=Day(), help="The last day. By default the last stored.")
@click.option("--dataset", "names", multiple=True, metavar="NAME", help="Only this dataset. It can be repeated.")
@output_format
@remember_home
def replay(first: date | None, last: date | None, names: tuple[str, ...], style: str) -> None:
    """Clean the stored raw rows again under today's rules, without fetching. Exits with 1 if a day is held."""
    from stock_assets.cli.summary import print_outcome
    from stock_assets.corrections.replay import replay as replay_days

    opened = open_checked()
    before = opened.store.catalog.version()
    outcome = as_one_run(opened, "replay", lambda: replay_days(opened.cleaning, names, first, last))
    print_outcome(outcome, style)
    say(
        Message("Run `stock-assets refresh`.")
        if opened.store.catalog.version() > before
        else Message("Nothing changed.")
    )
    point_to_impact(opened.reader, before)
    raise SystemExit(1 if any(verdict.state == "held" for verdict in outcome.unpublished) else 0)
