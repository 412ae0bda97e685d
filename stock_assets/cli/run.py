"""The command `run`."""

from datetime import date

import click

from stock_assets.cli.options import Day, output_format, remember_home
from stock_assets.cli.runs import open_checked, point_to_impact, run_pipeline


@click.command()
@click.option("--from", "first", type=Day(), help="The first day. By default, the same as --to.")
@click.option("--to", "last", type=Day(), help="The last day. By default, the last finished trading day.")
@click.option("--dataset", "names", multiple=True, metavar="NAME", help="Only this dataset. It can be repeated.")
@output_format
@remember_home
def run(first: date | None, last: date | None, names: tuple[str, ...], style: str) -> None:
    """Collect, clean, store and analyse. Exits with 1 if a day is not published."""
    from stock_assets.cli.summary import print_outcome
    from stock_assets.pipeline.run import plan_run

    opened = open_checked()
    plan = plan_run(opened.sources, first, last, names)
    before = opened.store.catalog.version()
    outcome = run_pipeline(opened, plan)
    print_outcome(outcome, style)
    point_to_impact(opened.reader, before, [saved.version for saved in outcome.impacts])
    raise SystemExit(1 if outcome.failures or outcome.unpublished else 0)
