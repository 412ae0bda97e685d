"""Commands that write. Each is one Dagster run."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click

from stock_assets.cli.options import Day, chosen_home, output_format, remember_home
from stock_assets.cli.output import print_rows, say
from stock_assets.errors import StockAssetsError
from stock_assets.home import Home

if TYPE_CHECKING:
    from stock_assets.orchestrator.platform import Platform
    from stock_assets.orchestrator.steps.bulk import Outcome, Plan
    from stock_assets.orchestrator.steps.work import Work

Result = TypeVar("Result")
# Enough for a few days. The sensor reports the rest under `up`.
REPORTING_SECONDS = 3


def open_platform(home: Home) -> "Platform":
    from stock_assets.orchestrator.platform import Platform

    platform = Platform(home)
    platform.check_config()
    return platform


@contextmanager
def working() -> Iterator["Work"]:
    """For what needs no Dagster run."""
    from stock_assets.orchestrator.platform import Platform
    from stock_assets.orchestrator.steps.work import Work
    from stock_assets.storage.files import unique_name

    platform = Platform(chosen_home())
    if platform.home.is_synthetic:
        say("This home holds synthetic data.")
    with platform.store.connect() as duck:
        yield Work(platform, duck, correlation_id=unique_name()[:12])


def _alert(platform: "Platform", errors: list[str]) -> None:
    """Nothing tries a command again, so its failures are final."""
    if platform.settings.alerts.urls:
        from stock_assets.orchestrator.alerts import announce

        announce(platform, {f"command:{platform.clock().date()}:{error}": error for error in errors})


def as_one_run(platform: "Platform", name: str, action: "Callable[[Work], Result]", report: bool = False) -> Result:
    from stock_assets.orchestrator.instance import open_instance, run_in_bulk

    with open_instance(platform) as instance:
        sequence = platform.store.catalog.verdict_sequence()
        try:
            result = run_in_bulk(platform, instance, name, action, say)
        except StockAssetsError as error:
            _alert(platform, [str(error)])
            raise
        if report:
            from stock_assets.orchestrator.reporting import catch_up, unreported
            from stock_assets.orchestrator.steps.work import Work

            with platform.store.connect() as duck:
                catch_up(instance, Work(platform, duck), unreported(instance, platform, sequence), REPORTING_SECONDS)
    _alert(platform, getattr(result, "errors", []))
    return result


def point_to_impact(platform: "Platform", before: int, told: Collection[int] = ()) -> None:
    from stock_assets.orchestrator.steps.revisions import revisions_after
    from stock_assets.orchestrator.steps.work import Work

    with platform.store.connect() as duck:
        for version in [each for each in revisions_after(Work(platform, duck), before) if each not in told][-3:]:
            say(f"Version {version} rewrites stored history. See `stock-assets impact {version}`.")


def run_pipeline(platform: "Platform", plan: "Plan") -> "Outcome":
    from stock_assets.orchestrator.steps.bulk import run_days

    return as_one_run(platform, "run_days", lambda work: run_days(work, plan), report=True)


@click.command()
@click.option("--from", "first", type=Day(), help="The first day. By default, the same as --to.")
@click.option("--to", "last", type=Day(), help="The last day. By default, the last finished trading day.")
@click.option("--dataset", "names", multiple=True, metavar="NAME", help="Only this dataset. It can be repeated.")
@output_format
@remember_home
def run(first: date | None, last: date | None, names: tuple[str, ...], style: str) -> None:
    """Collect, clean, store and analyse. Exits with 1 if a day is not published."""
    from stock_assets.cli.summary import print_outcome
    from stock_assets.orchestrator.steps.bulk import plan_run

    platform = open_platform(chosen_home())
    plan = plan_run(platform, first, last, names)
    before = platform.store.catalog.version()
    outcome = run_pipeline(platform, plan)
    print_outcome(outcome, style)
    point_to_impact(platform, before, [saved.version for saved in outcome.impacts])
    lacks_bars = "kline" in plan.skipped and "kline" not in platform.settings.skip_datasets
    raise SystemExit(1 if outcome.errors or outcome.unpublished or lacks_bars else 0)


@click.command("import")
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--symbol", metavar="SYMBOL", help="The security of files that do not say, such as 000001.SH.")
@click.option("--date", "day", type=Day(), help="The day of snapshots and lists that do not say.")
@click.option("--dataset", metavar="NAME", help="Read the files as this dataset, and as nothing else.")
@click.option("--dry-run", is_flag=True, help="Show what each file was recognised as, and store nothing.")
@output_format
@remember_home
def import_(
    paths: tuple[Path, ...], symbol: str | None, day: date | None, dataset: str | None, dry_run: bool, style: str
) -> None:
    """Clean and store files or folders, merging by key.

    Exits with 1 if a day is held, if a file that you named is refused, or if no file could be read.
    """
    from stock_assets.cli.summary import explain_files, print_outcome
    from stock_assets.orchestrator.steps import importing, previewing

    platform = open_platform(chosen_home())
    given = importing.given_by_user(platform, symbol, day, dataset)
    if dry_run:
        intake, rows = previewing.preview(paths, given)
        explain_files(intake)
        print_rows(previewing.COLUMNS, rows, style)
        raise SystemExit(0 if intake.files_read and intake.refused.keys().isdisjoint(paths) else 1)
    before = platform.store.catalog.version()
    outcome = as_one_run(platform, "import_files", lambda work: importing.import_paths(work, paths, given))
    print_outcome(outcome, style)
    assert outcome.intake
    if not outcome.intake.files_read:
        raise StockAssetsError("Nothing was imported.")
    if any(batch.dataset.name in batch.versions for batch in outcome.cleaned):
        say("Run `stock-assets refresh` to bring the analyses up to date.")
        point_to_impact(platform, before)
    elif not outcome.unpublished:
        say("Nothing changed.")
    raise SystemExit(1 if outcome.unpublished or any(path in outcome.intake.refused for path in paths) else 0)


@click.command()
@output_format
@remember_home
def refresh(style: str) -> None:
    """Recompute the analyses that are missing or stale."""
    from stock_assets.orchestrator.steps import analysing
    from stock_assets.storage.views import publish_views

    platform = open_platform(chosen_home())
    days = as_one_run(platform, "refresh", analysing.refresh)
    if not any(days.values()):
        publish_views(platform.store)  # They hold full paths, so a home that was moved needs new ones.
    print_rows(["dataset", "days_computed"], days.items(), style)


COMMANDS = (run, import_, refresh)
