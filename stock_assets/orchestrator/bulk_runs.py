"""Running a command's work as one Dagster run, without Dagster's bookkeeping for each day."""

from collections.abc import Callable
from datetime import date
from typing import Any

import dagster as dg

from stock_assets.operations.open_home import OpenHome
from stock_assets.orchestrator import compat
from stock_assets.orchestrator.command_runs import CommandRun
from stock_assets.orchestrator.reporting import Reporter
from stock_assets.orchestrator.tags import CORRELATION_TAG, PROCESS_TAG, UNPUBLISHED_TAG
from stock_assets.pipeline.workers.processes import process_mark
from stock_assets.pipeline.writer import Writer

# A failed check reads a sample of its rows, and the user is waiting.
MOST_DAYS_CHECKED = 10


def run_in_bulk(
    opened: OpenHome,
    instance: dg.DagsterInstance,
    command: CommandRun[Any],
    say: Callable[[str], None],
    shows_newest: bool = False,
) -> None:
    """Runs the command here and now, unless it has ended. The UI lists it with its log, and as failed if it fell short.

    The days that it did not get turn red at once. With `shows_newest`, each table's newest day is shown too. A sensor
    shows the rest, which would keep the command waiting.
    """
    record = command.record
    writer = opened.writer

    @dg.op(name=f"{record.name}_step")
    def step(context: dg.OpExecutionContext) -> None:
        def tell(message: str) -> None:
            say(message)
            context.log.info(message)

        for _, message in record.log:
            context.log.info(message)
        if not record.ended:
            command.carry_out(opened, tell)
        reporter = Reporter.of(instance, opened, context.run, run_fails=bool(command.failures))
        reporter.show_own_days(_pressing_days(writer, shows_newest), MOST_DAYS_CHECKED)
        if command.failures:
            if writer.shortfalls or not command.error:
                instance.add_run_tags(record.run_id, {UNPUBLISHED_TAG: "true"})
            raise compat.PlainFailure(opened.home.named_in("\n".join(command.failures)))

    job = dg.GraphDefinition(name=record.name, node_defs=[step]).to_job(executor_def=dg.in_process_executor)
    try:
        job.execute_in_process(
            instance=instance,
            run_id=record.run_id,
            # The daemon could not retry it, because the job exists only in this process.
            tags={CORRELATION_TAG: record.correlation_id, PROCESS_TAG: process_mark(), "dagster/max_retries": "0"},
            run_config={"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}},
        )
    except compat.PlainFailure:
        # The command tells the user in its own way.
        pass
    except dg.DagsterExecutionInterruptedError:
        raise KeyboardInterrupt from None


def _pressing_days(writer: Writer, with_newest: bool) -> dict[str, set[date]]:
    """A day that the run could not ask for keeps its earlier verdict, whose reason this run's log lacks."""
    days: dict[str, set[date]] = {}
    for verdict in writer.shortfalls:
        for name in (verdict.dataset, f"raw/{verdict.dataset}"):
            if verdict.day in writer.decided.get(name, ()):
                days.setdefault(name, set()).add(verdict.day)
    if with_newest:
        for name, decided in writer.decided.items():
            days.setdefault(name, set()).add(max(decided))
    return days
