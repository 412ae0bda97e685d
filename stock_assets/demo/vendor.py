"""The demo's vendor. It starts with a year of files, and adds to them after each close.

It never writes a file afresh that holds history, so whatever the user has changed in one stays.
"""

import json
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import Any

from stock_assets.config.home import Home
from stock_assets.demo.details import files_of_last_day, write_details
from stock_assets.demo.market import Market, continued, synthetic_market
from stock_assets.demo.tree import bar_file, bars_of_last_day, write_file, write_tree
from stock_assets.demo.wrong_close import with_a_wrong_close
from stock_assets.market.calendar import ONE_DAY, Calendar, published_holidays

# A day's files are written this long before it counts as finished, so that they are there for the schedules.
HEAD_START = timedelta(minutes=20)


@dataclass(frozen=True)
class Vendor:
    home: Home

    @property
    def root(self) -> Path:
        return self.home.path / "ig50"

    @property
    def has_started(self) -> bool:
        return (self.root / "days.json").exists()

    @cached_property
    def calendar(self) -> Calendar:
        return Calendar(*published_holidays())

    @cached_property
    def first_year(self) -> list[date]:
        first, last = json.loads((self.root / "days.json").read_bytes())
        return self.calendar.days(date.fromisoformat(first), date.fromisoformat(last))

    @property
    def last_delivered(self) -> date:
        path = self.root / "delivered.json"
        return date.fromisoformat(json.loads(path.read_bytes())) if path.exists() else self.first_year[-1]

    def start(self, days: list[date]) -> None:
        """Writes the first year, with its faults."""
        market = synthetic_market(days)
        write_tree(with_a_wrong_close(market), self.root)
        write_details(market, self.root)
        write_file(self.root / "days.json", json.dumps([str(days[0]), str(days[-1])]))

    def market_through(self, last: date) -> Market:
        market = synthetic_market(self.first_year)
        for day in self.calendar.days(self.first_year[-1] + ONE_DAY, last):
            market = continued(market, day)
        return market

    def deliver(self, now: datetime) -> list[date]:
        """Adds the days that have closed since the last delivery, and returns them."""
        days = self.calendar.days(self.last_delivered + ONE_DAY, self.calendar.last_finished(now + HEAD_START))
        if not days:
            return []
        market = self.market_through(self.last_delivered)
        latest: dict[str, Any] = {}
        added: dict[str, list[Any]] = {}
        for day in days:
            market = continued(market, day)
            snapshots, records = files_of_last_day(market)
            latest |= snapshots
            for name, file_content in (records | bars_of_last_day(market)).items():
                added.setdefault(name, []).extend(file_content)
        for name, content in latest.items():
            write_file(self.root / name, json.dumps(content, ensure_ascii=False))
        for name, file_content in added.items():
            _append(self.root / name, file_content)
        write_file(self.root / "delivered.json", json.dumps(str(days[-1])))
        return days

    def correct_the_close(self) -> bool:
        """Rewrites the close that the first year has wrong. Returns False if the file no longer has it."""
        market = synthetic_market(self.first_year)
        wrong = bars_of_last_day(with_a_wrong_close(market))
        right = bars_of_last_day(market)
        for name in map(bar_file, market.symbols):
            if wrong.get(name) != right.get(name):
                return _replace(self.root / name, wrong[name][0], right[name][0])
        return False


def _records_in(path: Path) -> list[Any] | None:
    """Returns None for a file that the user has broken, to see what happens. It stays as it is."""
    try:
        records = json.loads(path.read_bytes()) if path.exists() else []
    except ValueError:
        return None
    return records if isinstance(records, list) else None


def _append(path: Path, new: list[Any]) -> None:
    if new:
        records = _records_in(path)
        if records is not None:
            write_file(path, json.dumps([*records, *new], ensure_ascii=False))


def _replace(path: Path, old: dict[str, Any], new: dict[str, Any]) -> bool:
    records = _records_in(path) or []
    if old not in records:
        return False
    records[records.index(old)] = new
    write_file(path, json.dumps(records))
    return True
