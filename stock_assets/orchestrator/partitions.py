"""The trading-day partitions."""

from collections.abc import Iterable
from datetime import date, datetime

import dagster as dg

from stock_assets.market.calendar import ONE_DAY, Calendar
from stock_assets.market.clock import DAY_FINISHED, TIMEZONE


def trading_days(start: date, calendar: Calendar, end: datetime | None = None) -> dg.TimeWindowPartitionsDefinition:
    """A day becomes a partition when it has finished, so "Latest" is the last finished day."""
    return dg.TimeWindowPartitionsDefinition(
        start=str(start),
        end=end,
        fmt="%Y-%m-%d",
        timezone=TIMEZONE,
        cron_schedule=f"{DAY_FINISHED.minute} {DAY_FINISHED.hour} * * 1-5",
        end_offset=1,
        exclusions=[datetime.combine(day, DAY_FINISHED) for day in calendar.closed_weekdays(start)],
    )


def end_in_a_holiday(calendar: Calendar, last_finished: date) -> datetime | None:
    """Returns where the partitions must end until the market has traded again, if the next weekday is a holiday.

    Dagster would offer the day after the holiday as "Latest". `up` reloads the definitions when this changes.
    """
    next_weekday = last_finished + ONE_DAY
    while next_weekday.weekday() > 4:
        next_weekday += ONE_DAY
    return None if calendar.is_open(next_weekday) else datetime.combine(next_weekday, DAY_FINISHED)


def days_of(keys: Iterable[str], calendar: Calendar) -> list[date]:
    """Dagster hands over the keys unsorted, and a day may have been closed since the definitions were loaded."""
    return sorted(filter(calendar.is_open, map(date.fromisoformat, keys)))
