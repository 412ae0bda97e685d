"""Which sources serve a dataset in this home, for which securities and days, and from when."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cached_property

from stock_assets.collector.lessons import Lesson
from stock_assets.collector.ranking import ranked_offers
from stock_assets.collector.source import FetchError, Offer
from stock_assets.datasets.declaration import Dataset
from stock_assets.market.clock import CLOSING_BELL, DAY_FINISHED, at
from stock_assets.market.symbols import kind_of
from stock_assets.orchestrator.platform import Platform

# Under the three hours after which a dataset is called late.
LONGEST_DELAY = timedelta(minutes=150)


@dataclass(frozen=True)
class Supply:
    platform: Platform
    dataset: Dataset

    @cached_property
    def watched(self) -> tuple[str, ...]:
        settings = self.platform.settings
        return tuple(s for s in (*settings.watchlist, *settings.indices) if kind_of(s) == self.dataset.instrument)

    @property
    def is_whole_market(self) -> bool:
        return self.dataset.name in self.platform.settings.whole_market

    @property
    def fixed_order(self) -> list[str]:
        orders = self.platform.settings.source_order
        return orders.get(self.dataset.name, orders.get("default", []))

    @cached_property
    def all_offers(self) -> list[Offer]:
        demoted = self.platform.lessons.demoted(self.dataset.name)
        return ranked_offers(self.dataset, self.platform.sources, self.fixed_order, demoted)

    @cached_property
    def demoted(self) -> list[str]:
        """The sources that experience has put behind others."""
        names = list(dict.fromkeys(offer.source.name for offer in self.offers))
        last = self.platform.lessons.demoted(self.dataset.name) - set(self.fixed_order)
        return [name for name in names[1:] if name in last]

    @property
    def lateness(self) -> Lesson | None:
        """Of the first source, unless the user has set the time."""
        is_set = self.dataset.name in self.platform.settings.ready_minutes_after_close
        return None if is_set else self.platform.lessons.first_try.get((self.offers[0].source.name, self.dataset.name))

    def first_try(self, day: date) -> datetime:
        """Only the schedule waits for it. A command may try sooner."""
        learned = at(day, CLOSING_BELL) + timedelta(minutes=self.lateness.value if self.lateness else 0)
        return max(self.ready_at(day), min(learned, self.ready_at(day) + LONGEST_DELAY))

    @cached_property
    def offers(self) -> list[Offer]:
        return [offer for offer in self.all_offers if not offer.feed.is_heavy or self.watched or self.is_whole_market]

    @property
    def why_not(self) -> str | None:
        """Why the dataset is not collected here at all."""
        if self.dataset.name in self.platform.settings.skip_datasets:
            return "config.json has it in `skip_datasets`"
        if not self.all_offers:
            return "no source in config.json delivers it"
        if not self.offers or (self.dataset.instrument in ("index", "fund") and not self.watched):
            key = "indices" if self.dataset.instrument == "index" else "watchlist"
            return f"it is collected for `{key}` in config.json, which has no {self.dataset.instrument}"
        return None

    def require_one_kind_of_data(self) -> None:
        for source in (offer.source for offer in self.offers):
            if source.is_synthetic and not self.platform.home.is_synthetic:
                raise FetchError(f"{source.name} points at synthetic data, which never shares a home with real data")
            if self.platform.home.is_synthetic and not source.is_synthetic:
                raise FetchError(f"this is the demo's home, and {source.name} does not point at its synthetic data")

    def ready_at(self, day: date, offer: Offer | None = None) -> datetime:
        """When a feed, by default the first, has the whole day."""
        if self.platform.home.is_synthetic:
            return at(day, DAY_FINISHED)
        own = (offer or self.offers[0]).feed.ready_after
        minutes = self.platform.settings.ready_minutes_after_close.get(self.dataset.name, own)
        return at(day, CLOSING_BELL) + timedelta(minutes=minutes)

    def newest_ready_day(self, offer: Offer | None = None) -> date:
        day = self.platform.last_finished_day
        return day if self.ready_at(day, offer) <= self.platform.clock() else self.platform.calendar.shift(day, -1)

    def span_of(self, offer: Offer) -> tuple[date, date]:
        if not self.dataset.is_by_day:
            return date.min, date.max
        calendar, depth = self.platform.calendar, offer.feed.depth
        first = calendar.shift(calendar.session_at(self.platform.clock()), 1 - depth) if depth else date.min
        return first, self.newest_ready_day(offer)

    @property
    def oldest_day(self) -> date:
        return min(self.span_of(offer)[0] for offer in self.offers)

    def is_collected(self, day: date) -> bool:
        verdict = self.platform.store.catalog.verdicts(self.dataset.name, day, day).get(day)
        return bool(verdict and verdict.is_usable and "coverage" in verdict.detail)
