"""Dates as vendors and people write them."""

import re
import unicodedata
from datetime import date, datetime, time
from functools import lru_cache
from zoneinfo import ZoneInfo

from stock_assets.market.clock import TIMEZONE
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

# A user may name any day of these years. The calendar cannot count from one that is far outside them.
FIRST_YEAR = 1900
LAST_YEAR = 2100
_YEAR_FIRST = re.compile(
    r"(\d{4})(?:(\d\d)(\d\d)(?:\.0+)?|[-/.年](\d\d?)[-/.月](\d\d?)日?)(?:[ T]\d\d?:\d\d(?::\d\d(?:\.\d+)?)?)?"
)
_TIME_AT_END = re.compile(r"(?:^|[ T])(\d\d?):(\d\d)(?::(\d\d)(?:\.\d+)?)?$")


@lru_cache(maxsize=65536)
def parse_day(text: str) -> date | None:
    """Parses a date with the year first, with or without a time after it. `01/02/2024` is ambiguous, and gives None."""
    match = _YEAR_FIRST.fullmatch(unicodedata.normalize("NFKC", text).strip())
    if not match:
        return None
    try:
        return date(*(int(part) for part in match.groups() if part))
    except ValueError:
        return None


def parse_zoned_day(text: str) -> date | None:
    """Parses a day as `parse_day` does, and also a moment with a time zone, which may be another day in China."""
    if not re.search(r":\d\d(\.\d+)?(Z|[-+]\d\d:?\d\d)$", text):
        return parse_day(text)
    try:
        return datetime.fromisoformat(text).astimezone(ZoneInfo(TIMEZONE)).date()
    except ValueError:
        return None


def day_of(value: object) -> date | None:
    """Returns the day that a user gave, as text or as any kind of date."""
    day = parse_day(str(value)[:10] if isinstance(value, date) else str(value))
    if day is None and value is not None:
        raise StockAssetsError(Message("{value!r} is not a date. Write it like 2026-08-21.", value=value))
    if day and not FIRST_YEAR <= day.year <= LAST_YEAR:
        raise StockAssetsError(
            Message(
                "{day} is not between the years {first_year} and {last_year}.",
                day=day,
                first_year=FIRST_YEAR,
                last_year=LAST_YEAR,
            )
        )
    return day


def parse_time(text: str) -> time | None:
    match = _TIME_AT_END.search(text.strip())
    try:
        return time(int(match[1]), int(match[2]), int(match[3] or 0)) if match else None
    except ValueError:
        return None


def parse_moment(text: str) -> datetime | None:
    day = parse_day(text)
    moment = parse_time(text)
    return datetime.combine(day, moment) if day and moment else None


def day_in_name(name: str) -> date | None:
    """Returns the date in a file or folder name such as `20260821` or `stocks_2026-08-21`."""
    match = re.search(r"(?<!\d)((?:19|20)\d\d)-?(\d\d)-?(\d\d)(?!\d)", name)
    return parse_day("".join(match.groups())) if match else None
