"""Opening a home for a command, and recording a command that writes as one Dagster run."""

from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, TypeVar

import click

from stock_assets.cli.options import chosen_home
from stock_assets.cli.output import say
from stock_assets.cli.overwriting import require_separate_files
from stock_assets.config.home import Home
from stock_assets.extensions.registry import broken_extensions
from stock_assets.storage.failures import READ_ONLY
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

if TYPE_CHECKING:
    from stock_assets.operations.open_home import OpenHome
    from stock_assets.pipeline.run import Outcome, Plan
    from stock_assets.pipeline.sources import Sources
    from stock_assets.storage.reading.reader import Reader

Result = TypeVar("Result")


def open_home(home: Home | None = None) -> "OpenHome":
    """Opens the home, by default the one that the command line names. It is closed when the command ends."""
    from stock_assets.orchestrator.opening import open_home

    require_separate_files()
    opened = click.get_current_context().with_resource(open_home(home or chosen_home()))
    for extension in broken_extensions():
        say(Message("Warning: {notice}", notice=extension.notice))
    return opened


def open_checked(home: Home | None = None) -> "OpenHome":
    """Opens the home and checks config.json, so that a mistake in it does not stop the command halfway."""
    opened = open_home(home)
    opened.check_config()
    return opened


def open_labelled() -> "OpenHome":
    """Opens the home for a command that shows data, and tells the user if the data is synthetic."""
    opened = open_home()
    opened.progress.say = say
    if opened.home.is_synthetic:
        say(Message("This home holds synthetic data."))
    return opened


def _alert(sources: "Sources", errors: list[str]) -> None:
    """Sends an alert for each error at once, because nothing retries a command that failed."""
    if sources.settings.alerts.urls:
        from stock_assets.operations.alerts import announce

        announce(sources, {f"command:{sources.clock.today}:{error}": error for error in errors})


def as_one_run(opened: "OpenHome", name: str, action: Callable[[], Result], report: bool = False) -> Result:
    """Runs the action, and records it as one Dagster run.

    With `report`, the most pressing days are shown in the UI at once. The others appear when `up` runs.
    """
    from stock_assets.orchestrator.command_runs import CommandRun, RunRecord, is_watched

    if opened.home.is_read_only:
        raise StockAssetsError(READ_ONLY)
    command = CommandRun(RunRecord(name), action)
    if not report and not is_watched(opened.store):
        command.carry_out(opened, say)
    if command.record.ended and not command.failures:
        command.record.leave_note(opened.home)
    else:
        from stock_assets.orchestrator.bulk_runs import run_in_bulk
        from stock_assets.orchestrator.instance import open_instance

        with open_instance(opened.store, opened.settings.workers) as instance:
            run_in_bulk(opened, instance, command, say, report)
    _alert(opened.sources, [str(command.error)] if command.error else getattr(command.result(), "errors", []))
    return command.result()


def point_to_impact(reader: "Reader", before: int, told: Collection[int] = ()) -> None:
    from stock_assets.corrections.revisions import revisions_after

    for version in [version for version in revisions_after(reader, before) if version not in told][-3:]:
        say(Message("Version {version} rewrites stored history. See `stock-assets impact {version}`.", version=version))


def run_pipeline(opened: "OpenHome", plan: "Plan") -> "Outcome":
    return as_one_run(opened, "run_days", lambda: opened.run(plan), report=True)
