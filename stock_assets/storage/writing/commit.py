"""The commit: segments are made durable first, then one catalog transaction publishes them all."""

import logging
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import date

from duckdb import DuckDBPyConnection

from stock_assets.datasets.declaration import Dataset
from stock_assets.storage.catalog import messages
from stock_assets.storage.catalog.catalog import live_parts, save_verdicts
from stock_assets.storage.catalog.database import Connection, append, insert
from stock_assets.storage.catalog.records import Part, Provenance, Share, Verdict
from stock_assets.storage.catalog.versions import add_version
from stock_assets.storage.engines.standby import STANDBY
from stock_assets.storage.files import checksum, unique_name
from stock_assets.storage.store import Store
from stock_assets.storage.writing.draft import Draft, Staged
from stock_assets.storage.writing.merge import Change, plan
from stock_assets.text.messages import Message

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Segment:
    name: str
    dataset: Dataset
    staged: Staged
    checksum: str
    engine: str

    def register(self, connection: Connection) -> None:
        row = {"name": self.name, "dataset": self.dataset.name, "engine": self.engine, "layout": self.staged.layout}
        size = {"rows": sum(self.staged.rows_by_day.values()), "checksum": self.checksum, "verified_at": time.time()}
        insert(connection, "segments", row | size)

    def is_there(self, store: Store) -> bool:
        """Tells whether the segment still exists.

        If its writer was suspended for days, it may have been cleared away as an orphan.
        """
        return (
            self.name in store.sqlite.names()
            if self.engine == "sqlite"
            else store.file_of(self.name, self.engine).exists()
        )


@dataclass(frozen=True)
class _Prepared:
    change: Change
    seen: set[tuple[date, int, str]]
    changed: set[date]
    kept: list[Share]
    segments: list[Segment]


def put_segment(store: Store, dataset: Dataset, staged: Staged) -> Segment:
    span = dataset.span_of(min(staged.rows_by_day)) if dataset.day_column else "all"
    name = f"{dataset.name}/{span}-{unique_name()}"
    engine = store.engine_for(dataset)
    try:
        if engine == "duckdb":
            store.require_folder()
        store.engines[engine].put(dataset, name, staged.path)
    except OSError as error:
        if store.is_shared:
            raise
        log.warning("Warning: %s goes to SQLite until the data folder can take it: %s.", dataset.name, error)
        engine = STANDBY
        store.engines[engine].put(dataset, name, staged.path)
    return Segment(name, dataset, staged, checksum(staged.path), engine)


def commit(
    store: Store,
    duck: DuckDBPyConnection,
    changes: Sequence[Change],
    by: Provenance,
    verdicts: Sequence[Verdict] = (),
    report: dict[str, object] | None = None,
    companion: tuple[Change, list[Verdict]] | None = None,
) -> dict[str, int]:
    """Publishes all or nothing, and returns the new version of each dataset whose content changed.

    The `companion` change and its verdicts are committed only if one of `changes` changes something.
    """
    while True:
        with ExitStack() as scratch:
            prepared = [_prepare(store, duck, change, scratch) for change in changes if change.days]
            decided = list(verdicts)
            if companion and any(ready.changed for ready in prepared):
                prepared.insert(0, _prepare(store, duck, companion[0], scratch))
                decided += companion[1]
            segments = [segment for ready in prepared for segment in ready.segments]
            with store.catalog.writing() as connection:
                if all(_is_current(connection, ready) for ready in prepared) and all(
                    s.is_there(store) for s in segments
                ):
                    made = [(ready.change.draft.dataset.name, _record(connection, ready, by)) for ready in prepared]
                    versions = {name: version for name, version in made if version}
                    changed = {(ready.change.draft.dataset.name, day) for ready in prepared for day in ready.changed}
                    save_verdicts(connection, decided, changed, by)
                    if report:
                        append(connection, "cleaning_reports", "batch", report | by.columns)
                    for change in (*(companion[:1] if companion else ()), *changes):
                        for message in messages.of_commit(change.draft.dataset, decided, versions):
                            messages.send(connection, message, by)
                    return versions
        # Another writer changed one of these days meanwhile. Merge again, with its rows.
        for segment in segments:
            store.engines[segment.engine].delete(segment.name)


def _prepare(store: Store, duck: DuckDBPyConnection, change: Change, scratch: ExitStack) -> _Prepared:
    dataset = change.draft.dataset
    stored = store.catalog.parts(dataset.name, min(change.days), max(change.days))
    planned = plan(store, duck, change, stored, scratch.enter_context(Draft(dataset, store.staging)))
    segments = [put_segment(store, dataset, staged) for staged in planned.files]
    return _Prepared(change, _versions_of(stored, change), planned.changed, planned.kept, segments)


def _versions_of(parts: list[Part], change: Change) -> set[tuple[date, int, str]]:
    """Returns the day, version and segment of each part on the change's days.

    The segment is included because a patch goes on using it, and compaction may retire it meanwhile.
    """
    days = set(change.days)
    return {(part.day, part.version, part.segment) for part in parts if part.day in days}


def _is_current(connection: Connection, prepared: _Prepared) -> bool:
    change = prepared.change
    parts = live_parts(connection, change.draft.dataset.name, min(change.days), max(change.days))
    return _versions_of(parts, change) == prepared.seen


def _record(connection: Connection, prepared: _Prepared, by: Provenance) -> int | None:
    if not prepared.changed:
        return None
    change = prepared.change
    dataset = prepared.change.draft.dataset
    shares = [
        Share(day, segment.name, rows)
        for segment in prepared.segments
        for day, rows in segment.staged.rows_by_day.items()
        if day in prepared.changed
    ]
    is_in_standby = any(segment.engine == STANDBY for segment in prepared.segments)
    about = {"source": change.source, "read_version": change.read_version}
    if prepared.segments:
        about["engine"] = "sqlite" if is_in_standby else prepared.segments[0].engine
    version = add_version(connection, dataset, prepared.changed, shares + prepared.kept, by, **about)
    if is_in_standby:
        text = Message("The data folder is unavailable, so the commit went to SQLite.")
        messages.send(
            connection, messages.AgentMessage("ERROR", "storage", "orchestrator", text, dataset.name, version), by
        )
    for segment in prepared.segments:
        segment.register(connection)
    return version
