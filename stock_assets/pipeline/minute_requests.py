"""Collecting the minute bars of just the securities and days that studies lacked."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date, timedelta

import pyarrow as pa

from stock_assets.collector.buffer import PieceBuffer
from stock_assets.collector.source import Blocked, FetchError, FetchRequest, NotThere, SourceFeed
from stock_assets.datasets import minute_kline
from stock_assets.datasets.batches.columns import on_days
from stock_assets.datasets.batches.layouts import Piece
from stock_assets.pipeline.cleaning import CleaningStage
from stock_assets.pipeline.deliveries import delivered
from stock_assets.pipeline.planning.feeds import DatasetFeeds
from stock_assets.storage.reading.reader import Reader
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

MINUTE_BARS = minute_kline.DATASET
# One request asks for days within this span. Their five-minute bars fit in one of BaoStock's pages.
_LONGEST_SPAN = timedelta(days=55)
_REQUESTS_A_COMMIT = 200
_NOT_STORED = """SELECT DISTINCT symbol, trade_date FROM wanted ANTI JOIN minute_kline USING (symbol, trade_date)
    ORDER BY trade_date DESC, symbol"""
DaysBySymbol = dict[str, list[date]]


@dataclass
class MinutesCollected:
    """It counts stock-days."""

    wanted: int
    stored: int = 0
    # These say why the rest did not come.
    reasons: list[str] = field(default_factory=list)


def not_stored(reader: Reader, wanted: pa.Table) -> DaysBySymbol:
    """A day whose stored bars disagree with its daily bar is left out, since asking again would bring the same."""
    days: DaysBySymbol = defaultdict(list)
    if wanted.num_rows:
        dates = wanted["trade_date"].to_pylist()
        for row in reader.over(min(dates), max(dates), wanted=wanted)(_NOT_STORED, {}).to_pylist():
            days[row["symbol"]].insert(0, row["trade_date"])
    return days


def feeds_for_requests(feeds: DatasetFeeds) -> list[SourceFeed]:
    """Returns the feeds that take one security at a time, with those that reach furthest back first."""
    offered = [
        SourceFeed(source, feed)
        for source in feeds.sources
        for feed in source.feeds
        if feed.dataset == MINUTE_BARS.name and not feed.is_bulk and source.delivers(feed)
        if source.is_synthetic == feeds.store.home.is_synthetic
    ]
    return sorted(offered, key=lambda offer: (offer.source.is_remote, offer.feed.depth is not None))


def collect_minutes(cleaning: CleaningStage, wanted: pa.Table) -> MinutesCollected:
    """Asks each feed in turn. A block, or the end of a day's budget, ends the collection, and what came is stored."""
    cleaning.progress.working_as("collector")
    feeds = cleaning.sources.feeds(MINUTE_BARS)
    offered = feeds_for_requests(feeds)
    lacking = not_stored(cleaning.reader, wanted)
    outcome = MinutesCollected(sum(map(len, lacking.values())))
    if lacking and not offered:
        raise StockAssetsError(Message("No source in config.json has minute bars. Add baostock, or import them."))
    for source_feed in offered:
        is_blocked = _ask(cleaning, source_feed, list(_requests(lacking, *feeds.span_of(source_feed))), outcome)
        lacking = not_stored(cleaning.reader, wanted)
        if is_blocked:
            break
    outcome.stored = outcome.wanted - sum(map(len, lacking.values()))
    return outcome


def _requests(lacking: DaysBySymbol, oldest: date, newest: date) -> Iterator[tuple[str, list[date]]]:
    for symbol, days in lacking.items():
        group: list[date] = []
        for day in (day for day in days if oldest <= day <= newest):
            if group and day - group[0] > _LONGEST_SPAN:
                yield symbol, group
                group = []
            group.append(day)
        if group:
            yield symbol, group


def _ask(
    cleaning: CleaningStage, source_feed: SourceFeed, requests: list[tuple[str, list[date]]], outcome: MinutesCollected
) -> bool:
    """Returns whether the source has blocked us."""
    source = source_feed.source.name
    count = cleaning.progress.counter(
        Message("Collecting {dataset} from {source}", dataset=MINUTE_BARS.name, source=source)
    )
    tables: list[pa.Table] = []
    is_blocked = False
    for done, (symbol, days) in enumerate(requests):
        count(done, len(requests))
        try:
            table = source_feed.fetch(FetchRequest((symbol,), days[0], days[-1], cleaning.clock.calendar))
            tables.append(on_days(table, "_day", days))
        except NotThere:
            continue
        except FetchError as error:
            outcome.reasons.append(Message("{source}: {error}", source=source, error=error))
            is_blocked = isinstance(error, Blocked)
        if is_blocked:
            break
        if len(tables) == _REQUESTS_A_COMMIT:
            _store(cleaning, source_feed, tables)
            tables = []
    _store(cleaning, source_feed, tables)
    return is_blocked


def _store(cleaning: CleaningStage, source_feed: SourceFeed, tables: Iterable[pa.Table]) -> None:
    pieces: list[Piece] = []
    buffer = PieceBuffer(pieces.append)
    for table in tables:
        if table.num_rows:
            buffer.add(source_feed.layout, table)
    buffer.flush()
    if pieces:
        cleaning.writer.commit(delivered(cleaning, MINUTE_BARS, [pieces]))
