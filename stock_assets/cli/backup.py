"""The commands `backup` and `restore`. They work while the pipeline runs."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from stock_assets.cli.options import chosen_home, remember_home
from stock_assets.cli.output import say
from stock_assets.cli.runs import open_labelled
from stock_assets.cli.verify import FOLDER
from stock_assets.text.language import name_some

if TYPE_CHECKING:
    from stock_assets.storage.maintenance.user_files import ReplacedFiles


@click.command("backup")
@click.argument("folder", type=FOLDER)
@remember_home
def backup_(folder: Path) -> None:
    """Copy the store and all that you have saved to FOLDER, which is empty or an earlier backup."""
    from stock_assets.storage.maintenance.backup import back_up

    opened = open_labelled()
    report = back_up(opened.store, folder, opened.clock.now(), opened.progress.counter("Copying files"))
    say(f"Backed up version {report.version} to {folder}.")
    if report.results_kept or report.pins_kept:
        say(f"It also keeps what the home no longer has. Results: {report.results_kept:,}. Pins: {report.pins_kept:,}.")
    if report.pruned_before:
        say(f"The home has pruned the versions before {report.pruned_before}, so the backup no longer has them either.")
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
    report = restoring.restore(home, backup, Provenance(exchange_now()), progress.counter("Copying files"))
    publish_views(Store(home))
    say(f"Restored as version {report.version}.")
    if report.version_before:
        say(f"The tables as they were are version {report.version_before}. Run `stock-assets refresh`.")
    if report.settings_kept:
        say(f"The home keeps its own values for these settings: {', '.join(report.settings_kept)}.")
    _tell_of_files(report.replaced, report.damaged_results)


def _tell_of_files(replaced: "ReplacedFiles", damaged_results: list[str]) -> None:
    if replaced.names:
        say(f"These files were replaced, and are kept as they were in {replaced.folder}: {name_some(replaced.names)}.")
    if damaged_results:
        say(f"These results are damaged in both the home and the backup: {name_some(damaged_results)}.")
