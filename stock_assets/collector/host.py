"""One host's rate, daily budget, connection slots and circuit breaker. They live in files that all runs share."""

import math
import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from itertools import cycle
from pathlib import Path
from struct import Struct
from zoneinfo import ZoneInfo

from filelock import FileLock, Timeout

from stock_assets.collector.source import Blocked
from stock_assets.config.machine import machine_number
from stock_assets.market.clock import TIMEZONE
from stock_assets.text.messages import Message

# Requests reach the host a little unevenly, and must not bunch above the rate there.
MARGIN = 1.03
POLL_SECONDS = 0.004
# A host that asks for a longer pause than this is treated as having blocked us.
LONGEST_WAIT_SECONDS = 60
LONGEST_BLOCK_SECONDS = 24 * 3600
# This is one more than a single request makes with its retries.
FAILURES_TO_BAN = 5
_TURN = Struct("<dq")
_BREAKER = Struct("<qdd")
_SPENT = Struct("<dq")


def next_midnight() -> float:
    """Returns the Unix time at which the vendors' day ends."""
    now = datetime.now(ZoneInfo(TIMEZONE))
    return (now.replace(hour=0, minute=0, second=0, microsecond=0) + timedelta(days=1)).timestamp()


def shanghai_time(unix_time: float) -> str:
    return Message("{moment:%m-%d %H:%M} Shanghai time", moment=datetime.fromtimestamp(unix_time, ZoneInfo(TIMEZONE)))


class Host:
    def __init__(self, name: str, folder: Path, concurrency: int, failures_to_block: int, cooldown: float) -> None:
        self.name = name
        self._concurrency = concurrency
        self._failures_to_block = failures_to_block
        self._cooldown = cooldown
        self._folder = folder / re.sub(r"[^\w.-]", "_", name)
        self._folder.mkdir(parents=True, exist_ok=True)
        self._queue = threading.Lock()
        self._machine = machine_number()

    @contextmanager
    def turn(self, rate: float, budget: float = math.inf) -> Iterator[None]:
        """Wraps one request, and first waits until a connection slot is free and the rate allows it.

        It raises `Blocked` while the breaker is open, and once the host has had `budget` requests today.
        """
        self._require_open(budget)
        with self._slot():
            with self._queue, self._locked("turn"):
                sent, machine = self._read("turn", _TURN)
                # The monotonic clock is the same in every process, and starts again at a reboot. A time from another
                # machine's clock cannot be compared with it.
                since = time.monotonic() - sent if machine == self._machine or not sent else 0
                time.sleep(max(0, MARGIN / rate - since) if since >= 0 else 0)
                self._wait_out_pause()
                self._require_open(budget)
                self._write("spent", _SPENT, next_midnight(), self.spent_today() + 1)
                self._write("turn", _TURN, time.monotonic(), self._machine)
            yield

    def succeeded(self) -> None:
        with self._locked("breaker"):
            failures, paused_until, blocked_until = self._read("breaker", _BREAKER)
            if failures:
                self._write("breaker", _BREAKER, 0, paused_until, blocked_until)

    def failed(self, retry_after: float = 0, may_be_a_ban: bool = False) -> None:
        """Counts a failure. The count stays when a block ends, so one more failure renews the block."""
        with self._locked("breaker"):
            failures, paused_until, blocked_until = self._read("breaker", _BREAKER)
            if retry_after > LONGEST_WAIT_SECONDS:
                blocked_until = time.time() + min(retry_after, LONGEST_BLOCK_SECONDS)
            else:
                paused_until = max(paused_until, time.time() + retry_after)
            if failures + 1 >= self._failures_to_block:
                blocked_until = max(blocked_until, time.time() + self._cooldown)
            if may_be_a_ban and failures + 1 >= FAILURES_TO_BAN:
                blocked_until = max(blocked_until, next_midnight())
            self._write("breaker", _BREAKER, failures + 1, paused_until, blocked_until)

    def spent_today(self) -> int:
        until, requests = self._read("spent", _SPENT)
        return int(requests) if until > time.time() else 0

    def why_closed(self, budget: float = math.inf) -> Blocked | None:
        """Returns the error that a request would meet now, if there is one."""
        with self._locked("breaker"):
            _, _, until = self._read("breaker", _BREAKER)
        if until > time.time():
            return Blocked(
                Message(
                    "{name} keeps failing or blocks us, and is not called until {shanghai_time}",
                    name=self.name,
                    shanghai_time=shanghai_time(until),
                )
            )
        if self.spent_today() >= budget:
            until = shanghai_time(next_midnight())
            return Blocked(
                Message(
                    "{name} has had its {budget:,.0f} requests for today, and is not called until {until}",
                    name=self.name,
                    budget=budget,
                    until=until,
                )
            )
        return None

    def _require_open(self, budget: float) -> None:
        error = self.why_closed(budget)
        if error:
            raise error

    def _wait_out_pause(self) -> None:
        with self._locked("breaker"):
            _, paused_until, blocked_until = self._read("breaker", _BREAKER)
        pause = paused_until - time.time()
        if pause > 0 and blocked_until <= time.time():
            time.sleep(min(pause, LONGEST_WAIT_SECONDS))

    @contextmanager
    def _slot(self) -> Iterator[None]:
        for number in cycle(range(self._concurrency)):
            lock = FileLock(self._folder / f"slot-{number}.lock")
            try:
                lock.acquire(blocking=False)
                break
            except Timeout:
                if number + 1 == self._concurrency:
                    time.sleep(POLL_SECONDS)
        try:
            yield
        finally:
            lock.release()

    @contextmanager
    def _locked(self, name: str) -> Iterator[None]:
        with FileLock(self._folder / f"{name}.lock").acquire(poll_interval=POLL_SECONDS):
            yield

    def _read(self, name: str, record: Struct) -> tuple:
        path = self._folder / name
        return record.unpack((path.read_bytes() if path.exists() else b"").ljust(record.size, b"\0"))

    def _write(self, name: str, record: Struct, *values: float) -> None:
        path = self._folder / name
        # The file is written in place, because truncating it makes some file systems flush it.
        with path.open("r+b" if path.exists() else "wb") as file:
            file.write(record.pack(*values))
