"""Reading stored bars again, to catch a vendor that has rewritten them."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from datetime import date

import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.collector.buffer import PieceBuffer
from stock_assets.collector.source import Blocked, FetchError, FetchRequest, SourceFeed
from stock_assets.datasets import primary
from stock_assets.datasets.batches.columns import on_days
from stock_assets.datasets.batches.layouts import LIVE, Piece
from stock_assets.market.calendar import ONE_DAY
from stock_assets.pipeline.cleaning import CleaningStage, cleaner_for
from stock_assets.pipeline.deliveries import delivered
from stock_assets.pipeline.overrides import Overrides
from stock_assets.pipeline.planning.attempts import attempts_at, note_attempts
from stock_assets.pipeline.planning.feeds import DatasetFeeds
from stock_assets.pipeline.progress import Progress
from stock_assets.pipeline.writer import Batch
from stock_assets.storage.reading.reader import Reader
from stock_assets.storage.writing.blending import is_same_row
from stock_assets.text.bundled import sql_text
from stock_assets.text.messages import Message, name_some

BARS = primary()
# More of one stock's closes than this differ when a source has begun to send adjusted prices.
MOST_CLOSES = 20
_WINDOW = "recheck days"
_HISTORY = "recheck stocks"
_STOCKS = "SELECT symbol, min(trade_date), max(trade_date) FROM kline GROUP BY symbol ORDER BY hash(symbol)"


def history_feed(feeds: DatasetFeeds) -> SourceFeed | None:
    """Returns the feed from which stored bars are read again, if they are."""
    wanted = feeds.settings.recheck
    source_feed = next(
        (ranked for ranked in feeds.ranked if ranked.feed.depth is None and ranked.feed.batch == 1), None
    )
    if feeds.why_not or not source_feed or not (wanted.days or wanted.stocks):
        return None
    return source_feed if wanted.requests or not source_feed.source.is_remote else None


def recheck(cleaning: CleaningStage, last: date) -> Batch | None:
    """Reads the published days up to `last` again. Returns the commit, if any bar differs."""
    cleaning.progress.working_as("collector")
    feeds = cleaning.sources.feeds(BARS)
    catalog = cleaning.reader.store.catalog
    verdicts = catalog.verdicts(BARS.name, last=last)
    days = sorted(
        day for day in catalog.rows_by_day(BARS.name, last=last) if day in verdicts and verdicts[day].is_usable
    )
    if not days or not (source_feed := history_feed(feeds)):
        return None
    try:
        feeds.require_one_kind_of_data()
    except FetchError:
        return None
    pieces: list[Piece] = []
    buffer = PieceBuffer(pieces.append)
    with source_feed.source.spending_at_most(feeds.settings.recheck.requests):
        for table in _read_again(cleaning.reader, cleaning.progress, feeds, source_feed, days):
            buffer.add(source_feed.layout, table)
    buffer.flush()
    changed = [
        differing
        for piece in pieces
        if (differing := _differing(cleaning.reader, cleaning.progress, feeds, piece)).table.num_rows
    ]
    if not (changed):
        return None
    batch = delivered(cleaning, BARS, [changed])
    # A few rows do not speak for their days.
    batch.verdicts = [verdicts[day] for day in sorted(batch.changes[0].days)]
    return cleaning.writer.commit(batch)


def _turns(
    reader: Reader, feeds: DatasetFeeds, source_feed: SourceFeed, days: list[date]
) -> list[tuple[str, FetchRequest]]:
    """Lists the trailing window, and then the sample's history. In each, those that have waited longest go first."""
    wanted = feeds.settings.recheck
    columns = reader.over(last=days[-1])(_STOCKS, {}).to_pydict().values()
    spans = {symbol: (first, last) for symbol, first, last in zip(*columns, strict=True)}

    def in_turn(task: str) -> list[str]:
        tried = attempts_at(feeds.store.journal, task)
        return sorted(spans, key=lambda symbol: str(tried[symbol].last_at) if symbol in tried else "")

    start = days[-min(wanted.days, len(days))] if wanted.days else date.max
    recent = [symbol for symbol in in_turn(_WINDOW) if spans[symbol][1] >= start]
    if source_feed.source.is_remote:
        recent.sort(key=lambda symbol: symbol not in feeds.settings.watchlist)
        recent = recent[: max(wanted.requests // 2, wanted.requests - wanted.stocks)]
    turns = [(_WINDOW, symbol, start, days[-1]) for symbol in recent]
    for symbol in in_turn(_HISTORY)[: wanted.stocks]:
        turns.append((_HISTORY, symbol, date.min, start - ONE_DAY if symbol in recent else days[-1]))
    return [
        (task, FetchRequest((s,), max(first, spans[s][0]), last, feeds.clock.calendar))
        for task, s, first, last in turns
    ]


def _read_again(
    reader: Reader, progress: Progress, feeds: DatasetFeeds, source_feed: SourceFeed, days: list[date]
) -> Iterator[pa.Table]:
    turns = _turns(reader, feeds, source_feed, days)
    count = progress.counter(Message("Reading bars again from {source}", source=source_feed.source.name))
    done: list[tuple[str, str]] = []
    failures = []
    for task, request in turns:
        count(len(done), len(turns))
        try:
            wanted = days[bisect_left(days, request.first) : bisect_right(days, request.last)]
            if wanted:
                yield on_days(source_feed.fetch(request), "_day", wanted)
        except Blocked:
            break
        except FetchError:
            failures.append(request.symbol)
        done.append((task, request.symbol))
    for task in (_WINDOW, _HISTORY):
        note_attempts(
            feeds.store.journal, task, [symbol for done_task, symbol in done if done_task == task], feeds.clock.now()
        )
    unread = (
        Message(" {count:,} could not be read: {failures}.", count=len(failures), failures=name_some(failures))
        if failures
        else ""
    )
    progress.say(
        Message(
            "Read the bars of {count:,} stocks again.{unread}", count=len({symbol for _, symbol in done}), unread=unread
        )
    )


def _differing(reader: Reader, progress: Progress, feeds: DatasetFeeds, piece: Piece) -> Piece:
    """Returns the raw rows that pass the rules, and would change or add a bar."""
    cleaner = cleaner_for(BARS, feeds.store, feeds.settings, feeds.clock)
    rows = Overrides(reader, BARS).unaffected(cleaner.clean([piece])[0])
    if not rows.num_rows:
        return Piece(piece.layout, piece.table.slice(0, 0))
    exact = " AND ".join(f"coalesce(new.{column.name} = old.{column.name}, true)" for column in BARS.compared)
    query = sql_text("cleaning/rewritten").format(same=is_same_row(BARS), exact=exact)
    collected = [cleaner.source_label, *(source.name + LIVE * source.has_files for source in feeds.sources)]
    numbered = piece.table.select(["_symbol", "_day"]).append_column("_row", pa.arange(0, piece.table.num_rows))
    read = reader.over(*pc.min_max(rows["trade_date"]).as_py().values(), arriving=rows, numbered=numbered)
    differences = read(query, {"collected": collected})
    is_sound = pc.less_equal(differences["closes"], MOST_CLOSES)
    doubted = differences.filter(pc.invert(is_sound))["symbol"].unique().to_pylist()
    if doubted:
        progress.say(
            Message(
                "Warning: {source} now gives over {most_closes} other closes for {doubted}, which may be adjusted "
                "prices. They are not stored. `stock-assets run --from` would take them.",
                source=piece.source,
                most_closes=MOST_CLOSES,
                doubted=name_some(doubted),
            )
        )
    return Piece(piece.layout, piece.table.take(differences.filter(is_sound)["_row"]))
