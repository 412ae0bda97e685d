import json
from datetime import date, time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stock_assets.market.calendar import FIRST_TRADING_DAY, Calendar, published_holidays
from stock_assets.market.clock import at
from stock_assets.market.dates import parse_day

END = date(2026, 12, 31)
HOLIDAYS = frozenset(day for day in published_holidays()[0] if day <= END)
CALENDAR = Calendar(HOLIDAYS, END)


def test_f23_a_closure_that_was_no_public_holiday():
    assert not CALENDAR.is_open(date(2024, 2, 9))


def test_f24_a_holiday_that_was_extended():
    assert not CALENDAR.is_open(date(2020, 1, 31))
    assert CALENDAR.shift(date(2020, 1, 23), 1) == date(2020, 2, 3)


def test_every_day_equals_the_vendors_calendar(real_data):
    vendor = json.loads((real_data / "reference/akshare/calendar.json").read_bytes())
    assert CALENDAR.days(FIRST_TRADING_DAY, END) == sorted(map(parse_day, vendor))


@pytest.mark.parametrize(
    ("now", "finished"),
    [
        (at(date(2026, 8, 21), time(15, 29)), date(2026, 8, 20)),
        (at(date(2026, 8, 21), time(15, 30)), date(2026, 8, 21)),
        (at(date(2026, 10, 6), time(18)), date(2026, 9, 30)),
        (at(date(2027, 1, 4), time(16)), date(2027, 1, 4)),
    ],
)
def test_last_finished_day(now, finished):
    assert CALENDAR.last_finished(now) == finished


def test_later_weekdays_are_provisional_until_index_bars_or_the_user_settle_them():
    new_year = date(2027, 1, 1)
    monday = date(2027, 1, 4)
    assert CALENDAR.is_open(new_year)
    assert CALENDAR.is_provisional(new_year)
    observed = CALENDAR.evidence([END, monday])
    assert observed == {new_year: False, monday: True}
    settled = Calendar(HOLIDAYS, END, observed)
    assert not settled.is_open(new_year)
    assert not settled.is_provisional(monday)
    assert settled.may_trade(new_year)
    assert not Calendar(HOLIDAYS, END, observed, {monday: False}).is_open(monday)


@given(st.dates(date(1990, 1, 1), date(2099, 1, 1)))
def test_spellings_of_a_date(day):
    spellings = [f"{day}", f"{day:%Y%m%d}", f"{day.year}/{day.month}/{day.day}", f"{day} 00:00:00", f"{day:%Y%m%d}.0"]
    assert set(map(parse_day, spellings)) == {day}
    assert parse_day(f"{day:%d/%m/%Y}") is None
