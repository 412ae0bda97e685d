"""Counting a collection's requests to one source, and slowing down when it is throttled."""

import threading
from collections import deque
from dataclasses import dataclass, field

SLOWEST = 1 / 16
# The pace is halved when `BLOCKS` of the last `AMONG` requests were blocked.
BLOCKS = 3
AMONG = 20


@dataclass
class Traffic:
    # The pace is the share of the configured rate that is used.
    pace: float = 1
    may_slow: bool = False
    requests: int = 0
    failed: int = 0
    blocks: int = 0
    slowed_to: float | None = None
    _recent: deque[bool] = field(default_factory=lambda: deque(maxlen=AMONG))
    _has_served: bool = False
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def count(self, has_failed: bool = False, is_block: bool = False) -> None:
        with self._lock:
            self.requests += 1
            if has_failed:
                self.failed += 1
            else:
                self._has_served = True
            if is_block:
                self.blocks += 1
            self._recent.append(is_block)
            # A source that has served nothing at this pace may just be down.
            if self.may_slow and self._has_served and sum(self._recent) >= BLOCKS:
                self.pace = self.slowed_to = max(SLOWEST, self.pace / 2)
                self._recent.clear()
                self._has_served = False
