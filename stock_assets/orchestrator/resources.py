"""The resources that assets use, and the I/O manager that is the storage agent."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

import dagster as dg
from dagster_duckdb import DuckDBResource

from stock_assets.errors import StockAssetsError
from stock_assets.home import Home
from stock_assets.orchestrator.instance import correlation_id
from stock_assets.orchestrator.platform import Platform
from stock_assets.orchestrator.steps.work import Batch, Work


class HomeResource(dg.ConfigurableResource):
    """A home folder. Its config is read afresh by each step."""

    path: str
    duckdb: dg.ResourceDependency[DuckDBResource]

    def platform(self) -> Platform:
        return Platform(Home(Path(self.path)))

    @contextmanager
    def work(self, run: dg.DagsterRun | None = None) -> Iterator[Work]:
        platform = self.platform()
        with self.duckdb.get_connection() as duck:
            # DuckDB's default is under the current folder, and shared by every process there.
            duck.execute("SET temp_directory = ?", [platform.store.duckdb_config()["temp_directory"]])
            work = Work(platform, duck, run.run_id, correlation_id(run)) if run else Work(platform, duck)
            try:
                with work.running() if run else nullcontext():
                    yield work
            except StockAssetsError as error:
                raise dg.Failure(str(error)) from None


@dataclass(frozen=True)
class Stored:
    """An input. The step reads what it needs at this version, so that no table is loaded whole."""

    version: int


@dataclass(frozen=True)
class Outgoing:
    batch: Batch
    # Adds each day's metadata, which is known only after the commit and is needed before the step resumes.
    describe: Callable[[], None]


class StoreIOManager(dg.ConfigurableIOManager):
    """Commits a step's batch to the engine that its dataset declares."""

    home: HomeResource

    def handle_output(self, context: dg.OutputContext, output: Outgoing) -> None:
        with self.home.work(context.step_context.dagster_run) as work:
            work.pulse.agent = "storage"
            work.commit(output.batch)
        output.describe()

    def load_input(self, context: dg.InputContext) -> Stored:
        return Stored(self.home.platform().store.catalog.version())
