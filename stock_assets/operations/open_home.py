"""An open home, which puts together the parts that work on it.

Only the ways in hold an `OpenHome`. They hand each function the parts that it uses.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import date, datetime
from functools import cached_property
from typing import TYPE_CHECKING, Self

from duckdb import DuckDBPyConnection

from stock_assets.config.home import Home
from stock_assets.datasets import in_layer
from stock_assets.extensions.registry import unknown_among
from stock_assets.pipeline.configuration import load_settings, rules_of
from stock_assets.pipeline.market_clock import MarketClock
from stock_assets.pipeline.planning.staleness import Staleness
from stock_assets.pipeline.progress import Progress
from stock_assets.pipeline.sources import Sources
from stock_assets.storage.files import unique_name
from stock_assets.storage.reading.reader import Reader
from stock_assets.storage.store import Store
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

if TYPE_CHECKING:
    from stock_assets.operations.setup.state import SetupState
    from stock_assets.operations.setup.steps import Setup
    from stock_assets.pipeline.analysis import AnalysisStage, AssetCall
    from stock_assets.pipeline.cleaning import CleaningStage
    from stock_assets.pipeline.collection import CollectionStage
    from stock_assets.pipeline.ingest import Ingest
    from stock_assets.pipeline.run import Outcome, Plan
    from stock_assets.pipeline.writer import Writer
    from stock_assets.research.runner import MarketCache, StudyRunner
    from stock_assets.storage.results.results import SavedResult


class OpenHome:
    """A home with its settings read. Each stage is imported and made on first use, to keep commands quick."""

    def __init__(self, home: Home, now: Callable[[], datetime], call_asset: "AssetCall") -> None:
        self._call_asset = call_asset
        self.home = home
        self.store = Store(home)
        self.settings = load_settings(self.store, now().date())
        self.clock = MarketClock(now, self.store, self.settings.calendar)
        self.sources = Sources(self.store, self.settings, self.clock)
        self.progress = Progress()
        self._duck: DuckDBPyConnection | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._duck:
            self._duck.close()

    def use_connection(self, duck: DuckDBPyConnection) -> DuckDBPyConnection:
        """Makes all the parts work through this connection, in place of one of the store's own."""
        duck.execute(f"SET memory_limit = '{self.settings.duckdb_memory}'")
        self._duck = duck
        return duck

    @cached_property
    def reader(self) -> Reader:
        return Reader(self.store, self._duck or self.use_connection(self.store.connect()))

    @cached_property
    def writer(self) -> "Writer":
        from stock_assets.pipeline.writer import Writer

        heartbeat = self.progress.heartbeat
        return Writer(self.store, self.reader.duck, self.clock, heartbeat, correlation_id=unique_name()[:12])

    @cached_property
    def collection(self) -> "CollectionStage":
        from stock_assets.pipeline.collection import CollectionStage

        return CollectionStage(self.reader, self.writer, self.sources, self.progress)

    @cached_property
    def cleaning(self) -> "CleaningStage":
        from stock_assets.pipeline.cleaning import CleaningStage

        return CleaningStage(self.reader, self.writer, self.sources, self.settings, self.clock, self.progress)

    @cached_property
    def ingest(self) -> "Ingest":
        from stock_assets.pipeline.ingest import Ingest

        return Ingest(self.collection, self.cleaning)

    @cached_property
    def analysis(self) -> "AnalysisStage":
        from stock_assets.pipeline.analysis import AnalysisStage

        return AnalysisStage(self.reader, self.writer, self.settings, self.clock, self.progress, self._call_asset)

    def studies(self, as_of: int | str | None = None, loaded: "MarketCache | None" = None) -> "StudyRunner":
        from stock_assets.research.runner import StudyRunner

        self.progress.working_as("analyzer")
        return StudyRunner(
            self.reader, self.settings, self.clock, as_of, {} if loaded is None else loaded, self.progress.mention
        )

    def paper_account(self, name: str, day: date | None = None) -> tuple["SavedResult", list[str]]:
        """Records a strategy's paper account through a day, if the data allows. Returns its report, and why not."""
        from stock_assets.research.paper import record_through, records_of
        from stock_assets.research.paper_report import paper_report

        runner = self.studies()
        obstacles: list[str] = []
        try:
            record_through(runner, name, day or self.clock.last_finished_day, self.writer.by)
        except StockAssetsError as error:
            records = records_of(self.store, name)
            if not records:
                raise
            obstacles.append(Message("The account stops at {day}. {error}", day=records[-1].day, error=error))
        return paper_report(runner, name, self.writer.by), obstacles

    def setup(self, state: "SetupState") -> "Setup":
        from stock_assets.operations.setup.steps import Setup

        return Setup(self.ingest, self.refresh, state)

    def staleness(self) -> Staleness:
        return Staleness(self.store, self.settings, self.clock, self.store.catalog.version())

    def refresh(self) -> dict[str, int]:
        """Brings the home up to date with its data and its settings. Returns the days computed for each analysis."""
        from stock_assets.corrections.replay import follow_calendar, forget_unproven_empty_days

        forget_unproven_empty_days(self.store.catalog)
        follow_calendar(self.cleaning)
        return self.analysis.refresh()

    def run(self, plan: "Plan") -> "Outcome":
        """Runs the whole pipeline, and traces what any rewritten bars have changed."""
        from stock_assets.pipeline.run import carry_out

        outcome = carry_out(self.ingest, plan)
        try:
            outcome.analysed = self.refresh()
        except StockAssetsError as error:
            outcome.errors.append(str(error))
        if outcome.rewritten:
            from stock_assets.corrections.impact import TooLarge, impact

            with suppress(TooLarge):
                outcome.impacts.append(impact(self.analysis, outcome.rewritten))
        return outcome

    @contextmanager
    def as_run(self, run_id: str, correlation_id: str) -> Iterator[None]:
        """Marks the commits as a run's and keeps its heart beating. At the end it tidies up, once."""
        self.writer.begin_run(run_id, correlation_id)
        with self.store.kept_open(), self.progress.heartbeat.beating(self.store.journal, run_id):
            try:
                yield
            finally:
                self.writer.tidy()

    def check_config(self) -> None:
        """Raises now what a bad source, rule or formula would otherwise raise halfway through a run."""
        settings = self.settings
        configured = {source.name for source in self.sources.configured}
        ordered = [name for order in settings.source_order.values() for name in order]
        unknown = unknown_among(ordered, configured)
        if unknown:
            raise StockAssetsError(
                Message(
                    "config.json: source_order names {unknown!r}, which is not among its sources.", unknown=min(unknown)
                )
            )
        for dataset in in_layer("clean"):
            rules_of(dataset, settings)
        if settings.alerts.urls:
            from stock_assets.operations.notifications import channels

            channels(settings.alerts)
        if settings.factors or "model_choice" in settings.model_fields_set or any(settings.studies.values()):
            from stock_assets.analyzer.requirements import check_formulas

            check_formulas(settings)
