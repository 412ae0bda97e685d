"""Signs of life. A run's heart beats only while it gets somewhere, so a silent one is dead or hung."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import NamedTuple

from stock_assets.pipeline.workers.processes import is_alive, process_mark
from stock_assets.storage.catalog.database import DatabaseError
from stock_assets.storage.catalog.journal import Journal
from stock_assets.storage.store import Store
from stock_assets.text.messages import Message

BEAT_SECONDS = 10
# How a worker's heartbeat is named, before its machine, its process and its places.
WORKER = "worker "
NO_WORKER = Message("No worker is running, so runs wait. Start one with `stock-assets worker`")
# Of one core. A long query reports no progress, but it does use the processor.
BUSY_SHARE = 0.05


class Beat(NamedTuple):
    process: str | None
    at: float
    trouble: str | None


def beat(journal: Journal, name: str, process: str | None, trouble: str | None = None, at: float | None = None) -> None:
    # A full disk must not end whoever reports.
    with suppress(DatabaseError, OSError):
        journal.write(
            "INSERT INTO heartbeats VALUES (?, ?, ?, ?) ON CONFLICT (name) DO UPDATE "
            "SET process = excluded.process, beat_at = excluded.beat_at, trouble = excluded.trouble",
            [(name, process, at or time.time(), trouble)],
        )


def beats(journal: Journal) -> dict[str, Beat]:
    return {name: Beat(*rest) for name, *rest in journal.rows("SELECT * FROM heartbeats")}


def live_workers(store: Store) -> dict[str, Beat]:
    workers = {name: last for name, last in sorted(beats(store.journal).items()) if name.startswith(WORKER)}
    return {name.removeprefix(WORKER): last for name, last in workers.items() if is_alive(store, last.process)}


@dataclass
class RunHeartbeat:
    agent: str = "orchestrator"
    moves: int = 0

    @contextmanager
    def beating(self, journal: Journal, run_id: str) -> Iterator[None]:
        mark = process_mark()
        stop = threading.Event()

        def keep_beating() -> None:
            moves = self.moves
            used = time.process_time()
            while not stop.wait(BEAT_SECONDS):
                if self.moves != moves or time.process_time() - used > BUSY_SHARE * BEAT_SECONDS:
                    beat(journal, run_id, mark)
                    self._as_agent(journal, mark)
                else:
                    # From another machine its connection shows that it lives, and a restart of the server drops that.
                    with suppress(DatabaseError):
                        journal.rows("SELECT 1")
                moves = self.moves
                used = time.process_time()

        beat(journal, run_id, mark)
        thread = threading.Thread(target=keep_beating, name="heartbeat", daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()
            self.rest(journal)

    def rest(self, journal: Journal) -> None:
        """Notes that the agent is no longer working."""
        self._as_agent(journal, None)
        self.agent = "orchestrator"

    def _as_agent(self, journal: Journal, mark: str | None) -> None:
        # The orchestrator's own heartbeat is that of `up`.
        if self.agent != "orchestrator":
            beat(journal, self.agent, mark)
