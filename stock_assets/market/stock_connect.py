"""The days on which northbound Stock Connect does not trade, though the mainland's exchanges do."""

from datetime import date, timedelta
from functools import cache

SHANGHAI_OPENED = date(2014, 11, 17)
SHENZHEN_OPENED = date(2016, 12, 5)
# Before this day the link also closed when Hong Kong's banks would be shut on the day of settlement.
SETTLES_ON_HOLIDAYS_SINCE = date(2023, 4, 24)


def is_northbound_closed(day: date) -> bool:
    if day < SHANGHAI_OPENED or _is_hong_kong_closed(day):
        return True
    next_weekday = day + timedelta(days=3 if day.weekday() == 4 else 1)
    return day < SETTLES_ON_HOLIDAYS_SINCE and _is_hong_kong_closed(next_weekday)


def _is_hong_kong_closed(day: date) -> bool:
    return day in _hong_kong_holidays(day.year)


@cache
def _hong_kong_holidays(year: int) -> frozenset[date]:
    from holidays.financial.hong_kong_stock_exchange import XHKG

    return frozenset(XHKG(years=year))
