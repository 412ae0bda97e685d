"""The command `autostart`."""

import click

from stock_assets.cli.options import chosen_home, port_option, remember_home
from stock_assets.cli.output import say
from stock_assets.cli.runs import open_checked
from stock_assets.text.messages import Message


@click.command()
@click.option("--remove", is_flag=True, help="Undo it.")
@port_option
@remember_home
def autostart(remove: bool, port: int) -> None:
    """Make `up` start for this home whenever you log in."""
    from stock_assets.reports.pages import page_port, workbench_url
    from stock_assets.server.autostart import start_at_login, stop_starting_at_login

    if remove:
        stop_starting_at_login(chosen_home())
        say(Message("`up` no longer starts at login. A copy that is running goes on until you log out."))
        return
    opened = open_checked()
    say(
        Message(
            "`up` will start at your next login. The entry is {start_at_login}.",
            start_at_login=start_at_login(opened.home, port),
        )
    )
    address = workbench_url(opened.settings.web, page_port(opened.home, opened.settings))
    say(Message("The workbench will be at {address}.", address=address))
