"""Signs of life. A run's heart beats only while it gets somewhere, so a silent one is dead or hung."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import NamedTuple

from stock_assets.machine import machine_number
from stock_assets.storage.database import DatabaseError
from stock_assets.storage.journal import Journal
from stock_assets.storage.location import postgres_of
from stock_assets.storage.store import Store

BEAT_SECONDS = 10
# How a worker's heartbeat is named, before its machine, its process and its places.
WORKER = "worker "
NO_WORKER = "No worker is running, so runs wait. Start one with `stock-assets worker`"
# Of one core. A long query reports no progress, but it does use the processor.
BUSY_SHARE = 0.05


class Beat(NamedTuple):
    process: str | None
    at: float
    trouble: str | None


def process_mark(pid: int | None = None) -> str:
    """With its start, as ids are used again. Setting the clock shifts that on some systems, and the boot on others."""
    import psutil

    process = psutil.Process(pid)
    started = process.create_time()
    return f"{process.pid}@{started:.0f}@{started - psutil.boot_time():.0f}@{machine_number()}"


def pid_of(mark: str) -> int:
    return int(mark.partition("@")[0])


def _machine_of(mark: str) -> int:
    return int(mark.rpartition("@")[2])


def is_elsewhere(store: Store, mark: str | None) -> bool:
    """A laptop's name can change with its network, so only a shared home is taken to have other machines."""
    return mark is not None and store.is_shared and _machine_of(mark) != machine_number()


def runs_here(store: Store, mark: str) -> bool:
    import psutil

    with suppress(psutil.Error):
        if not is_elsewhere(store, mark) and psutil.Process(pid := pid_of(mark)).status() != psutil.STATUS_ZOMBIE:
            starts = zip(mark.split("@")[1:3], process_mark(pid).split("@")[1:3], strict=True)
            return any(abs(int(then) - int(now)) <= 1 for then, now in starts)
    return False


def is_alive(store: Store, mark: str | None) -> bool:
    """A process on another machine is known by its connection to the catalog."""
    if mark is None:
        return False
    return runs_here(store, mark) or (
        store.is_shared and postgres_of(store.home).is_connected(pid_of(mark), _machine_of(mark))
    )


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
class Pulse:
    agent: str = "orchestrator"
    moves: int = 0

    @contextmanager
    def beating(self, journal: Journal, run_id: str) -> Iterator[None]:
        mark, stop = process_mark(), threading.Event()

        def keep_beating() -> None:
            moves, used = self.moves, time.process_time()
            while not stop.wait(BEAT_SECONDS):
                if self.moves != moves or time.process_time() - used > BUSY_SHARE * BEAT_SECONDS:
                    beat(journal, run_id, mark)
                    self._as_agent(journal, mark)
                moves, used = self.moves, time.process_time()

        beat(journal, run_id, mark)
        (thread := threading.Thread(target=keep_beating, name="heartbeat", daemon=True)).start()
        try:
            yield
        finally:
            stop.set()
            thread.join()
            self._as_agent(journal, None)

    def _as_agent(self, journal: Journal, mark: str | None) -> None:
        # The orchestrator's own heartbeat is that of `up`.
        if self.agent != "orchestrator":
            beat(journal, self.agent, mark)
