"""The commands by which the user overrules a source, the rules or the gate. Each makes a new version."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from typing import TYPE_CHECKING

import click

from stock_assets.cli.options import Day, remember_home
from stock_assets.cli.output import say
from stock_assets.cli.runs import open_labelled, point_to_impact
from stock_assets.text.messages import Message, joined

if TYPE_CHECKING:
    from stock_assets.pipeline.cleaning import CleaningStage
    from stock_assets.storage.reading.reader import Reader


_REASON = Message("Why. It is kept in the table `corrections`.")
reason_option = click.option("--reason", required=True, help=_REASON)


@contextmanager
def _mending() -> Iterator["CleaningStage"]:
    opened = open_labelled()
    before = opened.store.catalog.version()
    try:
        yield opened.cleaning
    finally:
        opened.writer.tidy()
        _tell_versions(opened.reader, before, opened.writer.correlation_id)
    if opened.store.catalog.version() == before:
        say(Message("Nothing changed."))


def _tell_versions(reader: "Reader", before: int, correlation_id: str | None) -> None:
    with reader.store.catalog.reading() as connection:
        query = (
            "SELECT dataset, max(version) FROM versions WHERE version > ? AND correlation_id = ? GROUP BY 1 ORDER BY 2"
        )
        made = connection.execute(query, [before, correlation_id]).fetchall()
    if made:
        say(
            Message(
                "New versions: {made}. Run `stock-assets refresh`.",
                made=joined(
                    ", ", (Message("{version} of {name}", version=version, name=name) for name, version in made)
                ),
            )
        )
        point_to_impact(reader, before)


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
    from stock_assets.corrections import edits

    place = [word for word in words if "=" not in word]
    values = {name.strip(): value for name, _, value in (word.partition("=") for word in words if "=" in word)}
    if len(place) not in (1, 3) or len(place) + len(values) < len(words) or (undo and (len(words) != 3 or remove)):
        raise click.UsageError(
            Message("Give an id, or a table, a symbol and a day. Then give each column once, as in close=9.5.")
        )
    if not undo and not (reason and (values or remove)):
        raise click.UsageError(Message("Give --reason, and the values or --remove."))
    with _mending() as cleaning:
        if len(place) == 1:
            target = edits.quarantined_row(cleaning, place[0])
        elif undo:
            edits.undo(cleaning, place[0], place[1], Day().convert(place[2], None, None))
            return
        else:
            target = edits.stored_row(cleaning.reader, place[0], place[1], Day().convert(place[2], None, None), values)
        edits.decide(cleaning, target, "remove" if remove else "correct", reason or "", values)


@click.command()
@click.argument("identities", nargs=-1, required=True, metavar="ID...")
@reason_option
@remember_home
def release(identities: tuple[str, ...], reason: str) -> None:
    """Store quarantined rows as they are, whatever the rules say. `quarantine` lists the ids."""
    from stock_assets.corrections import edits

    with _mending() as cleaning:
        for target in [edits.quarantined_row(cleaning, identity) for identity in dict.fromkeys(identities)]:
            edits.decide(cleaning, target, "release", reason, {})


@click.command()
@click.argument("dataset")
@click.argument("day", type=Day())
@reason_option
@remember_home
def publish(dataset: str, day: date, reason: str) -> None:
    """Publish the sound rows of a held day."""
    from stock_assets.corrections import edits

    with _mending() as cleaning:
        edits.publish(cleaning, dataset, day, reason)


@click.command()
@click.argument("version")
@remember_home
def rollback(version: str) -> None:
    """Make the cleaned tables what they were at a version or pin. That is a new version, so nothing is lost."""
    from stock_assets.corrections.replay import replay
    from stock_assets.storage.maintenance.rollback import roll_back

    with _mending() as cleaning:
        writer = cleaning.writer
        writer.touched |= {name: writer.store.dataset_of(name) for name in roll_back(writer.store, version, writer.by)}
        # The quarantine has gone back too, and must keep the accounts' lines.
        replay(cleaning, ["account_entries"], None, None)
