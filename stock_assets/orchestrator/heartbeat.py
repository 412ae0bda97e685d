"""Signs of life. A run's heart beats only while it gets somewhere, so a silent one is dead or hung."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import NamedTuple

from stock_assets.storage.journal import Journal

BEAT_SECONDS = 10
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
    return f"{process.pid}@{process.create_time():.0f}@{process.create_time() - psutil.boot_time():.0f}"


def pid_of(mark: str) -> int:
    return int(mark.partition("@")[0])


def is_alive(mark: str | None) -> bool:
    import psutil

    with suppress(psutil.Error):
        if mark and psutil.Process(pid := pid_of(mark)).status() != psutil.STATUS_ZOMBIE:
            starts = zip(mark.split("@")[1:], process_mark(pid).split("@")[1:], strict=True)
            return any(abs(int(then) - int(now)) <= 1 for then, now in starts)
    return False


def beat(journal: Journal, name: str, process: str | None, trouble: str | None = None, at: float | None = None) -> None:
    # A full disk must not end whoever reports.
    with suppress(sqlite3.Error, OSError):
        journal.write(
            "INSERT OR REPLACE INTO heartbeats VALUES (?, ?, ?, ?)", [(name, process, at or time.time(), trouble)]
        )


def beats(journal: Journal) -> dict[str, Beat]:
    return {name: Beat(*rest) for name, *rest in journal.rows("SELECT * FROM heartbeats")}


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
