"""Collecting: from the sources to the raw layer."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import date, timedelta
from functools import partial

from stock_assets.collector.collect import Collection
from stock_assets.collector.coverage import CoverageTracker
from stock_assets.collector.source import FetchError, FetchRequest, SourceFeed
from stock_assets.collector.web.reply_cache import ReplyCache
from stock_assets.datasets.batches.layouts import Piece
from stock_assets.datasets.declaration import UNDATED, Dataset
from stock_assets.datasets.outcome import Coverage, Detail
from stock_assets.market.calendar import ONE_DAY, PROBABLY_A_HOLIDAY
from stock_assets.pipeline.cross_check import CrossCheck
from stock_assets.pipeline.expected_stocks import coverage_tracker
from stock_assets.pipeline.experience import ExperienceRecorder
from stock_assets.pipeline.planning.feeds import DatasetFeeds
from stock_assets.pipeline.point_in_time import last_collected
from stock_assets.pipeline.progress import Progress
from stock_assets.pipeline.sources import Sources
from stock_assets.pipeline.workers.task_folder import shared
from stock_assets.pipeline.writer import Batch, Writer
from stock_assets.storage.catalog.catalog import Catalog
from stock_assets.storage.catalog.records import USABLE, Verdict
from stock_assets.storage.files import unique_name
from stock_assets.storage.reading.raw import raw_pieces
from stock_assets.storage.reading.reader import Reader
from stock_assets.storage.writing.draft import Draft
from stock_assets.storage.writing.merge import Change
from stock_assets.text.messages import Message, joined, name_some

# Records are asked for from this long before their last collection, since vendors add some late.
OVERLAP = timedelta(days=30)
ONLY_THE_LATEST = Message("its sources keep only the latest day")
LOST = Message("its sources keep only the latest day, and this one was not collected in time")


@dataclass(frozen=True)
class CollectionStage:
    reader: Reader
    writer: Writer
    sources: Sources
    progress: Progress
    # These are the first and the last day of the backfill that this run is a part of.
    horizon: tuple[date, date] | None = None

    def collect_days(self, dataset: Dataset, days: list[date], since: date | None = None) -> Batch:
        """Collects days that the sources can give. For records, `since` says how far back they are wanted."""
        self.progress.working_as("collector")
        feeds = self.sources.feeds(dataset)
        raw = dataset.raw
        store = self.reader.store
        draft = self.writer.draft(raw)
        try:
            attempts = self._collect(feeds, days, since, draft)
        except FetchError as error:
            attempts = [Verdict(raw.name, day, "failed", str(error)) for day in days]
        except BaseException:
            draft.discard()
            raise
        sources = {staged.layout.partition(".")[0] for staged in draft.files if staged.layout}
        label = "synthetic" if store.home.is_synthetic else ",".join(sorted(sources))
        # Rows with an unreadable date belong to no day, so each collection replaces the last one's.
        change = Change(draft, {*draft.rows_by_day, UNDATED} if draft.files else [], "replace", label)

        # A source that no longer has a day takes nothing away from what was collected of it.
        stored = _stored_days(store.catalog, dataset, days)
        verdicts = [attempt for attempt in attempts if attempt.is_usable or attempt.day not in stored]
        not_renewed = [attempt for attempt in attempts if not attempt.is_usable and attempt.day in stored]
        return Batch(raw, [change], [*verdicts, *_missed_days(feeds, days[0])], not_renewed=not_renewed)

    def _collect(self, feeds: DatasetFeeds, days: list[date], since: date | None, draft: Draft) -> list[Verdict]:
        store = self.reader.store
        clock = feeds.clock
        dataset = feeds.dataset
        feeds.require_one_kind_of_data()
        earlier = store.catalog.verdicts(dataset.raw.name, days[0], days[-1])
        cut_short = [day for day in days if day in earlier and (earlier[day].detail.coverage or Coverage()).unanswered]
        is_resuming = bool(cut_short) or any(day not in earlier or earlier[day].state == "failed" for day in days)
        job = self.writer.correlation_id or unique_name()
        replies = ReplyCache(store.home.path / "answers", job, self.horizon, is_resuming)
        replies.forget_old()
        collection = Collection(
            dataset,
            coverage_tracker(self.reader, feeds, days),
            clock.calendar,
            feeds.span_of,
            clock.last_finished_day,
            feeds.watched,
            feeds.is_whole_market,
            replies,
            self.progress.counter,
            None if dataset.is_by_day else _records_since(feeds, since),
        )
        if feeds.settings.workers.broker_url:
            collection.share = partial(_shared, feeds, replies)
        check = CrossCheck(feeds, collection, self.reader.duck, self.horizon[1] if self.horizon else days[-1])
        recorder = ExperienceRecorder(feeds)

        def keep(piece: Piece) -> None:
            draft.add(piece.table, piece.layout)
            check.note(piece)

        with_rows = [day for day in cut_short if earlier[day].is_usable]
        held = raw_pieces(store, dataset, with_rows, store.catalog.version()) if with_rows else ()
        collection.run(feeds.ranked, keep, held)
        for series in collection.index_series:
            clock.observe(clock.calendar.evidence(series))
        coverage = collection.tracker.coverage(dataset.is_dense)
        rows = draft.rows_by_day
        check.add_findings([ranked for ranked in feeds.ranked if ranked.source.name not in feeds.demoted], coverage)
        is_quiet = dataset.is_dense and dataset.is_by_day and collection.has_replies
        holidays = [day for day in days if is_quiet and not rows[day] and clock.calendar.is_provisional(day)]
        # A holiday is no fault of the sources.
        if holidays != days:
            self.sources.note_experience(recorder.experience(collection, draft, coverage, check.parties))
        return [
            Verdict(dataset.raw.name, day, "missing", PROBABLY_A_HOLIDAY)
            if day in holidays
            else _verdict(feeds, collection.tracker, day, rows[day], coverage[day])
            for day in days
        ]


def why_too_early(feeds: DatasetFeeds, day: date) -> str | None:
    """Says why a day cannot be collected yet, if it cannot."""
    if day > feeds.clock.last_finished_day:
        return Message("trading has not finished")
    if not feeds.why_not and feeds.clock.now() < (ready := feeds.ready_at(day)):
        return Message(
            "{source} publishes it at {ready:%m-%d %H:%M} Shanghai time",
            source=feeds.ranked[0].source.name,
            ready=ready,
        )
    return None


def refusal(feeds: DatasetFeeds, day: date) -> Verdict | None:
    """Says why no source can be asked for the day now. That is no attempt, so it is never recorded."""
    dataset = feeds.dataset
    why = feeds.why_not
    if why:
        return Verdict(dataset.name, day, "missing", why)
    if not dataset.is_by_day:
        return None
    why = why_too_early(feeds, day)
    if why:
        return Verdict(dataset.name, day, "missing", why)
    if day >= feeds.oldest_day:
        return None
    if dataset.history == "snapshot":
        return Verdict(dataset.name, day, "lost", ONLY_THE_LATEST)
    return Verdict(dataset.name, day, "missing", Message("no source goes back so far"))


def _shared(
    feeds: DatasetFeeds, replies: ReplyCache, source_feed: SourceFeed, requests: list[FetchRequest]
) -> AbstractContextManager[object]:
    task = {
        "dataset": source_feed.feed.dataset,
        "layout": source_feed.layout,
        "job": replies.job,
        "horizon": replies.horizon and list(map(str, replies.horizon)),
        "is_resuming": replies.is_resuming,
        "watchlist": requests[0].watchlist,
        "requests": [(str(request.symbol), str(request.first), str(request.last)) for request in requests],
    }
    return shared(feeds.store.home, feeds.settings.workers, "collection", task)


def _verdict(feeds: DatasetFeeds, tracker: CoverageTracker, day: date, rows: int, coverage: Coverage) -> Verdict:
    name = feeds.dataset.raw.name
    detail = Detail(coverage=coverage)
    if rows:
        return Verdict(name, day, "published", detail=detail)
    if _had_nothing_to_report(feeds, tracker, day):
        return Verdict(name, day, "empty", detail=detail)
    if tracker.has_failed(day):
        whom = (
            Message("nothing came for {missing}; ", missing=name_some(coverage.missing))
            if coverage.unanswered and coverage.missing
            else ""
        )
        return Verdict(name, day, "failed", whom + joined("; ", tracker.causes.values()))
    sources = joined(" and ", dict.fromkeys(source_feed.source.name for source_feed in feeds.ranked))
    lacking = Message("; nothing came for {missing}", missing=name_some(coverage.missing)) if coverage.missing else ""
    return Verdict(
        name,
        day,
        "missing",
        Message("no rows for the day came from {sources}{lacking}", sources=sources, lacking=lacking),
    )


def _had_nothing_to_report(feeds: DatasetFeeds, tracker: CoverageTracker, day: date) -> bool:
    """A day without rows is missing, unless the calendar or a source's own answer shows that it has none."""
    dataset = feeds.dataset
    if dataset.is_by_day and feeds.store.catalog.rows_by_day(dataset.name, day, day):
        return False
    if dataset.trusts_an_empty_reply:
        return tracker.is_settled(day)
    return dataset.is_closed_on(day)


