"""Noting what a collection met, probing the demoted sources, and saying what has been learned."""

import random
from collections.abc import Iterator, Mapping
from datetime import date, timedelta

from stock_assets.collector.collect import Collection
from stock_assets.collector.traffic import Traffic
from stock_assets.datasets import collected
from stock_assets.datasets.batches.experience import Experience
from stock_assets.datasets.batches.layouts import vendor_of
from stock_assets.datasets.outcome import Coverage
from stock_assets.market.clock import CLOSING_BELL, at
from stock_assets.pipeline.cleaning import cleaner_for
from stock_assets.pipeline.planning.feeds import LONGEST_DELAY, DatasetFeeds
from stock_assets.pipeline.sources import Sources
from stock_assets.storage.catalog.experience import recall
from stock_assets.storage.catalog.records import Provenance
from stock_assets.storage.writing.draft import Draft
from stock_assets.text.messages import Message

PROBED_STOCKS = 10


class ExperienceRecorder:
    """Records how each source behaved in one collection."""

    def __init__(self, feeds: DatasetFeeds) -> None:
        self.feeds = feeds
        self.began = feeds.clock.now()
        self.sources = {source_feed.source.name: source_feed.source for source_feed in feeds.ranked}
        for source in self.sources.values():
            source.traffic = Traffic(source.traffic.pace, feeds.settings.learning)

    @property
    def _timestamp(self) -> str:
        return Provenance(self.feeds.clock.now()).timestamp

    def probe(self, collection: Collection) -> list[Experience]:
        """Asks the demoted sources for a few stocks of the newest day, once a day."""
        feeds = self.feeds
        dataset = self.feeds.dataset
        tracker = collection.tracker
        if not self.feeds.demoted or (dataset.is_by_day and tracker.days[-1] < self.feeds.newest_ready_day()):
            return []
        today = str(self.began.date())
        cleaner = cleaner_for(dataset, feeds.store, feeds.settings, feeds.clock)
        known = recall(feeds.store.catalog, self.began)
        done = {
            record.source
            for record in known
            if (record.dataset, record.kind, record.day) == (dataset.name, "probed", today)
        }
        candidates = tracker.symbols[tracker.came[:, -1] & tracker.is_listed].tolist()
        sample = random.Random(today).sample(candidates, min(PROBED_STOCKS, len(candidates)))
        for name in set(self.feeds.demoted) - done:
            source_feeds = [source_feed for source_feed in self.feeds.ranked if source_feed.source.name == name]
            cleaner.sent[name] = 0
            pieces = collection.sample(sample, tracker.days[-1:], source_feeds)
            if pieces:
                cleaner.clean(pieces)
        return cleaner.experience("probed", self._timestamp)

    def experience(
        self, collection: Collection, draft: Draft, coverage: Mapping[date, Coverage], compared: set[str]
    ) -> list[Experience]:
        name = self.feeds.dataset.name
        first = self.feeds.ranked[0].source.name
        late_at = self._late_at(draft, coverage)
        entries = self.probe(collection)
        for source, traffic in ((source, source_coverage.traffic) for source, source_coverage in self.sources.items()):
            comparisons = list(coverage.values()) if source in compared else []
            entry = Experience(
                *(source, name, "asked", self._timestamp),
                compared=sum(comparison.compared for comparison in comparisons),
                disagreed=sum(len(comparison.disagreements) for comparison in comparisons),
                requests=traffic.requests,
                failed=traffic.failed,
                blocks=traffic.blocks,
                slowed_to=traffic.slowed_to,
                late_at_minutes=late_at if source == first else None,
            )
            if any(entry[4:]):
                entries.append(entry)
        return entries

    def _late_at(self, draft: Draft, coverage: Mapping[date, Coverage]) -> int | None:
        feeds = self.feeds
        day = max(coverage)
        source = self.feeds.ranked[0].source
        is_timely = timedelta(0) <= self.began - feeds.ready_at(day) <= LONGEST_DELAY
        if not (feeds.dataset.is_by_day and feeds.dataset.is_dense and is_timely) or source.traffic.failed:
            return None
        source_files = (staged for staged in draft.files if vendor_of(str(staged.layout)) == source.name)
        if 2 * sum(staged.rows_by_day.get(day, 0) for staged in source_files) >= coverage[day].expected:
            return None
        return int((self.began - at(day, CLOSING_BELL)).total_seconds() // 60)


def explanations(sources: Sources) -> Iterator[str]:
    tuning = sources.tuning
    if not (tuning.standing or tuning.pace or tuning.first_try):
        return
    for feeds in (ranked for dataset in collected() if not (ranked := sources.feeds(dataset)).why_not):
        name = feeds.dataset.name
        serving = {source_feed.source.name for source_feed in feeds.ranked}
        for (source, dataset), tuned in tuning.standing.items():
            if dataset != name or source not in serving or len(serving) == 1:
                continue
            if source in feeds.demoted:
                yield Message(
                    "{source} is asked last for {name} {why}. It is probed daily. See `source_order`.",
                    source=source,
                    name=name,
                    why=tuned.why,
                )
            elif tuned.value and source in feeds.fixed_order:
                yield Message(
                    "{source} keeps its place for {name} by `source_order`. It has been in doubt {why}.",
                    source=source,
                    name=name,
                    why=tuned.why,
                )
            elif not tuned.value:
                yield Message("{source} has its place for {name} again {why}.", source=source, name=name, why=tuned.why)
        if feeds.lateness:
            moment = feeds.first_try(feeds.clock.last_finished_day)
            yield Message(
                "{name} is first tried at {moment:%H:%M}, for {source}: {why}.",
                name=name,
                moment=moment,
                source=feeds.ranked[0].source.name,
                why=feeds.lateness.why,
            )
    for source, tuned in tuning.pace.items():
        yield Message(
            "{source} is asked at {share:.0%} of its rate: {why}.", source=source, share=tuned.value, why=tuned.why
        )
