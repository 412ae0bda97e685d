"""The calendar minus what is covered: the past days that a dataset still lacks."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property

from stock_assets.collector.source import FetchError
from stock_assets.market.clock import moment_of
from stock_assets.orchestrator.steps.attempts import Attempts, attempts_at
from stock_assets.orchestrator.steps.supply import Supply
from stock_assets.storage.records import Verdict


@dataclass(frozen=True)
class Gaps:
    supply: Supply

    @cached_property
    def verdicts(self) -> dict[date, Verdict]:
        return self.supply.platform.store.catalog.verdicts(self.supply.dataset.name)

    @cached_property
    def attempts(self) -> dict[date, Attempts]:
        found = attempts_at(self.supply.platform, self.supply.dataset.name)
        return {date.fromisoformat(day): attempts for day, attempts in found.items()}

    def between(self, first: date, last: date) -> list[date]:
        """Those that a source may still have."""
        supply, platform = self.supply, self.supply.platform
        if supply.why_not or not supply.dataset.is_by_day or platform.home.is_synthetic:
            return []
        try:
            supply.require_one_kind_of_data()
        except FetchError:
            return []
        sizes = platform.store.catalog.rows_by_day(supply.dataset.name)
        damaged = platform.store.catalog.damaged_days(supply.dataset.name)
        usual = sizes[max(sizes)] if sizes and supply.dataset.whole_market else 0

        def is_lacking(day: date) -> bool:
            if day in damaged or not (verdict := self.verdicts.get(day)):
                return True
            if "waived" in verdict.detail:
                return False
            if "coverage" in verdict.detail:
                return not verdict.is_usable or bool(verdict.detail["coverage"]["unanswered"])
            # An import of a few stocks does not cover the market.
            return not verdict.is_usable or 2 * sizes.get(day, 0) < usual

        oldest = supply.newest_ready_day() if supply.dataset.history == "snapshot" else supply.oldest_day
        days = platform.calendar.days(max(first, oldest), min(last, supply.newest_ready_day()))
        return list(filter(is_lacking, days))

    @cached_property
    def days(self) -> list[date]:
        """The newest day is the daily job's, until that has published most of it."""
        days = self.between(self.supply.platform.settings.history_start, date.max)
        if days and days[-1] == self.supply.newest_ready_day() and not self.supply.is_collected(days[-1]):
            days.pop()
        return days

    def due(self) -> list[date]:
        platform = self.supply.platform
        if not self.days or not all(map(platform.store.catalog.parts, self.supply.dataset.inputs)):
            return []
        collected = (v.decided_at for v in self.verdicts.values() if v.is_usable and "coverage" in v.detail)
        success, now = max(map(moment_of, collected), default=None), platform.clock()
        return [day for day in self.days if self.attempts.get(day, Attempts()).allow_another(now, success)]

    def given_up(self) -> list[date]:
        return [day for day in self.days if self.attempts.get(day, Attempts()).are_spent]
