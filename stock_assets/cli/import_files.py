"""The command `import`."""

import glob
import os
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

import click

from stock_assets.cli.account import import_into_account
from stock_assets.cli.options import Day, output_format, remember_home
from stock_assets.cli.output import print_rows, say
from stock_assets.cli.runs import as_one_run, open_checked, point_to_impact
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

if TYPE_CHECKING:
    from stock_assets.operations.open_home import OpenHome


def _expanded(context: click.Context, parameter: click.Parameter, patterns: tuple[str, ...]) -> tuple[Path, ...]:
    """Windows' shells leave `~` and `*` to the program. A path that exists is taken as it is."""
    paths: list[Path] = []
    existing = click.Path(exists=True, path_type=Path)
    for text in map(os.path.expanduser, patterns):
        matches = [] if Path(text).exists() else sorted(glob.glob(text, recursive=True))  # noqa: PTH207
        paths += [Path(existing(match, parameter, context)) for match in matches or [text]]
    return tuple(paths)


@click.command("import")
@click.argument("paths", nargs=-1, required=True, callback=_expanded)
@click.option("--symbol", metavar="SYMBOL", help="The security of files that do not say, such as 000001.SH.")
@click.option("--date", "day", type=Day(), help="The day of snapshots and lists that do not say.")
@click.option("--dataset", metavar="NAME", help="Read the files as this dataset, and as nothing else.")
@click.option("--signal", metavar="NAME", help="Store the files' values as the formula field and table NAME.")
@click.option("--account", metavar="NAME", help="Read the files as statements or holdings of this real account.")
@click.option(
    "--replace",
    is_flag=True,
    help="Store bars even if many disagree with stored ones. With --signal or --account, drop the earlier values.",
)
@click.option("--unadjusted", is_flag=True, help="The prices are as traded, though nothing in the files shows it.")
@click.option("--dry-run", is_flag=True, help="Show what each file was recognised as, and store nothing.")
@output_format
@remember_home
def import_(
    paths: tuple[Path, ...],
    symbol: str | None,
    day: date | None,
    dataset: str | None,
    signal: str | None,
    account: str | None,
    replace: bool,
    unadjusted: bool,
    dry_run: bool,
    style: str,
) -> None:
    """Clean and store files or folders, merging by key.

    Exits with 1 if a day or a file is held, if a file that you named is refused, or if no file could be read.
    """
    from stock_assets.cli.summary import explain_files, print_outcome
    from stock_assets.pipeline import import_preview, imports

    if signal is not None and (symbol or dataset or unadjusted):
        raise click.UsageError(Message("--symbol, --dataset and --unadjusted do not go with --signal."))
    if account is not None and (symbol or dataset or unadjusted or signal):
        raise click.UsageError(Message("--symbol, --dataset, --signal and --unadjusted do not go with --account."))
    opened = open_checked()
    if account is not None:
        import_into_account(opened, account, paths, day, replace, dry_run, style)
        return
    if signal is not None:
        _import_signal(opened, paths, signal.strip().lower(), day, replace, dry_run, style)
        return
    options = imports.import_options(opened.clock, symbol, day, dataset, unadjusted, replace)
    if dry_run:
        file_report, rows = import_preview.preview(paths, options)
        explain_files(file_report, in_full=True)
        print_rows(import_preview.COLUMNS, rows, style)
        raise SystemExit(0 if file_report.files_read and file_report.refused.keys().isdisjoint(paths) else 1)
    before = opened.store.catalog.version()
    outcome = as_one_run(opened, "import_files", lambda: imports.import_paths(opened.cleaning, paths, options))
    print_outcome(outcome, style)
    assert outcome.file_report
    if not outcome.file_report.files_read:
        raise StockAssetsError(Message("Nothing was imported."))
    if any(batch.dataset.name in batch.versions for batch in outcome.cleaned):
        say(Message("Run `stock-assets refresh` to bring the analyses up to date."))
        point_to_impact(opened.reader, before)
    elif not outcome.unpublished:
        say(Message("Nothing changed."))
    raise SystemExit(1 if outcome.failures or outcome.unpublished else 0)


def _import_signal(
    opened: "OpenHome", paths: tuple[Path, ...], name: str, day: date | None, replace: bool, dry_run: bool, style: str
) -> None:
    from stock_assets.pipeline.signals import require_writable, rows_of_files
    from stock_assets.research.signals import add_signal

    require_writable(opened.store, opened.settings, name, "import")
    rows, cautions = rows_of_files(paths, name, day, opened.clock)
    before = opened.store.catalog.version()
    version = None
    if not dry_run:
        version, more = as_one_run(
            opened, "import_files", lambda: add_signal(opened.studies(), opened.writer, name, rows, replace)
        )
        cautions += more
    days = rows["trade_date"].unique().to_pylist()
    summary = [name, rows.num_rows, len(rows["symbol"].unique()), min(days), max(days), version]
    print_rows(["signal", "rows", "symbols", "first_day", "last_day", "version"], [summary], style)
    for caution in cautions:
        say(Message("Warning: {caution}", caution=caution))
    if not dry_run:
        say(Message("Formulas and SQL can now name {name}.", name=name) if version else Message("Nothing changed."))
        point_to_impact(opened.reader, before)
