"""Committing the results of steps to the store."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import date
from typing import Any

import duckdb

from stock_assets.datasets.declaration import Dataset
from stock_assets.market.calendar import describe_days
from stock_assets.pipeline.market_clock import MarketClock
from stock_assets.pipeline.workers.heartbeat import RunHeartbeat
from stock_assets.storage.catalog.database import DatabaseError
from stock_assets.storage.catalog.messages import AgentMessage, send
from stock_assets.storage.catalog.records import Provenance, Verdict
from stock_assets.storage.maintenance.compaction import compact
from stock_assets.storage.maintenance.integrity import in_standby, move_back
from stock_assets.storage.maintenance.retention import sweep
from stock_assets.storage.reading.views import publish_views
from stock_assets.storage.store import Store
from stock_assets.storage.writing.commit import commit
from stock_assets.storage.writing.draft import Draft
from stock_assets.storage.writing.merge import Change
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

log = logging.getLogger(__name__)


@dataclass
class Batch:
    """A step's result, which is committed all together or not at all."""

    dataset: Dataset
    changes: list[Change]
    verdicts: list[Verdict]
    report: dict[str, Any] | None = None
    # These are an import's raw rows and their verdicts. They are committed only if the import changes something.
    companion: tuple[Change, list[Verdict]] | None = None
    observed_days: dict[date, bool] = field(default_factory=dict)
    # These attempts brought nothing for days that are stored. Those days keep their rows and their verdicts.
    not_renewed: list[Verdict] = field(default_factory=list)
    # The commit fills this in.
    versions: dict[str, int] = field(default_factory=dict)

    @property
    def drafts(self) -> list[Draft]:
        changes = [*self.changes, self.companion[0]] if self.companion else self.changes
        return [change.draft for change in changes]

    def discard(self) -> None:
        for draft in self.drafts:
            draft.discard()


@dataclass
class Writer:
    store: Store
    duck: duckdb.DuckDBPyConnection
    clock: MarketClock
    heartbeat: RunHeartbeat
    run_id: str | None = None
    correlation_id: str | None = None
    # These datasets were written to since the last tidying.
    touched: dict[str, Dataset] = field(default_factory=dict)
    # The run has given a verdict on these days of each dataset.
    decided: dict[str, set[date]] = field(default_factory=dict)
    # These days were asked for and did not arrive: no source gave them, or the gate held them.
    _shortfalls: dict[tuple[str, date], Verdict] = field(default_factory=dict)

    @property
    def by(self) -> Provenance:
        return Provenance(self.clock.now(), self.run_id, self.correlation_id)

    @property
    def shortfalls(self) -> list[Verdict]:
        """A day that has since turned out to be a holiday is not among them."""
        return [
            verdict
            for verdict in self._shortfalls.values()
            if self.clock.calendar.is_open(verdict.day) or not self.store.dataset_of(verdict.dataset).is_by_day
        ]

    def note_shortfalls(self, verdicts: Iterable[Verdict]) -> None:
        self._shortfalls |= {(verdict.dataset, verdict.day): verdict for verdict in verdicts}

    def begin_run(self, run_id: str, correlation_id: str) -> None:
        self.run_id = run_id
        self.correlation_id = correlation_id
        self.decided.clear()
        self._shortfalls.clear()

    def draft(self, dataset: Dataset) -> Draft:
        return Draft(dataset, self.store.staging)

    def send(self, message: AgentMessage) -> None:
        with self.store.catalog.writing() as connection:
            send(connection, message, self.by)

    @contextmanager
    def recording_errors(self) -> Iterator[None]:
        """Puts the failure of a step into the table `messages`."""
        try:
            yield
        except Exception as error:
            # The text of an error that was not foreseen could hold a secret.
            text = str(error) if isinstance(error, StockAssetsError | duckdb.Error) else type(error).__name__
            with suppress(DatabaseError):
                self.send(
                    AgentMessage(
                        "ERROR", self.heartbeat.agent, "orchestrator", Message("The step failed: {text}", text=text)
                    )
                )
            raise

    def commit(self, batch: Batch) -> Batch:
        self.heartbeat.moves += 1
        try:
            batch.versions = commit(
                self.store, self.duck, batch.changes, self.by, batch.verdicts, batch.report, batch.companion
            )
        finally:
            batch.discard()
            self.touched |= {draft.dataset.name: draft.dataset for draft in batch.drafts}
        if batch.not_renewed:
            self._note_not_renewed(batch.not_renewed)
        for verdict in (*batch.verdicts, *(batch.companion[1] if batch.companion else ())):
            self.decided.setdefault(verdict.dataset, set()).add(verdict.day)
            self._shortfalls.pop((verdict.dataset, verdict.day), None)
        if batch.dataset.layer == "clean":
            self.note_shortfalls(verdict for verdict in batch.verdicts if not verdict.is_usable)
        self.clock.observe(batch.observed_days)
        return batch

    def _note_not_renewed(self, attempts: list[Verdict]) -> None:
        self.store.catalog.note_not_renewed(attempts)
        last = attempts[-1]
        text = Message(
            "{state} on {days}: {reason}",
            state=last.state,
            days=describe_days([attempt.day for attempt in attempts], 2),
            reason=last.reason,
        )
        self.send(AgentMessage("ERROR", "collector", "orchestrator", text, last.dataset))

    def tidy(self) -> None:
        """Compacts what was written and publishes `stock.duckdb`. The commits stand whatever happens here."""
        if not self.touched:
            return
        store = self.store
        now = self.clock.now()
        try:
            move_back(store)
            for dataset in self.touched.values():
                compact(store, self.duck, dataset, now)
            sweep(store, now)
        except (OSError, duckdb.Error, DatabaseError, StockAssetsError) as error:
            log.log(logging.INFO if in_standby(store) else logging.WARNING, "Compaction is put off: %s", error)
        publish_views(store)
        self.touched.clear()
