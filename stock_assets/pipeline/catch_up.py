"""Collecting the days that were missed."""

from collections.abc import Sequence
from datetime import date

from stock_assets.datasets.declaration import Dataset
from stock_assets.market.calendar import describe_days
from stock_assets.pipeline.ingest import Ingest
from stock_assets.pipeline.planning.attempts import forget_attempts, note_attempts
from stock_assets.pipeline.planning.feeds import DatasetFeeds
from stock_assets.pipeline.planning.gaps import Gaps
from stock_assets.storage.catalog.catalog import Catalog
from stock_assets.text.messages import Message

# A feed of one day at a time is asked for this many days together. One of a stock at a time has this many on a page.
DAYS_BY_DAY = 60
DAYS_BY_STOCK = 620


def blocks(feeds: DatasetFeeds, days: Sequence[date]) -> list[list[date]]:
    """Splits the days into those that are collected and published together, newest first."""
    first = next(iter(feeds.history_feeds), None)
    if not first or not first.source.is_remote:
        return [list(days)]
    size = DAYS_BY_DAY if first.feed.is_by_day else DAYS_BY_STOCK
    return [list(days[max(0, end - size) : end]) for end in range(len(days), 0, -size)]


def fill(ingest: Ingest, dataset: Dataset, days: Sequence[date], is_retry: bool = False) -> None:
    """Ingests the days, and counts an attempt at each. It stops when the sources block us."""
    if not days:
        return
    sources = ingest.collection.sources
    for number, block in enumerate(blocks(sources.feeds(dataset), days)):
        if number and sources.feeds(dataset).why_blocked():
            return
        _fill_block(ingest, dataset, block, is_retry)


def _fill_block(ingest: Ingest, dataset: Dataset, days: Sequence[date], is_retry: bool) -> None:
    sources = ingest.collection.sources
    catalog = sources.store.catalog
    journal = sources.store.journal
    clock = sources.clock
    note_attempts(journal, dataset.name, () if is_retry else days, clock.now())
    rows_before = catalog.rows_by_day(dataset.raw.name, days[0], days[-1])
    fetched = _awaiting_cleaning(catalog, dataset, days)
    wanted = [day for day in days if day not in fetched]
    if wanted:
        ingest.collection.progress.say(
            Message("Collecting {dataset} for {days}", dataset=dataset.name, days=describe_days(wanted, 2))
        )
    ingest.run(dataset, days, fetched=fetched)

    lacking = Gaps(sources.feeds(dataset)).between(days[0], days[-1])
    forget_attempts(journal, dataset.name, set(days) - set(lacking))
    # An attempt that brought more of a day does not count against it.
    rows = catalog.rows_by_day(dataset.raw.name, days[0], days[-1])
    advanced = [day for day in lacking if rows.get(day, 0) > rows_before.get(day, 0)]
    forget_attempts(journal, dataset.name, advanced)
    note_attempts(journal, dataset.name, advanced, clock.now())


def _awaiting_cleaning(catalog: Catalog, dataset: Dataset, days: Sequence[date]) -> set[date]:
    """Returns the days that an earlier run collected and did not get to clean. They are not fetched again."""
    first = days[0]
    last = days[-1]
    stored = catalog.rows_by_day(dataset.raw.name, first, last).keys() - catalog.damaged_days(dataset.raw.name)
    cleaned = catalog.verdicts(dataset.name, first, last)
    return {
        day
        for day, delivery in catalog.verdicts(dataset.raw.name, first, last).items()
        if day in stored and delivery.is_collected and not delivery.is_not_renewed
        if day not in cleaned or delivery.sequence > cleaned[day].sequence
    }
