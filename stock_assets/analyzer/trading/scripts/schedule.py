"""When a script's functions are called."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date
from typing import Any, Literal

from stock_assets.market import sessions
from stock_assets.market.calendar import Calendar, nth_day
from stock_assets.text.messages import Message

BEFORE_OPEN = 9 * 60
AFTER_CLOSE = 15 * 60 + 30
_NAMED_TIMES = {
    "morning": 8 * 60,
    "before_open": BEFORE_OPEN,
    "open": sessions.OPEN,
    "close": sessions.CLOSE,
    "after_close": AFTER_CLOSE,
    "night": 20 * 60,
}
_RELATIVE_TIME = re.compile(r"(open|close)([+-])(?:(\d+)h)?(?:(\d+)m)?(?:\d+s)?")
Period = Literal["month", "week", "day", "hook"]
# At one time of day, the functions are called in this order.
_PERIODS: tuple[Period, ...] = ("month", "week", "day", "hook")
Call = Callable[[Any], object]


@dataclass(frozen=True)
class Job:
    function: Call
    minutes: tuple[int, ...]
    period: Period
    nth: int = 1
    # If the period has too few days, it runs on the nearest.
    is_forced: bool = True


@dataclass
class Schedule:
    calendar: Calendar
    # The first week and month count from this day.
    first_day: date
    is_by_minute: bool
    jobs: list[Job] = field(default_factory=list)

    def add(self, function: Call, time: Any, period: Period, nth: int = 1, is_forced: bool = True) -> None:
        if not callable(function):
            raise TypeError(Message("A schedule takes a function. Write its name with no brackets after it."))
        self.jobs.append(Job(function, self._minutes_of(str(time).strip()), period, int(nth) or 1, is_forced))

    def clear(self) -> None:
        self.jobs = [job for job in self.jobs if job.period == "hook"]

    def calls_on(self, day: date) -> list[tuple[int, Call]]:
        due = sorted((job for job in self.jobs if self._is_due(job, day)), key=lambda job: _PERIODS.index(job.period))
        calls = [(minute, job.function) for job in due for minute in job.minutes]
        return sorted(calls, key=lambda call: call[0])

    def _is_due(self, job: Job, day: date) -> bool:
        if job.period in ("day", "hook"):
            return True
        days = [other for other in self.calendar.period_of(day, job.period) if other >= self.first_day]
        return bool(days) and (job.is_forced or abs(job.nth) <= len(days)) and nth_day(days, job.nth) == day

    def _minutes_of(self, time: str) -> tuple[int, ...]:
        if time == "every_bar":
            return tuple(sessions.trading_minutes()) if self.is_by_minute else (sessions.OPEN,)
        relative = _RELATIVE_TIME.fullmatch(time)
        if relative:
            anchor, sign, hours, minutes = relative.groups()
            return (_NAMED_TIMES[anchor] + int(f"{sign}1") * (60 * int(hours or 0) + int(minutes or 0)),)
        minute = _NAMED_TIMES.get(time, sessions.minute_of(time))
        if minute is None:
            raise ValueError(Message("{time!r} is no time of day. Write it like 14:50.", time=time))
        return (minute,)
