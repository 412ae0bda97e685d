"""Noting what a collection met, probing the demoted sources, and saying what has been learned."""

import random
from collections.abc import Iterator, Mapping
from datetime import date, timedelta

from stock_assets.collector.collect import Collection
from stock_assets.collector.traffic import Traffic
from stock_assets.datasets import collected
from stock_assets.datasets.batches import Coverage
from stock_assets.datasets.batches.experience import Experience
from stock_assets.market.clock import CLOSING_BELL, at
from stock_assets.orchestrator.platform import Platform
from stock_assets.orchestrator.steps.cleaning import cleaner_for
from stock_assets.orchestrator.steps.supply import LONGEST_DELAY, Supply
from stock_assets.orchestrator.steps.work import Work
from stock_assets.storage.draft import Draft
from stock_assets.storage.experience import recall

PROBED_STOCKS = 10


class Observer:
    """Of one collection."""

    def __init__(self, work: Work, supply: Supply) -> None:
        self.work, self.supply, self.began = work, supply, work.platform.clock()
        self.sources = {offer.source.name: offer.source for offer in supply.offers}
        for source in self.sources.values():
            source.traffic = Traffic(source.traffic.pace, work.platform.settings.learning)

    def probe(self, collection: Collection) -> list[Experience]:
        """Once a day, and of the newest day."""
        platform, dataset, roll = self.work.platform, self.supply.dataset, collection.roll
        if not self.supply.demoted or (dataset.is_by_day and roll.days[-1] < self.supply.newest_ready_day()):
            return []
        today, cleaner = str(self.began.date()), cleaner_for(platform, dataset)
        known = recall(platform.store.catalog, self.began)
        done = {each.source for each in known if (each.dataset, each.kind, each.day) == (dataset.name, "probed", today)}
        candidates = roll.symbols[roll.came[:, -1] & roll.is_listed].tolist()
        sample = random.Random(today).sample(candidates, min(PROBED_STOCKS, len(candidates)))
        for name in set(self.supply.demoted) - done:
            offers = [offer for offer in self.supply.offers if offer.source.name == name]
            cleaner.sent[name] = 0
            if pieces := collection.sample(sample, roll.days[-1:], offers):
                cleaner.clean(pieces)
        return cleaner.experience("probed", self.work.by.timestamp)

    def note(self, collection: Collection, draft: Draft, coverage: Mapping[date, Coverage], compared: set[str]) -> None:
        name, first = self.supply.dataset.name, self.supply.offers[0].source.name
        late_at = self._late_at(draft, coverage)
        entries = self.probe(collection)
        for source, traffic in ((source, each.traffic) for source, each in self.sources.items()):
            own = list(coverage.values()) if source in compared else []
            entry = Experience(
                *(source, name, "asked", self.work.by.timestamp),
                compared=sum(each.compared for each in own),
                disagreed=sum(len(each.disagreements) for each in own),
                requests=traffic.requests,
                failed=traffic.failed,
                blocks=traffic.blocks,
                slowed_to=traffic.slowed_to,
                late_at_minutes=late_at if source == first else None,
            )
            entries += [entry] * any(entry[4:])
        self.work.platform.note_experience(entries)

    def _late_at(self, draft: Draft, coverage: Mapping[date, Coverage]) -> int | None:
        supply, day, source = self.supply, max(coverage), self.supply.offers[0].source
        is_timely = timedelta(0) <= self.began - supply.ready_at(day) <= LONGEST_DELAY
        if not (supply.dataset.is_by_day and supply.dataset.is_dense and is_timely) or source.traffic.failed:
            return None
        own = (staged for staged in draft.files if str(staged.layout).partition(".")[0] == source.name)
        if 2 * sum(staged.rows_by_day.get(day, 0) for staged in own) >= coverage[day].expected:
            return None
        return int((self.began - at(day, CLOSING_BELL)).total_seconds() // 60)


def explanations(platform: Platform) -> Iterator[str]:
    lessons = platform.lessons
    if not (lessons.standing or lessons.pace or lessons.first_try):
        return
    for supply in (each for dataset in collected() if not (each := Supply(platform, dataset)).why_not):
        name, sources = supply.dataset.name, {offer.source.name for offer in supply.offers}
        for (source, dataset), lesson in lessons.standing.items():
            if dataset != name or source not in sources or len(sources) == 1:
                continue
            if source in supply.demoted:
                yield f"{source} is asked last for {name} {lesson.why}. It is probed daily. See `source_order`."
            elif lesson.value and source in supply.fixed_order:
                yield f"{source} keeps its place for {name} by `source_order`. It has been in doubt {lesson.why}."
            elif not lesson.value:
                yield f"{source} has its place for {name} again {lesson.why}."
        if supply.lateness:
            moment = supply.first_try(platform.last_finished_day)
            yield f"{name} is first tried at {moment:%H:%M}, for {supply.offers[0].source.name}: {supply.lateness.why}."
    for source, lesson in lessons.pace.items():
        yield f"{source} is asked at {lesson.value:.0%} of its rate: {lesson.why}."
