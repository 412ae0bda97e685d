"""The simulated time, which decides what a script may see."""

from dataclasses import dataclass
from datetime import date, datetime, time
from typing import Any

import numpy as np
import pandas as pd

from stock_assets.analyzer.panel.market import Market
from stock_assets.analyzer.trading.scripts.errors import from_the_future
from stock_assets.market import sessions
from stock_assets.text.messages import Message


def moment_of(value: Any) -> datetime:
    """Reads a date or a time in any form that scripts give. A bare date stands for its midnight."""
    if isinstance(value, datetime):
        return value
    if isinstance(value, date):
        return datetime.combine(value, time())
    moment: datetime = pd.Timestamp(str(value)).to_pydatetime()
    return moment


@dataclass
class Clock:
    market: Market
    # This is today's place among the market's days. On the evening before the next day's orders, it is past the last.
    day: int
    today: date
    minute: int = 0
    # The day is being gone through on the evening before, when nothing of it is known.
    is_rehearsal: bool = False

    @property
    def now(self) -> datetime:
        return datetime.combine(self.today, time(*divmod(self.minute, 60)))

    @property
    def has_auction_ended(self) -> bool:
        return not self.is_rehearsal and self.minute >= sessions.AUCTION

    @property
    def has_closed(self) -> bool:
        return not self.is_rehearsal and self.minute >= sessions.CLOSE

    @property
    def last_closed(self) -> int:
        return self.day if self.has_closed else self.day - 1

    @property
    def last_opened(self) -> int:
        """Returns the last day of which halts, ex-dates and limits are known."""
        return self.day - 1 if self.is_rehearsal else self.day

    def date_of(self, when: Any) -> date:
        """Reads a date that a script asks about, which must not be after today. None stands for today."""
        asked = self.today if when is None else moment_of(when).date()
        if asked > self.today:
            raise from_the_future(Message("data of {day}", day=asked))
        return asked

    def day_of(self, when: Any) -> int:
        """Returns the place of the last trading day up to a date. Before the market's first, it is negative."""
        asked = self.date_of(when)
        if asked == self.today:
            return self.day
        return int(self.market.panel.days.searchsorted(np.datetime64(asked), "right")) - 1

    def closed_day_of(self, when: Any, what: str) -> int:
        """Does the same for what is known only at a day's close. None stands for the day before."""
        day = self.day - 1 if when is None else self.day_of(when)
        if day > self.last_closed:
            raise from_the_future(Message("today's {what}", what=what))
        return day

    def dates(self, last: int, count: int) -> np.ndarray:
        """Returns the dates of so many days up to one. The calendar gives those before the market's first."""
        days = self.market.panel.days
        first = last - count + 1
        if first >= 0 and last < len(days):
            return days[first : last + 1]
        earlier = self.market.sessions[self.market.sessions < days[0]]
        every_day = np.concatenate([np.full(count, earlier[0]), earlier, days, [np.datetime64(self.today)]])
        end = count + len(earlier) + last + 1
        return every_day[end - count : end]

    def count_since(self, start: Any, last: int) -> int:
        """Returns the number of trading days from a date through a day."""
        first = np.datetime64(moment_of(start).date())
        days = self.market.panel.days
        if first > self.dates(last, 1)[0]:
            return 0
        earlier = np.count_nonzero((self.market.sessions >= first) & (self.market.sessions < days[0]))
        return int(last + 1 - days.searchsorted(first) + earlier)
