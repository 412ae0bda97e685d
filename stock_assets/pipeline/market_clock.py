"""The time in Shanghai, and the calendar as one home knows it."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime
from functools import cache, cached_property
from importlib.util import find_spec
from pathlib import Path

from stock_assets.config.settings import CalendarSettings
from stock_assets.market.calendar import Calendar, published_holidays
from stock_assets.storage.store import Store


@cache
def _installed() -> list[int]:
    specs = map(find_spec, ("exchange_calendars", "holidays"))
    return [Path(spec.origin).stat().st_mtime_ns for spec in specs if spec and spec.origin]


@dataclass
class MarketClock:
    now: Callable[[], datetime]
    _store: Store
    _configured: CalendarSettings

    @cached_property
    def calendar(self) -> Calendar:
        configured = dict.fromkeys(self._configured.closed, False) | dict.fromkeys(self._configured.open, True)
        return Calendar(*self._holidays(), self._store.catalog.observed_days(), configured)

    def _holidays(self) -> tuple[frozenset[date], date]:
        """The libraries that know them take half a second to import, so they are asked once after each upgrade."""

        def published() -> list[int]:
            holidays, known_through = published_holidays()
            return [day.toordinal() for day in (*sorted(holidays), known_through)]

        *holidays, known_through = map(date.fromordinal, self._store.cache.value("holidays", published, _installed()))
        return frozenset(holidays), known_through

    @property
    def today(self) -> date:
        return self.now().date()

    @property
    def last_finished_day(self) -> date:
        return self.calendar.last_finished(self.now())

    def observe(self, days: dict[date, bool]) -> None:
        """Records whether the market was seen to be open on provisional days."""
        if days:
            self._store.catalog.observe_days(days)
            self.__dict__.pop("calendar", None)
