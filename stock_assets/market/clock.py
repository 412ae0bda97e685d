"""Exchange time."""

from datetime import date, datetime, time
from zoneinfo import ZoneInfo

TIMEZONE = "Asia/Shanghai"
CLOSING_BELL = time(15, 0)
# Fixed-price trading runs until 15:30, and the day's volume can grow until then.
DAY_FINISHED = time(15, 30)


def at(day: date, moment: time) -> datetime:
    return datetime.combine(day, moment, ZoneInfo(TIMEZONE))


def exchange_now() -> datetime:
    return datetime.now(ZoneInfo(TIMEZONE))
