"""The command `minutes`."""

import click

from stock_assets.cli.options import remember_home
from stock_assets.cli.output import say
from stock_assets.cli.runs import as_one_run, open_checked
from stock_assets.text.messages import Message

_REASONS_SHOWN = 3


@click.command()
@click.argument("identity", metavar="[RESULT]", required=False)
@remember_home
def minutes(identity: str | None) -> None:
    """Collect the minute bars that a backtest lacked, by default the newest. Exits with 1 if some did not come."""
    from stock_assets.pipeline.minute_requests import collect_minutes
    from stock_assets.research.lacking_minutes import lacked_by, result_to_serve

    opened = open_checked()
    saved = result_to_serve(opened.store, identity)
    wanted = lacked_by(opened.store, [saved])
    outcome = as_one_run(opened, "collect_minutes", lambda: collect_minutes(opened.cleaning, wanted))
    for reason in list(dict.fromkeys(outcome.reasons))[:_REASONS_SHOWN]:
        say(Message("Warning: {caution}", caution=reason))
    say(
        Message(
            "Stored the minute bars of {stored:,} of the {wanted:,} stock-days that {id} lacked. Run the backtest "
            "again, since other fills can lead it to other stocks.",
            stored=outcome.stored,
            wanted=outcome.wanted,
            id=saved.id,
        )
    )
    click.get_current_context().exit(outcome.stored < outcome.wanted)
