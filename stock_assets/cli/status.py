"""The command `status`."""

from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from stock_assets.cli.options import given_home, output_format, remember_home
from stock_assets.cli.output import print_rows, printable, tell
from stock_assets.cli.runs import open_home
from stock_assets.text.json import to_json
from stock_assets.text.messages import Message

if TYPE_CHECKING:
    from stock_assets.operations.open_home import OpenHome
    from stock_assets.operations.status import Status


@click.command()
@click.option("--all", "shows_all", is_flag=True, help="Also show every agent, every table and every note.")
@output_format
@remember_home
def status(shows_all: bool, style: str) -> None:
    """Say whether the last finished trading day is usable, and what needs doing.

    Exits with 1 if the day is not usable, and with 3 if it is but an agent is down or degraded, an extension is broken,
    or a dataset is late.
    """
    from stock_assets.operations.status import status_of

    opened = open_home()
    home_status = status_of(opened.sources)
    if style == "json":
        whole = {"home": opened.home.path, "synthetic": opened.home.is_synthetic, "usable": not home_status.obstacles}
        click.echo(to_json(whole | {name: value for name, value in asdict(home_status).items() if name != "doubts"}))
    elif style == "csv":
        _print_datasets(home_status, style)
    else:
        _print_tasks(opened, home_status)
        if shows_all:
            _print_all(opened, home_status)
        else:
            tell(Message("`stock-assets status --all` shows every table."))
    click.get_current_context().exit(home_status.exit_code)


def _print_tasks(opened: "OpenHome", home_status: "Status") -> None:
    from stock_assets.operations.tasks import tasks_of

    tell(
        Message(
            "The last finished trading day, {day}, {verdict}.",
            day=home_status.day,
            verdict=Message("is not usable") if home_status.obstacles else Message("is usable"),
        )
    )
    if opened.home.is_synthetic:
        tell(Message("This home holds synthetic data. None of it is real."))
    tasks = tasks_of(home_status, opened.sources)
    for number, task in enumerate(tasks, 1):
        tell(task.problem, f"\n{number}. ")
        if task.command:
            command = opened.home.named_in(task.command) if given_home() else task.command
            click.echo(f"   {printable(command)}")
    click.echo()
    if not tasks:
        tell(Message("Nothing needs doing."))
    if home_status.next_run:
        is_up = any(agent.health == "ok" for agent in home_status.agents)
        tell(
            Message("Next run: {next_run}.", next_run=home_status.next_run)
            if is_up
            else Message("Next run: {next_run}, if `up` is running.", next_run=home_status.next_run)
        )


def _print_all(opened: "OpenHome", home_status: "Status") -> None:
    tell(Message("Home: {path}, at version {version}", path=opened.home.path, version=home_status.version))
    click.echo()
    beats = [
        [a.agent, a.health, f"{a.last_heartbeat:%Y-%m-%d %H:%M:%S}" if a.last_heartbeat else None, a.detail]
        for a in home_status.agents
    ]
    print_rows(["agent", "health", "last_heartbeat", "detail"], beats, "table")
    if home_status.datasets:
        click.echo()
        _print_datasets(home_status, "table")
    for place, note in enumerate(home_status.notes):
        tell(note, "" if place else "\n")


def _print_datasets(home_status: "Status", style: str) -> None:
    show = (lambda days: " ".join(map(str, days))) if style == "csv" else len
    names = ["dataset", "rows", "first_day", "last_day", "missing", "held", "lost", "thin", "stale", "behind"]
    rows = [
        [d.dataset, d.rows, d.first_day, d.last_day, *map(show, (d.missing, d.held, d.lost, d.thin, d.stale)), d.behind]
        for d in home_status.datasets
    ]
    print_rows(names, rows, style)
