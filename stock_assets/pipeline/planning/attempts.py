"""Trying again, later each time, and a bounded number of times."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta

from stock_assets.storage.catalog.journal import Journal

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


def attempts_at(journal: Journal, task: str) -> dict[str, Attempts]:
    rows = journal.rows("SELECT subject, count, last_at FROM attempts WHERE task = ?", task)
    return {subject: Attempts(count, datetime.fromisoformat(last_at)) for subject, count, last_at in rows}


def note_attempts(journal: Journal, task: str, subjects: Iterable[object], now: datetime) -> None:
    journal.write(
        "INSERT INTO attempts AS old VALUES (?, ?, 1, ?) "
        "ON CONFLICT (task, subject) DO UPDATE SET count = old.count + 1, last_at = excluded.last_at",
        [(task, str(subject), now.isoformat()) for subject in subjects],
    )


def forget_attempts(journal: Journal, task: str, subjects: Iterable[object]) -> None:
    journal.write("DELETE FROM attempts WHERE task = ? AND subject = ?", [(task, str(s)) for s in subjects])


def may_attempt(journal: Journal, task: str, subject: str, now: datetime) -> bool:
    return attempts_at(journal, task).get(subject, Attempts()).allow_another(now)


def note_sole_attempt(journal: Journal, task: str, subject: str, now: datetime) -> None:
    """Notes an attempt at a task that has one subject at a time, and forgets its earlier subjects."""
    forget_attempts(journal, task, attempts_at(journal, task).keys() - {subject})
    note_attempts(journal, task, [subject], now)
