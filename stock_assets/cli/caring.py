"""Commands that check, mend and copy the store. They work while the pipeline runs."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from stock_assets.cli.options import chosen_home, output_format, remember_home
from stock_assets.cli.output import print_rows, say
from stock_assets.cli.pipeline import as_one_run, open_platform, working
from stock_assets.errors import StockAssetsError

if TYPE_CHECKING:
    from stock_assets.storage.store import Store

FOLDER = click.Path(file_okay=False, path_type=Path)


def _require_folder(store: "Store") -> None:
    try:
        store.require_folder()
    except OSError as error:
        raise StockAssetsError(f"{error}. If it is gone for good, run `stock-assets verify --lost` first.") from None


@click.command()
@click.option("--repair", is_flag=True, help="Rebuild damaged days from their raw rows, and the analyses after them.")
@click.option("--from", "folder", type=FOLDER, help="With --repair: first take the damaged files from this backup.")
@click.option("--forget", is_flag=True, help="With --repair: remove the days that cannot be rebuilt.")
@click.option("--lost", is_flag=True, help="The data folder is gone for good. Start a new one in its place.")
@output_format
@remember_home
def verify(repair: bool, folder: Path | None, forget: bool, lost: bool, style: str) -> None:
    """Check every stored file against its checksum. Exits with 1 if damage remains."""
    from stock_assets.market.calendar import describe_days
    from stock_assets.storage import backup, integrity

    if (folder or forget) and not repair:
        raise click.UsageError("--from and --forget go with --repair.")
    with working() as work:
        work.say, store = say, work.platform.store
        if lost:
            store.accept_loss()
        _require_folder(store)
        damaged = integrity.verify(store, progress=work.progress("Checking files"))
        say(f"Checked {len(integrity.segments_in_use(store)):,} segments, of which {len(damaged):,} are damaged.")
        days = {s.name: [p.day for p in store.catalog.parts(s.dataset) if p.segment == s.name] for s in damaged}
        if damaged and folder:
            backup.take_back(store, backup.opened_backup(folder, store.home), work.duck, damaged)
    if damaged and repair:
        from stock_assets.orchestrator.steps import mending

        as_one_run(open_platform(store.home), "repair", lambda work: mending.repair(work, forget))
    left = {segment.name for segment in integrity.segments_in_use(store) if segment.damage}
    rows = [[s.name, describe_days(days[s.name], 2) or "old versions", s.damage, s.name not in left] for s in damaged]
    if rows or style != "table":
        print_rows(["segment", "days", "damage", "mended"], rows, style)
    if left:
        advice = "Collect or import those days again, or add --from or --forget" if repair else "Run it with --repair"
        raise StockAssetsError(f"Reading the damaged days fails. {advice}.")


@click.command("backup")
@click.argument("folder", type=FOLDER)
@remember_home
def backup_(folder: Path) -> None:
    """Copy the store, its results and config.json to FOLDER, which is empty or an earlier backup."""
    from stock_assets.storage.backup import back_up

    with working() as work:
        work.say = say
        say(f"Backed up version {back_up(work.platform.store, folder, work.progress('Copying files'))} to {folder}.")


@click.command()
@click.argument("folder", type=FOLDER)
@remember_home
def restore(folder: Path) -> None:
    """Make the tables what they are in the backup in FOLDER. What the home held stays readable with --as-of."""
    from stock_assets.storage import backup
    from stock_assets.storage.views import publish_views

    source = backup.opened_backup(folder, chosen_home())
    with working() as work:
        work.say, store, before = say, work.platform.store, work.platform.store.catalog.version()
        _require_folder(store)
        version = backup.restore(store, source, work.by, work.progress("Copying files"))
        publish_views(store)
    say(
        f"Restored as version {version}."
        + f" The tables as they were are version {before}. Run `stock-assets refresh`." * bool(before)
    )


COMMANDS = (verify, backup_, restore)
