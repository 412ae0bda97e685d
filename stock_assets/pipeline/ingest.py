"""The one way from a source to a table: collect, store the raw rows, clean, and store what passes.

The assets take `collect` and `clean` as two steps, and their I/O managers commit. Everything else calls `run`.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import groupby

from stock_assets.datasets.declaration import Dataset
from stock_assets.market.calendar import Calendar, describe_days
from stock_assets.pipeline.cleaning import CleaningStage
from stock_assets.pipeline.collection import CollectionStage, refusal
from stock_assets.pipeline.shortfalls import collection_shortfalls
from stock_assets.pipeline.writer import Batch
from stock_assets.storage.catalog.records import Verdict
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message


class CollectionFailed(StockAssetsError):
    """No source could be read for any of the days. That has been recorded against each of them."""


@dataclass(frozen=True)
class Ingested:
    cleaned: list[Batch]
    # These are the days that were asked for and did not arrive, each with the reason.
    shortfalls: list[Verdict]


@dataclass(frozen=True)
class Ingest:
    collection: CollectionStage
    cleaning: CleaningStage

    def collect(self, dataset: Dataset, days: Sequence[date], since: date | None = None) -> Batch:
        """Asks the sources for the days that they can give. For records, `since` says how far back they are wanted."""
        available = self._available(dataset, days)
        if not available:
            return Batch(dataset.raw, [], [])
        return self.collection.collect_days(dataset, available, since)

    def clean(
        self, dataset: Dataset, days: Sequence[date], is_collected: bool = True, version: int | None = None
    ) -> Iterator[Batch]:
        """Yields the cleaned days, a stretch at a time. Each batch must be committed before the next is asked for.

        `is_collected` says that the sources have just been asked. A day that they no longer gave is then left alone,
        because cleaning its old rows again would look as if new ones had come.
        """
        catalog = self.cleaning.reader.store.catalog
        if is_collected:
            days = self._available(dataset, days)
        if not days:
            return
        if not dataset.is_by_day:
            newest = catalog.newest_verdict(dataset.raw.name)
            if newest:
                days = [newest.day]
        if is_collected:
            deliveries = catalog.verdicts(dataset.raw.name, days[0], days[-1])
            not_renewed = {day for day, verdict in deliveries.items() if verdict.is_not_renewed}
            days = [day for day in days if day not in not_renewed]
        version = catalog.version() if version is None else version
        for stretch in stretches(self.cleaning.clock.calendar, dataset, days):
            yield self.cleaning.clean_stored(dataset, stretch, version)

    def run(
        self, dataset: Dataset, days: Sequence[date], since: date | None = None, fetched: Collection[date] = ()
    ) -> Ingested:
        """Collects, cleans and commits the days. Those in `fetched` have their raw rows already."""
        writer = self.collection.writer
        raw = writer.commit(self.collect(dataset, [day for day in days if day not in fetched], since))
        cleaned = [writer.commit(batch) for batch in self.clean(dataset, days)]
        shortfalls = collection_shortfalls(self.collection.sources, dataset, days)
        writer.note_shortfalls(shortfalls)

        attempts = [verdict for verdict in (*raw.verdicts, *raw.not_renewed) if verdict.state != "lost"]
        if attempts and all(verdict.state == "failed" for verdict in attempts):
            when = describe_days([verdict.day for verdict in attempts], 1)
            raise CollectionFailed(
                Message(
                    "Could not collect {dataset} for {when}: {reason}.",
                    dataset=dataset.name,
                    when=when,
                    reason=attempts[-1].reason,
                )
            )
        return Ingested(cleaned, shortfalls)

    def _available(self, dataset: Dataset, days: Sequence[date]) -> list[date]:
        feeds = self.collection.sources.feeds(dataset)
        return [day for day in days if not refusal(feeds, day)]


def stretches(calendar: Calendar, dataset: Dataset, days: Sequence[date]) -> list[list[date]]:
    """Groups the days that are neighbours in one file, since cleaning takes all between its first day and its last.

    A day that is no trading day is dropped. An index's history may just have shown that it was a holiday.
    """
    if not dataset.is_by_day or not days:
        return [[day] for day in days]
    wanted = set(days)
    runs = groupby(calendar.days(min(days), max(days)), key=wanted.__contains__)
    return [span for is_wanted, run in runs if is_wanted for span in dataset.by_span(run)]
