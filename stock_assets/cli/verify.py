"""The command `verify`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from stock_assets.cli.options import output_format, remember_home
from stock_assets.cli.output import print_rows, say
from stock_assets.cli.runs import as_one_run, open_labelled
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

if TYPE_CHECKING:
    from stock_assets.storage.store import Store


FOLDER = click.Path(file_okay=False, path_type=Path)


def _damaged_results(store: "Store") -> list[str]:
    from stock_assets.storage.results.result_files import damage_of
    from stock_assets.storage.results.results import all_results

    return [
        saved.id for saved in all_results(store) if any(damage_of(store, saved.id, table) for table in saved.tables)
    ]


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
    from stock_assets.storage.maintenance import integrity, restore

    if (folder or forget) and not repair:
        raise click.UsageError(Message("--from and --forget go with --repair."))
    opened = open_labelled()
    store = opened.store
    if lost:
        store.accept_loss()
    integrity.require_data_folder(store)
    damaged = integrity.verify(store, progress=opened.progress.counter(Message("Checking files")))
    say(
        Message(
            "Checked {count:,} segments, of which {damaged:,} are damaged.",
            count=len(integrity.segments_in_use(store)),
            damaged=len(damaged),
        )
    )
    days = {s.name: [p.day for p in store.catalog.parts(s.dataset) if p.segment == s.name] for s in damaged}
    if damaged and folder:
        restore.take_back(store, restore.opened_backup(folder, store.home), opened.reader.duck, damaged)
    if damaged and repair:
        from stock_assets.operations.repair import repair as repair_store

        opened.check_config()
        as_one_run(opened, "repair", lambda: repair_store(opened.cleaning, opened.analysis, forget))
    left = {segment.name for segment in integrity.segments_in_use(store) if segment.damage}
    rows = [
        [s.name, describe_days(days[s.name], 2) or Message("old versions"), s.damage, s.name not in left]
        for s in damaged
    ]
    if rows or style != "table":
        print_rows(["segment", "days", "damage", "mended"], rows, style)
    spoilt = _damaged_results(store)
    if spoilt:
        say(
            Message(
                "These saved results are damaged: {spoilt}. Run them again, or use `results --delete`.",
                spoilt=" ".join(spoilt),
            )
        )
    if left:
        advice = (
            Message("Collect or import those days again, or add --from or --forget")
            if repair
            else Message("Run it with --repair")
        )
        raise StockAssetsError(Message("Reading the damaged days fails. {advice}.", advice=advice))
    click.get_current_context().exit(1 if spoilt else 0)
