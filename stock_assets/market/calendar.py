"""Trading days of the Shanghai, Shenzhen and Beijing exchanges."""

from bisect import bisect_left, bisect_right
from calendar import monthrange
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from functools import cache, cached_property
from itertools import accumulate
from zlib import crc32

from stock_assets.market.clock import DAY_FINISHED, VENDORS_RESET
from stock_assets.text.messages import Message

FIRST_TRADING_DAY = date(1990, 12, 19)
ONE_DAY = timedelta(days=1)
PROBABLY_A_HOLIDAY = Message(
    "it is probably a holiday, which the calendar does not know yet. If so, add it to `calendar.closed` in config.json"
)


@dataclass(frozen=True)
class Calendar:
    """Holidays are known through `known_through`. Later weekdays are provisional trading days.

    `observed` holds what index bars showed about provisional days, and `configured` holds what the user set.
    Both map a day to whether the market was open.
    """

    holidays: frozenset[date]
    known_through: date
    observed: Mapping[date, bool] = field(default_factory=dict)
    configured: Mapping[date, bool] = field(default_factory=dict)

    def may_trade(self, day: date) -> bool:
        """Tells whether a bar on this day is believable. A bar overrides a closure that was only inferred."""
        if day in self.configured:
            return self.configured[day]
        return day >= FIRST_TRADING_DAY and day.weekday() < 5 and day not in self.holidays

    def is_open(self, day: date) -> bool:
        if day > self.known_through and day not in self.configured and day in self.observed:
            return self.observed[day]
        return self.may_trade(day)

    def is_provisional(self, day: date) -> bool:
        return day > self.known_through and day.weekday() < 5 and not (day in self.configured or day in self.observed)

    def days(self, first: date, last: date) -> list[date]:
        days = [day for year in range(first.year, last.year + 1) for day in self._days_of(year)]
        return days[bisect_left(days, first) : bisect_right(days, last)]

    def _days_of(self, year: int) -> list[date]:
        if year not in self._years:
            self._years[year] = [day for day in every_day(date(year, 1, 1), date(year, 12, 31)) if self.is_open(day)]
        return self._years[year]

    @cached_property
    def _years(self) -> dict[int, list[date]]:
        return {}

    def shift(self, day: date, trading_days: int) -> date:
        """Returns the day that is so many trading days after `day`, or before it if the number is negative.

        It stops at the market's first trading day.
        """
        step = ONE_DAY if trading_days > 0 else -ONE_DAY
        left = abs(trading_days)
        while left and day + step >= FIRST_TRADING_DAY:
            day += step
            if self.is_open(day):
                left -= 1
        return day

    def period_of(self, day: date, period: str) -> list[date]:
        """Returns the trading days of the day's `week` or `month`."""
        if period == "week":
            monday = day - timedelta(days=day.weekday())
            return self.days(monday, monday + timedelta(days=6))
        return self.days(day.replace(day=1), day.replace(day=monthrange(day.year, day.month)[1]))

    def last_finished(self, now: datetime) -> date:
        """Returns the newest trading day whose trading is over. `now` is in exchange time."""
        if self.is_open(now.date()) and now.time() >= DAY_FINISHED:
            return now.date()
        return self.shift(now.date(), -1)

    def session_at(self, moment: datetime) -> date:
        """Returns the day that a vendor's "latest" data is about at this moment.

        Vendors clear the previous day's data before the opening auction.
        """
        if self.is_open(moment.date()) and moment.time() >= VENDORS_RESET:
            return moment.date()
        return self.shift(moment.date(), -1)

    def last_certain_before(self, day: date) -> date:
        day = self.shift(day, -1)
        while self.is_provisional(day):
            day = self.shift(day, -1)
        return day

    def closed_weekdays(self, first: date) -> list[date]:
        candidates = {*self.holidays, *self.observed, *self.configured}
        return sorted(day for day in candidates if day >= first and day.weekday() < 5 and not self.is_open(day))

    def digest_through(self, day: date) -> int:
        """Returns a number that changes whenever a day up to this one is opened or closed."""
        exceptions, digests = self._digests
        return digests[bisect_right(exceptions, day)]

    @cached_property
    def _digests(self) -> tuple[list[date], list[int]]:
        candidates = {*self.holidays, *self.observed, *self.configured}
        exceptions = sorted(day for day in candidates if self.is_open(day) != (day.weekday() < 5))
        return exceptions, list(accumulate((crc32(str(day).encode()) for day in exceptions), initial=0))

    def evidence(self, index_days: Iterable[date]) -> dict[date, bool]:
        """Returns whether the market was open on each provisional day that an unbroken series of index bars spans.

        An index is never suspended, so a weekday without a bar was a holiday.
        """
        traded = set(index_days)
        if not traded:
            return {}
        span = every_day(max(min(traded), self.known_through + ONE_DAY), max(traded))
        return {day: day in traded for day in span if day.weekday() < 5}


def nth_day(days: list[date], nth: int) -> date:
    """Counts from 1, or back from -1. Where the days are too few, it returns the nearest."""
    return days[min(nth, len(days)) - 1] if nth > 0 else days[max(nth, -len(days))]


def every_day(first: date, last: date) -> list[date]:
    return [first + timedelta(days=offset) for offset in range((last - first).days + 1)]


@cache
def published_holidays() -> tuple[frozenset[date], date]:
    """Returns the announced holidays, and the last day that they cover.

    `exchange_calendars` goes back to 1990, and `holidays` has each new year sooner. The first raises on later days and
    the second guesses them, so they serve only to seed our own calendar.
    """
    from exchange_calendars.exchange_calendar_xshg import XSHGExchangeCalendar
    from holidays.countries.china import ChinaStaticHolidays
    from holidays.financial.shanghai_stock_exchange import XSHG

    covered = XSHGExchangeCalendar.bound_max().year
    # Each year's announcement moves some working days, which no rule could foretell.
    announced = max(covered, *ChinaStaticHolidays.special_public_holidays)
    later = [day for year in range(covered + 1, announced + 1) for day in XSHG(years=year) if day.weekday() < 5]
    return frozenset([*XSHGExchangeCalendar.precomputed_holidays().date, *later]), date(announced, 12, 31)


def describe_days(days: Iterable[date], limit: int = 6) -> str:
    ordered = sorted(days)
    shown = ", ".join(map(str, ordered[-limit:]))
    return (
        shown
        if len(ordered) <= limit
        else Message("{shown} and {count:,} earlier", shown=shown, count=len(ordered) - limit)
    )
