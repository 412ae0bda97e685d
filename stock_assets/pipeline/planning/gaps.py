"""The calendar minus what is covered: the past days that a dataset still lacks."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property

from stock_assets.collector.source import FetchError
from stock_assets.market.clock import moment_of
from stock_assets.pipeline.planning.attempts import Attempts, attempts_at
from stock_assets.pipeline.planning.feeds import DatasetFeeds
from stock_assets.storage.catalog.records import Verdict
from stock_assets.text.messages import Message


@dataclass(frozen=True)
class Gaps:
    feeds: DatasetFeeds

    @cached_property
    def verdicts(self) -> dict[date, Verdict]:
        return self.feeds.store.catalog.verdicts(self.feeds.dataset.name)

    @cached_property
    def attempts(self) -> dict[date, Attempts]:
        by_task = attempts_at(self.feeds.store.journal, self.feeds.dataset.name)
        return {date.fromisoformat(day): attempts for day, attempts in by_task.items()}

    def between(self, first: date, last: date) -> list[date]:
        """Returns the lacking days that a source may still have."""
        feeds = self.feeds
        if feeds.why_not or not feeds.dataset.is_by_day:
            return []
        try:
            feeds.require_one_kind_of_data()
        except FetchError:
            return []
        sizes = feeds.store.catalog.rows_by_day(feeds.dataset.name)
        damaged = feeds.store.catalog.damaged_days(feeds.dataset.name)
        usual = sizes[max(sizes)] if sizes and feeds.dataset.whole_market else 0

        def is_lacking(day: date) -> bool:
            if day in damaged or not (verdict := self.verdicts.get(day)):
                return True
            if verdict.detail.waived is not None:
                return False
            coverage = verdict.detail.coverage
            if coverage:
                return not verdict.is_usable or bool(coverage.unanswered)
            # An import of a few stocks does not cover the market.
            return not verdict.is_usable or 2 * sizes.get(day, 0) < usual

        oldest = feeds.newest_ready_day() if feeds.dataset.history == "snapshot" else feeds.oldest_day
        days = feeds.clock.calendar.days(max(first, oldest), min(last, feeds.newest_ready_day()))
        lacking = list(filter(is_lacking, days))
        return self._of_the_demo(lacking) if feeds.store.home.is_synthetic else lacking

    def _of_the_demo(self, lacking: list[date]) -> list[date]:
        """The demo's vendor has most tables only for recent days, and its held day is there for the user to mend."""
        first_stored = min((day for day, verdict in self.verdicts.items() if verdict.is_usable), default=date.max)
        held = {day for day, verdict in self.verdicts.items() if verdict.state == "held"}
        return [day for day in lacking if day > first_stored and day not in held]

    @cached_property
    def days(self) -> list[date]:
        """The newest day is the daily job's, until that has published most of it."""
        days = self.between(self.feeds.settings.history_start, date.max)
        if days and days[-1] == self.feeds.newest_ready_day() and not self.feeds.is_collected(days[-1]):
            days.pop()
        return days

    def due(self) -> list[date]:
        if not self.days or not all(map(self.feeds.store.catalog.parts, self.feeds.dataset.inputs)):
            return []
        if self.feeds.why_blocked():
            return []
        collected = (v.decided_at for v in self.verdicts.values() if v.is_collected)
        success = max(map(moment_of, collected), default=None)
        now = self.feeds.clock.now()
        return [day for day in self.days if self.attempts.get(day, Attempts()).allow_another(now, success)]

    def describe_block(self) -> str | None:
        """Says how far a collection has come that a block has stopped, and when it goes on."""
        why = self.feeds.why_blocked()
        if not why or not self.days:
            return None
        name = self.feeds.dataset.name
        tried = [
            coverage for day in self.days if day in self.verdicts and (coverage := self.verdicts[day].detail.coverage)
        ]
        if tried and tried[-1].expected:
            progress: str = Message(
                "{expected:,} of {wanted:,} stocks are in, and ",
                expected=tried[-1].expected - len(tried[-1].missing),
                wanted=tried[-1].expected,
            )
        else:
            progress = ""
        return Message(
            "{name} is blocked: {progress}{count:,} days wait. {why}. It is tried again then.",
            name=name,
            progress=progress,
            count=len(self.days),
            why=why,
        )

    def given_up(self) -> list[date]:
        return [day for day in self.days if self.attempts.get(day, Attempts()).are_spent]
