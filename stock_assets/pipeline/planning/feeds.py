"""Which sources serve a dataset in this home, for which securities and days, and from when."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import cached_property

from stock_assets.collector.ranking import ranked_feeds
from stock_assets.collector.source import WHOLE_MARKET, FetchError, Source, SourceFeed
from stock_assets.collector.tuning import SourceTuning, TunedValue
from stock_assets.config.settings import Settings
from stock_assets.datasets.declaration import Dataset
from stock_assets.market.clock import CLOSING_BELL, DAY_FINISHED, at
from stock_assets.market.symbols import kind_of
from stock_assets.pipeline.market_clock import MarketClock
from stock_assets.storage.store import Store
from stock_assets.text.messages import Message

# Under the three hours after which a dataset is called late.
LONGEST_DELAY = timedelta(minutes=150)
NEXT_MORNING = time(9, 20)
# For this long after the close, some lists still have the names of the day before.
LISTS_LAG = timedelta(minutes=150)


@dataclass(frozen=True)
class DatasetFeeds:
    dataset: Dataset
    sources: list[Source]
    tuning: SourceTuning
    store: Store
    settings: Settings
    clock: MarketClock
    # Only the feeds that pass this test are asked.
    only: Callable[[SourceFeed], bool] | None = None

    @cached_property
    def watched(self) -> tuple[str, ...]:
        settings = self.settings
        return tuple(s for s in (*settings.watchlist, *settings.indices) if kind_of(s) == self.dataset.instrument)

    @property
    def is_whole_market(self) -> bool:
        return self.dataset.name in self.settings.whole_market

    @property
    def fixed_order(self) -> list[str]:
        orders = self.settings.source_order
        return orders.get(self.dataset.name, orders.get("default", []))

    @cached_property
    def all_ranked(self) -> list[SourceFeed]:
        demoted = self.tuning.demoted(self.dataset.name)
        since_close = self.clock.now() - at(self.clock.today, CLOSING_BELL)
        is_after_close = self.dataset.is_security_list and timedelta(0) <= since_close < LISTS_LAG
        # A first list must be one with listing dates.
        is_after_close = is_after_close and bool(self.store.catalog.parts(self.dataset.name))
        ranked = ranked_feeds(self.dataset, self.sources, self.fixed_order, demoted, is_after_close)
        return list(filter(self.only, ranked))

    @cached_property
    def demoted(self) -> list[str]:
        """Returns the sources that experience has put behind others."""
        names = list(dict.fromkeys(source_feed.source.name for source_feed in self.ranked))
        last = self.tuning.demoted(self.dataset.name) - set(self.fixed_order)
        return [name for name in names[1:] if name in last]

    @property
    def lateness(self) -> TunedValue | None:
        """Returns how late the first source has been. That is ignored if the user has set the time."""
        is_set = self.dataset.name in self.settings.ready_minutes_after_close
        return None if is_set else self.tuning.first_try.get((self.ranked[0].source.name, self.dataset.name))

    def first_try(self, day: date) -> datetime:
        """Returns when `up` first asks for the day. A command may try sooner."""
        learned = at(day, CLOSING_BELL) + timedelta(minutes=self.lateness.value if self.lateness else 0)
        return max(self.ready_at(day), min(learned, self.ready_at(day) + LONGEST_DELAY))

    @cached_property
    def ranked(self) -> list[SourceFeed]:
        if self.dataset.instrument not in ("stock", "") and not self.watched:
            return [ranked for ranked in self.all_ranked if ranked.feed.batch == WHOLE_MARKET]
        return [
            ranked for ranked in self.all_ranked if not ranked.feed.is_heavy or self.watched or self.is_whole_market
        ]

    @property
    def history_feeds(self) -> list[SourceFeed]:
        return [ranked for ranked in self.ranked if ranked.feed.depth != 1]

    def why_blocked(self) -> str | None:
        """Says why the past cannot be asked for now: every feed that could serve it has been told to wait."""
        feeds = self.history_feeds
        # After a block, the other feeds of one stock at a time do not take over the whole market.
        by_stock = [feed for feed in feeds if not feed.feed.is_bulk]
        spared = (
            by_stock[1:] if self.dataset.whole_market and all(ranked.source.is_remote for ranked in by_stock) else []
        )
        errors = [feed.source.why_blocked(feed.feed) for feed in feeds if feed not in spared]
        return str(errors[0]) if errors and all(errors) else None

    @property
    def why_not(self) -> str | None:
        """Returns why the dataset is not collected in this home, or None if it is."""
        if self.dataset.name in self.settings.skip_datasets:
            return Message("config.json has it in `skip_datasets`")
        if not self.all_ranked:
            return Message("no source in config.json delivers it")
        if not self.ranked:
            key = "indices" if self.dataset.instrument == "index" else "watchlist"
            return Message(
                "it is collected for `{key}` in config.json, which has no {instrument}",
                key=key,
                instrument=self.dataset.instrument,
            )
        return None

    def require_one_kind_of_data(self) -> None:
        for source in (source_feed.source for source_feed in self.ranked):
            if source.is_synthetic and not self.store.home.is_synthetic:
                raise FetchError(
                    Message(
                        "{source} points at synthetic data, which never shares a home with real data",
                        source=source.name,
                    )
                )
            if self.store.home.is_synthetic and not source.is_synthetic:
                raise FetchError(
                    Message(
                        "this is the demo's home, and {source} does not point at its synthetic data", source=source.name
                    )
                )

    def ready_at(self, day: date, source_feed: SourceFeed | None = None) -> datetime:
        """Returns when a feed, by default the first, has the whole day."""
        if self.store.home.is_synthetic:
            return at(day, DAY_FINISHED)
        feed_time = (source_feed or self.ranked[0]).feed.ready_after
        if self.dataset.is_published_next_day and self.dataset.name not in self.settings.ready_minutes_after_close:
            return at(self.clock.calendar.shift(day, 1), NEXT_MORNING)
        minutes = self.settings.ready_minutes_after_close.get(self.dataset.name, feed_time)
        return at(day, CLOSING_BELL) + timedelta(minutes=minutes)

    def newest_ready_day(self, source_feed: SourceFeed | None = None) -> date:
        day = self.clock.last_finished_day
        return day if self.ready_at(day, source_feed) <= self.clock.now() else self.clock.calendar.shift(day, -1)

    def span_of(self, source_feed: SourceFeed) -> tuple[date, date]:
        if not self.dataset.is_by_day:
            return date.min, date.max
        calendar = self.clock.calendar
        depth = source_feed.feed.depth
        first = calendar.shift(calendar.session_at(self.clock.now()), 1 - depth) if depth else date.min
        return max(first, source_feed.feed.since), self.newest_ready_day(source_feed)

    @property
    def oldest_day(self) -> date:
        spans = list(map(self.span_of, self.ranked))
        if self.dataset.history == "snapshot":
            # A feed that has published a later day no longer has the one before.
            return min(max(span) for span in spans)
        return min(first for first, _ in spans)

    def is_collected(self, day: date) -> bool:
        verdict = self.store.catalog.verdicts(self.dataset.name, day, day).get(day)
        return bool(verdict and verdict.is_collected)
