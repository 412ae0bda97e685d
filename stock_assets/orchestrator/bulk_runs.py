"""Running a command's work as one Dagster run, without Dagster's bookkeeping for each day."""

from collections.abc import Callable
from datetime import date
from typing import TypeVar

import dagster as dg
import duckdb

from stock_assets.operations.open_home import OpenHome
from stock_assets.orchestrator import compat
from stock_assets.orchestrator.reporting import Reporter
from stock_assets.orchestrator.tags import CORRELATION_TAG, PROCESS_TAG, UNPUBLISHED_TAG, correlation_id
from stock_assets.pipeline.coverage_notes import describe_unpublished
from stock_assets.pipeline.workers.processes import process_mark
from stock_assets.pipeline.writer import Writer
from stock_assets.storage.failures import explanation
from stock_assets.storage.files import unique_name
from stock_assets.text.errors import StockAssetsError

Result = TypeVar("Result")
# A failed check reads a sample of its rows, and the user is waiting.
MOST_DAYS_CHECKED = 10


def run_in_bulk(
    opened: OpenHome,
    instance: dg.DagsterInstance,
    name: str,
    action: Callable[[], Result],
    say: Callable[[str], None],
    shows_newest: bool = False,
) -> Result:
    """Runs the action here and now. The UI lists the run with its log, and as failed if it fell short.

    The days that it did not get turn red at once. With `shows_newest`, each table's newest day is shown too. A sensor
    shows the rest, which would keep the command waiting.
    """
    results: list[Result] = []
    errors: list[StockAssetsError] = []
    writer = opened.writer

    @dg.op(name=f"{name}_step")
    def step(context: dg.OpExecutionContext) -> None:
        def tell(message: str) -> None:
            say(message)
            context.log.info(message)

        opened.progress.say = tell
        try:
            with opened.as_run(context.run.run_id, correlation_id(context.run)), writer.recording_errors():
                results.append(action())
        except StockAssetsError as error:
            errors.append(error)
        except duckdb.Error as error:
            errors.append(StockAssetsError(explanation(error)))
        finally:
            opened.progress.say = say
        failures = list(map(str, errors)) if errors else getattr(results[0], "failures", [])
        reasons = dict.fromkeys((*failures, *describe_unpublished(writer.shortfalls)))
        reporter = Reporter.of(instance, opened, context.run, run_fails=bool(reasons))
        reporter.show_own_days(_pressing_days(writer, shows_newest), MOST_DAYS_CHECKED)
        if reasons:
            if writer.shortfalls or not errors:
                instance.add_run_tags(context.run.run_id, {UNPUBLISHED_TAG: "true"})
            raise compat.PlainFailure(opened.home.named_in("\n".join(reasons)))

    job = dg.GraphDefinition(name=name, node_defs=[step]).to_job(executor_def=dg.in_process_executor)
    try:
        job.execute_in_process(
            instance=instance,
            # The daemon could not retry it, because the job exists only in this process.
            tags={CORRELATION_TAG: unique_name()[:12], PROCESS_TAG: process_mark(), "dagster/max_retries": "0"},
            run_config={"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}},
        )
    except compat.PlainFailure:
        # The command tells the user in its own way.
        pass
    except dg.DagsterExecutionInterruptedError:
        raise KeyboardInterrupt from None
    if errors:
        raise errors[0]
    return results[0]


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
