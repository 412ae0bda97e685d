"""The home, as the resource that all the steps and I/O managers of a run share."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Self

import dagster as dg
from dagster_duckdb import DuckDBResource
from pydantic import PrivateAttr

from stock_assets.config.home import Home
from stock_assets.operations.open_home import OpenHome
from stock_assets.orchestrator import compat
from stock_assets.orchestrator.opening import open_home
from stock_assets.orchestrator.reporting import Reporter
from stock_assets.orchestrator.tags import correlation_id
from stock_assets.text.errors import StockAssetsError


class HomeResource(dg.ConfigurableResource):
    """A home folder. A run opens it once, and at its end compacts what it wrote and publishes `stock.duckdb`."""

    path: str
    duckdb: dg.ResourceDependency[DuckDBResource]
    _opened: OpenHome = PrivateAttr()
    _version: int = PrivateAttr()

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Iterator[Self]:
        with ExitStack() as stack:
            home = Home(Path(self.path))
            with as_failure(home):
                self._opened = opened = open_home(home)
            duck = opened.use_connection(stack.enter_context(self.duckdb.get_connection()))
            # By default DuckDB spills under the current folder, which every process there would share.
            duck.execute("SET temp_directory = ?", [opened.store.duckdb_config()["temp_directory"]])
            self.move_on()
            run = context.run
            if run and context.instance:
                stack.enter_context(opened.as_run(run.run_id, correlation_id(run)))
                stack.callback(_show_own_days, context.instance, opened, run)
            yield self

    @property
    def opened(self) -> OpenHome:
        return self._opened

    @property
    def version(self) -> int:
        """A step's inputs are all read at this version, and its output is recorded as made from it."""
        return self._version

    def move_on(self) -> None:
        """Lets the next step see all that has been committed so far."""
        self._version = self._opened.store.catalog.version()

    @contextmanager
    def step(self, log: dg.DagsterLogManager) -> Iterator[OpenHome]:
        """Sends progress to the step's log, and turns our errors into failures that the UI shows plainly."""
        opened = self._opened
        opened.progress.say = log.info
        try:
            with as_failure(opened.home), opened.writer.recording_errors():
                yield opened
        finally:
            opened.progress.heartbeat.rest(opened.store.journal)


def _show_own_days(instance: dg.DagsterInstance, opened: OpenHome, run: dg.DagsterRun) -> None:
    """All the steps have ended, so the run's result is known, though Dagster has not recorded it yet."""
    has_failures = bool(instance.all_logs(run.run_id, dg.DagsterEventType.STEP_FAILURE))
    is_canceled = bool(instance.all_logs(run.run_id, dg.DagsterEventType.RUN_CANCELING))
    Reporter.of(instance, opened, run, has_failures and not is_canceled).show_own_days(opened.writer.decided)


@contextmanager
def as_failure(home: Home) -> Iterator[None]:
    try:
        yield
    except StockAssetsError as error:
        raise compat.PlainFailure(home.named_in(str(error))) from None
