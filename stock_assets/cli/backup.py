"""The commands `backup` and `restore`. They work while the pipeline runs."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from stock_assets.cli.options import chosen_home, remember_home
from stock_assets.cli.output import say
from stock_assets.cli.runs import open_labelled
from stock_assets.cli.verify import FOLDER
from stock_assets.text.messages import Message, name_some

if TYPE_CHECKING:
    from stock_assets.storage.maintenance.user_files import ReplacedFiles


@click.command("backup")
@click.argument("folder", type=FOLDER)
@remember_home
def backup_(folder: Path) -> None:
    """Copy the store and all that you have saved to FOLDER, which is empty or an earlier backup."""
    from stock_assets.storage.maintenance.backup import back_up

    opened = open_labelled()
    report = back_up(opened.store, folder, opened.clock.now(), opened.progress.counter(Message("Copying files")))
    say(Message("Backed up version {version} to {folder}.", version=report.version, folder=folder))
    if report.results_kept or report.pins_kept:
        say(
            Message(
                "It also keeps what the home no longer has. Results: {results_kept:,}. Pins: {pins_kept:,}.",
                results_kept=report.results_kept,
                pins_kept=report.pins_kept,
            )
        )
    if report.pruned_before:
        say(
            Message(
                "The home has pruned the versions before {pruned_before}, so the backup no longer has them either.",
                pruned_before=report.pruned_before,
            )
        )
    _tell_of_files(report.replaced, list(report.damaged_results))


@click.command()
@click.argument("folder", type=FOLDER)
@remember_home
def restore(folder: Path) -> None:
    """Bring back all that the backup in FOLDER has. The tables as they were stay readable with --as-of."""
    from stock_assets.market.clock import exchange_now
    from stock_assets.pipeline.progress import Progress
    from stock_assets.storage.catalog.records import Provenance
    from stock_assets.storage.maintenance import restore as restoring
    from stock_assets.storage.reading.views import publish_views
    from stock_assets.storage.store import Store

    # The home is not opened as other commands open it, because its settings or its catalog may be what is damaged.
    home = chosen_home()
    progress = Progress()
    progress.say = say
    backup = restoring.opened_backup(folder, home)
    report = restoring.restore(home, backup, Provenance(exchange_now()), progress.counter(Message("Copying files")))
    publish_views(Store(home))
    say(Message("Restored as version {version}.", version=report.version))
    if report.version_before:
        say(
            Message(
                "The tables as they were are version {version_before}. Run `stock-assets refresh`.",
                version_before=report.version_before,
            )
        )
    if report.settings_kept:
        say(
            Message(
                "The home keeps its own values for these settings: {settings_kept}.",
                settings_kept=", ".join(report.settings_kept),
            )
        )
    _tell_of_files(report.replaced, report.damaged_results)


def _tell_of_files(replaced: "ReplacedFiles", damaged_results: list[str]) -> None:
    if replaced.names:
        say(
            Message(
                "These files were replaced, and are kept as they were in {folder}: {names}.",
                folder=replaced.folder,
                names=name_some(replaced.names),
            )
        )
    if damaged_results:
        say(
            Message(
                "These results are damaged in both the home and the backup: {damaged_results}.",
                damaged_results=name_some(damaged_results),
            )
        )
