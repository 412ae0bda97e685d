"""What every step is given, and what it hands to the store."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Any

import duckdb
import pyarrow as pa

from stock_assets.datasets.declaration import Dataset
from stock_assets.errors import StockAssetsError
from stock_assets.orchestrator.heartbeat import Pulse
from stock_assets.orchestrator.platform import Platform
from stock_assets.storage.commit import commit
from stock_assets.storage.compaction import compact
from stock_assets.storage.database import DatabaseError
from stock_assets.storage.draft import Draft
from stock_assets.storage.integrity import in_standby, move_back
from stock_assets.storage.merge import Change
from stock_assets.storage.messages import Message, send
from stock_assets.storage.records import Provenance, Verdict
from stock_assets.storage.retention import sweep
from stock_assets.storage.snapshot import Snapshot
from stock_assets.storage.views import publish_views

log = logging.getLogger(__name__)
PROGRESS_SECONDS = 2


@dataclass
class Batch:
    """A step's result, which is committed all together or not at all."""

    dataset: Dataset
    changes: list[Change]
    verdicts: list[Verdict]
    report: dict[str, Any] | None = None
    # An import's raw rows and their verdicts. They are committed only if the import changes something.
    companion: tuple[Change, list[Verdict]] | None = None
    observed_days: dict[date, bool] = field(default_factory=dict)
    # Filled in by the commit.
    versions: dict[str, int] = field(default_factory=dict)


@dataclass
class Work:
    platform: Platform
    duck: duckdb.DuckDBPyConnection
    run_id: str | None = None
    correlation_id: str | None = None
    say: Callable[[str], None] = log.info
    # All the days of the backfill that this run is a part of.
    horizon: tuple[date, date] | None = None
    pulse: Pulse = field(default_factory=Pulse)
    touched: dict[str, Dataset] = field(default_factory=dict)

    _spoken: float = -PROGRESS_SECONDS

    def __post_init__(self) -> None:
        # By default DuckDB takes most of the machine before it spills, and several runs go at once.
        self.duck.execute(f"SET memory_limit = '{self.platform.settings.memory_mb // 2}MB'")

    @property
    def by(self) -> Provenance:
        return Provenance(self.platform.clock(), self.run_id, self.correlation_id)

    def send(self, message: Message) -> None:
        with self.platform.store.catalog.writing() as connection:
            send(connection, message, self.by)

    @contextmanager
    def running(self) -> Iterator[None]:
        """Goes around a run's step."""
        with self.pulse.beating(self.platform.store.journal, self.run_id or ""):
            try:
                yield
            except Exception as error:
                # The text of an error that was not foreseen could hold a secret.
                text = str(error) if isinstance(error, StockAssetsError | duckdb.Error) else type(error).__name__
                with suppress(DatabaseError):
                    self.send(Message("ERROR", self.pulse.agent, "orchestrator", f"The step failed: {text}"))
                raise
            finally:
                self.tidy()

    def draft(self, dataset: Dataset) -> Draft:
        return Draft(dataset, self.platform.store.staging)

    def reader(
        self, first: date = date.min, last: date = date.max, version: int | None = None, **given: pa.Table
    ) -> Callable[[str, dict[str, Any]], pa.Table]:
        for name, table in given.items():
            self.duck.register(name, table)
        snapshot = Snapshot(self.platform.store, self.duck, version)
        return lambda query, values: snapshot.arrow(query, values, first, last)

    def mention(self, message: str) -> None:
        """Says it, unless something was said a moment ago."""
        if time.monotonic() - self._spoken >= PROGRESS_SECONDS:
            self._spoken = time.monotonic()
            self.say(message)

    def progress(self, what: str) -> Callable[[int, int], None]:
        started, next_report = time.monotonic(), float(PROGRESS_SECONDS)

        def report(done: int, total: int) -> None:
            nonlocal next_report
            self.pulse.moves += 1
            if (spent := time.monotonic() - started) >= next_report and 0 < done < total:
                next_report = spent + min(60, max(PROGRESS_SECONDS, spent / 10))
                left = timedelta(seconds=round(spent / done * (total - done)))
                self.mention(f"{what}: {done:,} of {total:,}, about {left} left")

        return report

    def commit(self, batch: Batch) -> Batch:
        self.pulse.moves += 1
        try:
            batch.versions = commit(
                self.platform.store, self.duck, batch.changes, self.by, batch.verdicts, batch.report, batch.companion
            )
        finally:
            for change in (*batch.changes, *(batch.companion[:1] if batch.companion else ())):
                change.draft.discard()
                self.touched[change.draft.dataset.name] = change.draft.dataset
        self.platform.observe_days(batch.observed_days)
        return batch

    def tidy(self) -> None:
        """Follows one or more commits. They stand whatever happens here."""
        if not self.touched:
            return
        store, now = self.platform.store, self.platform.clock()
        try:
            move_back(store)
            for dataset in self.touched.values():
                compact(store, self.duck, dataset, now)
            sweep(store, now)
        except (OSError, duckdb.Error, DatabaseError, StockAssetsError) as error:
            log.log(logging.INFO if in_standby(store) else logging.WARNING, "Compaction is put off: %s", error)
        publish_views(store)
        self.touched.clear()
