"""Commands by which the user overrules a source, the rules or the gate. Each makes a new version."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from typing import TYPE_CHECKING

import click

from stock_assets.cli.options import Day, chosen_home, output_format, remember_home
from stock_assets.cli.output import say
from stock_assets.cli.pipeline import as_one_run, open_platform, point_to_impact, working

if TYPE_CHECKING:
    from stock_assets.orchestrator.steps.work import Work

_REASON = "Why. It is kept in the table `corrections`."
reason_option = click.option("--reason", required=True, help=_REASON)


@contextmanager
def _mending() -> Iterator["Work"]:
    with working() as work:
        before = work.platform.store.catalog.version()
        try:
            yield work
        finally:
            work.tidy()
            _tell(work, before)
    if work.platform.store.catalog.version() == before:
        say("Nothing changed.")


def _tell(work: "Work", before: int) -> None:
    with work.platform.store.catalog.reading() as connection:
        query = (
            "SELECT dataset, max(version) FROM versions WHERE version > ? AND correlation_id = ? GROUP BY 1 ORDER BY 2"
        )
        made = connection.execute(query, [before, work.correlation_id]).fetchall()
    if made:
        say(f"New versions: {', '.join(f'{version} of {name}' for name, version in made)}. Run `stock-assets refresh`.")
        point_to_impact(work.platform, before)


@click.command()
@click.argument("words", nargs=-1, required=True, metavar="(ID | TABLE SYMBOL DAY) [COLUMN=VALUE]...")
@click.option("--reason", help=_REASON)
@click.option("--remove", is_flag=True, help="Leave no row.")
@click.option("--undo", is_flag=True, help="Withdraw your correction, and take the source's row again.")
@remember_home
def correct(words: tuple[str, ...], reason: str | None, remove: bool, undo: bool) -> None:
    """Correct a stored row, or a quarantined one by its id. No source overwrites it afterwards.

    Values are in the table's units: shares and CNY.
    """
    from stock_assets.orchestrator.steps import correcting

    place = [word for word in words if "=" not in word]
    values = {name.strip(): value for name, _, value in (word.partition("=") for word in words if "=" in word)}
    if len(place) not in (1, 3) or len(place) + len(values) < len(words) or (undo and (len(words) != 3 or remove)):
        raise click.UsageError(
            "Give an id, or a table, a symbol and a day. Then give each column once, as in close=9.5."
        )
    if not undo and not (reason and (values or remove)):
        raise click.UsageError("Give --reason, and the values or --remove.")
    with _mending() as work:
        if len(place) == 1:
            target = correcting.quarantined_row(work, place[0])
        elif undo:
            correcting.undo(work, place[0], place[1], Day().convert(place[2], None, None))
            return
        else:
            target = correcting.stored_row(work, place[0], place[1], Day().convert(place[2], None, None), values)
        correcting.decide(work, target, "remove" if remove else "correct", reason or "", values)


@click.command()
@click.argument("identities", nargs=-1, required=True, metavar="ID...")
@reason_option
@remember_home
def release(identities: tuple[str, ...], reason: str) -> None:
    """Store quarantined rows as they are, whatever the rules say. `quarantine` lists the ids."""
    from stock_assets.orchestrator.steps import correcting

    with _mending() as work:
        for target in [correcting.quarantined_row(work, identity) for identity in dict.fromkeys(identities)]:
            correcting.decide(work, target, "release", reason, {})


@click.command()
@click.argument("dataset")
@click.argument("day", type=Day())
@reason_option
@remember_home
def publish(dataset: str, day: date, reason: str) -> None:
    """Publish the sound rows of a held day."""
    from stock_assets.orchestrator.steps import correcting

    with _mending() as work:
        correcting.publish(work, dataset, day, reason)


@click.command()
@click.argument("version")
@remember_home
def rollback(version: str) -> None:
    """Make the cleaned tables what they were at a version or pin. That is a new version, so nothing is lost."""
    from stock_assets.datasets import stored_dataset
    from stock_assets.storage.rollback import roll_back

    with _mending() as work:
        work.touched |= {name: stored_dataset(name) for name in roll_back(work.platform.store, version, work.by)}


@click.command()
@click.option("--from", "first", type=Day(), help="The first day. By default the first stored.")
@click.option("--to", "last", type=Day(), help="The last day. By default the last stored.")
@click.option("--dataset", "names", multiple=True, metavar="NAME", help="Only this dataset. It can be repeated.")
@output_format
@remember_home
def replay(first: date | None, last: date | None, names: tuple[str, ...], style: str) -> None:
    """Clean the stored raw rows again under today's rules, without fetching. Exits with 1 if a day is held."""
    from stock_assets.cli.summary import print_outcome
    from stock_assets.orchestrator.steps import replaying

    platform = open_platform(chosen_home())
    before = platform.store.catalog.version()
    outcome = as_one_run(platform, "replay", lambda work: replaying.replay(work, names, first, last))
    print_outcome(outcome, style)
    say("Run `stock-assets refresh`." if platform.store.catalog.version() > before else "Nothing changed.")
    point_to_impact(platform, before)
    raise SystemExit(1 if any(verdict.state == "held" for verdict in outcome.unpublished) else 0)


COMMANDS = (correct, release, publish, rollback, replay)
