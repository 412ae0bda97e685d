"""Trying again, later each time, and a bounded number of times."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta

from stock_assets.orchestrator.platform import Platform

WAITS = tuple(timedelta(minutes=minutes) for minutes in (2, 10, 60, 360, 1440))
# After a long outage, the same work has so many more chances, each once other work is seen to succeed.
LAST_CHANCES = 2


@dataclass(frozen=True)
class Attempts:
    count: int = 0
    last_at: datetime | None = None

    @property
    def are_spent(self) -> bool:
        return self.count > len(WAITS)

    def allow_another(self, now: datetime, last_success: datetime | None = None) -> bool:
        if self.last_at is None:
            return True
        if not self.are_spent:
            return now >= self.last_at + WAITS[self.count - 1]
        return (
            self.count <= len(WAITS) + LAST_CHANCES
            and last_success is not None
            and last_success > self.last_at + WAITS[2]
        )


def attempts_at(platform: Platform, task: str) -> dict[str, Attempts]:
    rows = platform.store.journal.rows("SELECT subject, count, last_at FROM attempts WHERE task = ?", task)
    return {subject: Attempts(count, datetime.fromisoformat(last_at)) for subject, count, last_at in rows}


def note_attempts(platform: Platform, task: str, subjects: Iterable[object]) -> None:
    platform.store.journal.write(
        "INSERT INTO attempts AS old VALUES (?, ?, 1, ?) "
        "ON CONFLICT (task, subject) DO UPDATE SET count = old.count + 1, last_at = excluded.last_at",
        [(task, str(subject), platform.clock().isoformat()) for subject in subjects],
    )


def forget_attempts(platform: Platform, task: str, subjects: Iterable[object]) -> None:
    platform.store.journal.write(
        "DELETE FROM attempts WHERE task = ? AND subject = ?", [(task, str(s)) for s in subjects]
    )


def take_attempt(platform: Platform, task: str, subject: str) -> bool:
    """For a task that has one subject at a time. Notes the attempt, if it is allowed."""
    earlier = attempts_at(platform, task)
    if is_allowed := earlier.pop(subject, Attempts()).allow_another(platform.clock()):
        forget_attempts(platform, task, earlier)
        note_attempts(platform, task, [subject])
    return is_allowed
