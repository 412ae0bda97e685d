"""The commands `account` and `enter`, and the part of `import` that is about an account."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

import click

from stock_assets.cli.options import Day, as_of_option, output_format, remember_home, table_option
from stock_assets.cli.output import print_rows, print_summary, say
from stock_assets.cli.runs import as_one_run, open_checked, open_labelled
from stock_assets.cli.studies import print_table, say_cautions, say_where_saved, warn_of
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

if TYPE_CHECKING:
    from stock_assets.operations.open_home import OpenHome
    from stock_assets.pipeline.accounts.delivery import Delivery

_STANDING = ("account", "new_lines", "quarantined", "last_day", "cash", "equity")


@click.command()
@click.argument("name")
@click.option("--date", "day", type=Day(), help="Report up to this day. By default the ledger's last.")
@click.option("--delete", is_flag=True, help="Delete all the account's entries and orders.")
@table_option
@as_of_option
@output_format
@remember_home
def account(name: str, day: date | None, delete: bool, table: str | None, as_of: str | None, style: str) -> None:
    """Report on a real account: its holdings, profit, fees and returns, and each strategy's gap to its paper account.

    Fill it with `import FILE --account NAME`.
    """
    from stock_assets.research.accounts.report import account_report

    opened = open_labelled()
    if delete:
        _delete(opened, name)
        return
    saved = account_report(opened.studies(as_of), name, day, opened.writer.by)
    if table:
        print_table(opened.store, saved, table, style)
    elif style == "table":
        print_summary(saved.summary)
        for shown in ("holdings", "strategies", "gap"):
            if shown in saved.tables:
                print_table(opened.store, saved, shown, style)
    else:
        print_rows(list(saved.summary), [list(saved.summary.values())], style)
    say_cautions(opened.store, saved)
    say_where_saved(opened.store, saved, writes_page=True)


def _delete(opened: "OpenHome", name: str) -> None:
    from stock_assets.analyzer.trading.accounts.records import account_names
    from stock_assets.pipeline.accounts.delivery import delete_account, refresh_accounts

    def delete() -> None:
        delete_account(opened.cleaning, name)
        refresh_accounts(opened.analysis)

    if name not in account_names(opened.reader.over()):
        raise StockAssetsError(Message("There is no account {name!r}.", name=name))
    version = opened.store.catalog.version()
    as_one_run(opened, "delete_account", delete)
    say(
        Message(
            "Deleted the account {name}. Version {version} has it until that is pruned.", name=name, version=version
        )
    )


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("name", metavar="ACCOUNT")
@click.argument("kind")
@click.argument("values", nargs=-1)
@click.option("--date", "day", type=Day(), help="Its day. By default the newest on which the market has opened.")
@click.option("--fees", type=click.FloatRange(0, 1e9), help="A trade's fees. By default they are estimated.")
@output_format
@remember_home
def enter(name: str, kind: str, values: tuple[str, ...], day: date | None, fees: float | None, style: str) -> None:
    """Enter a line of a real account by hand. The statement replaces it when it comes.

    Write `buy 600000 300 10.52`, `sell 600000 300 10.60`, `deposit 50000`, `dividend 600000 123` or `bonus 600000 90`.
    `nothing` says that the day had no line, and `clear` takes back what you entered for the day.
    """
    from stock_assets.pipeline.accounts.delivery import clear_entries_by_hand
    from stock_assets.research.accounts.by_hand import day_to_enter, entry_by_hand

    opened = open_checked()
    entered_for = day_to_enter(opened.clock, day)
    if kind != "clear":
        _add(opened, name, [entry_by_hand(opened.studies(), name, kind, values, entered_for, fees)], False, style)
        return
    opened.settings.account(name)
    count = clear_entries_by_hand(opened.cleaning, name, entered_for)
    say(Message("Lines taken back for {day}: {count:,}.", day=entered_for, count=count))
    _add(opened, name, [], False, style)


def import_into_account(
    opened: "OpenHome", name: str, paths: Sequence[Path], day: date | None, replaces: bool, dry_run: bool, style: str
) -> None:
    """The files are read before the run starts, so that their names and cells reach no log."""
    from stock_assets.research.accounts.files import files_in, read_account_file

    opened.settings.account(name)
    deliveries = []
    for path in paths:
        for file in files_in(path):
            try:
                deliveries.append(read_account_file(opened.studies(), name, file, day))
            except StockAssetsError as error:
                if file == path:
                    raise
                say(str(error))
    if not deliveries:
        raise StockAssetsError(Message("Nothing was imported."))
    warn_of(caution for delivery in deliveries for caution in delivery.cautions)
    if dry_run:
        rows = [(delivery.kind, delivery.first_day, delivery.last_day) for delivery in deliveries]
        print_rows(["kind", "first_day", "last_day"], rows, style)
    else:
        _add(opened, name, deliveries, replaces, style)


def _add(opened: "OpenHome", name: str, deliveries: "list[Delivery]", replaces: bool, style: str) -> None:
    from stock_assets.research.accounts.importing import add_to_account

    imported = as_one_run(
        opened, "import_account", lambda: add_to_account(opened.cleaning, opened.analysis, name, deliveries, replaces)
    )
    standing = imported.standing | {"account": name, "new_lines": sum(stored.new_lines for stored in imported.stored)}
    print_rows(_STANDING, [[standing.get(column) for column in _STANDING]], style)
    replaced = sum(stored.replaced_lines for stored in imported.stored)
    if replaced:
        say(Message("Lines that were entered by hand or as fills, and are now replaced: {count:,}.", count=replaced))
    warn_of(imported.faults)