def _records_since(feeds: DatasetFeeds, wanted: date | None) -> date:
    newest = last_collected(feeds.store.catalog, feeds.dataset.name)
    if wanted and feeds.only:
        return wanted
    return min(wanted or date.max, newest - OVERLAP if newest else feeds.settings.history_start)


def _stored_days(catalog: Catalog, dataset: Dataset, days: Sequence[date]) -> set[date]:
    raw = catalog.states(dataset.raw.name, days[0], days[-1])
    cleaned = catalog.states(dataset.name, days[0], days[-1])
    return {day for day in days if raw.get(day) in USABLE and cleaned.get(day) in USABLE}


def _missed_days(feeds: DatasetFeeds, first: date) -> list[Verdict]:
    """Returns the days of a snapshot dataset since its first collection that can no longer be had."""
    dataset = feeds.dataset
    if dataset.history != "snapshot":
        return []
    earlier = feeds.store.catalog.verdicts(dataset.raw.name, feeds.settings.history_start, first - ONE_DAY)
    began = min((day for day, verdict in earlier.items() if verdict.state != "lost"), default=first)
    days = feeds.clock.calendar.days(began, min(first, feeds.newest_ready_day()) - ONE_DAY)
    missed = [day for day in days if day not in earlier or earlier[day].state in ("missing", "failed")]
    return [Verdict(name, day, "lost", LOST) for day in missed for name in (dataset.raw.name, dataset.name)]
