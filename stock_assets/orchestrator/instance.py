"""The Dagster instance that lives in a home, and running bulk work as one of its runs."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import dagster as dg
import duckdb
from filelock import FileLock

from stock_assets.bundled import ROOT
from stock_assets.errors import StockAssetsError
from stock_assets.orchestrator.platform import Platform
from stock_assets.orchestrator.processes import process_mark
from stock_assets.orchestrator.steps.work import Work
from stock_assets.storage.files import unique_name

CORRELATION_TAG = "stock_assets/correlation_id"
# On the run of a command, which has no daemon behind it.
PROCESS_TAG = "stock_assets/process"
PRIORITY_TAG = "dagster/priority"
# dagster.yaml lets one such run go at a time, so that the day's own always find a place.
IN_BACKGROUND = {"stock_assets/background": "true", PRIORITY_TAG: "-1"}
Result = TypeVar("Result")


def instance_folder(platform: Platform) -> Path:
    return platform.home.dagster / "shared" if platform.store.is_shared else platform.home.dagster


def open_instance(platform: Platform) -> dg.DagsterInstance:
    home, folder = platform.home, instance_folder(platform)
    folder.mkdir(parents=True, exist_ok=True)
    # Two processes that create Dagster's tables at once both fail.
    with FileLock(home.dagster / "create.lock"):
        # Without this file, the queue's limits and the retries vanish in silence.
        if not (home.dagster / "dagster.yaml").exists():
            shutil.copyfile(ROOT / "dagster_home" / "dagster.yaml", home.dagster / "dagster.yaml")
        if platform.store.is_shared:
            from stock_assets.orchestrator.shared_instance import configure

            configure(platform, folder)
        instance = dg.DagsterInstance.from_config(str(folder))
        _ = instance.run_storage, instance.event_log_storage, instance.schedule_storage
    return instance


def correlation_id(run: dg.DagsterRun) -> str:
    """The runs of one backfill share an id, as do a run and its retries."""
    return run.tags.get(CORRELATION_TAG) or run.tags.get("dagster/backfill") or run.root_run_id or run.run_id


def priority_of(run: dg.DagsterRun) -> int:
    """Dagster too takes what is no number as 0."""
    given = run.tags.get(PRIORITY_TAG, "")
    return int(given) if given.removeprefix("-").isdecimal() else 0


def run_in_bulk(
    platform: Platform,
    instance: dg.DagsterInstance,
    name: str,
    action: Callable[[Work], Result],
    say: Callable[[str], None],
) -> Result:
    """Runs `action` here and now as a single Dagster run, which the UI lists with its log."""
    results: list[Result] = []

    @dg.op(name=f"{name}_step")
    def step(context: dg.OpExecutionContext) -> None:
        def tell(message: str) -> None:
            say(message)
            context.log.info(message)

        with platform.store.connect() as duck:
            work = Work(platform, duck, context.run.run_id, correlation_id(context.run), tell)
            try:
                with work.running():
                    results.append(action(work))
            except duckdb.Error as error:
                raise StockAssetsError(f"The store could not be read or written: {error}") from error

    job = dg.GraphDefinition(name=name, node_defs=[step]).to_job(executor_def=dg.in_process_executor)
    try:
        job.execute_in_process(
            instance=instance,
            # The daemon could not retry it, because the job exists only in this process.
            tags={CORRELATION_TAG: unique_name()[:12], PROCESS_TAG: process_mark(), "dagster/max_retries": "0"},
            run_config={"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}},
        )
    except dg.DagsterExecutionInterruptedError:
        raise KeyboardInterrupt from None
    return results[0]
