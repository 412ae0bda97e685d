"""Telling the user how far a long step has come."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import timedelta

from stock_assets.pipeline.workers.heartbeat import RunHeartbeat
from stock_assets.text.messages import Message

log = logging.getLogger(__name__)
PROGRESS_SECONDS = 2


@dataclass
class Progress:
    say: Callable[[str], None] = log.info
    heartbeat: RunHeartbeat = field(default_factory=RunHeartbeat)
    _spoken_at: float = -PROGRESS_SECONDS

    def working_as(self, agent: str) -> None:
        """Names the agent that `status` shows as working, and that an error is put down to."""
        self.heartbeat.agent = agent

    def mention(self, message: str) -> None:
        """Says the message, unless something was said a moment ago."""
        if time.monotonic() - self._spoken_at >= PROGRESS_SECONDS:
            self._spoken_at = time.monotonic()
            self.say(message)

    def counter(self, what: str) -> Callable[[int, int], None]:
        """Returns a function to call with the number of items done and their total."""
        started = time.monotonic()
        next_report = float(PROGRESS_SECONDS)

        def report(done: int, total: int) -> None:
            nonlocal next_report
            self.heartbeat.moves += 1
            spent = time.monotonic() - started
            if spent >= next_report and 0 < done < total:
                next_report = spent + min(60, max(PROGRESS_SECONDS, spent / 10))
                left = timedelta(seconds=round(spent / done * (total - done)))
                self.mention(
                    Message(
                        "{what}: {done:,} of {total:,}, about {left} left", what=what, done=done, total=total, left=left
                    )
                )

        return report
