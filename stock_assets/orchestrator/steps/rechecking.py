"""Reading stored bars again, to catch a vendor that has rewritten them."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from datetime import date

import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.bundled import sql_text
from stock_assets.cleaner.gate import name_some
from stock_assets.collector.buffer import PieceBuffer
from stock_assets.collector.source import Ask, FetchError, Offer
from stock_assets.collector.web.host import Blocked
from stock_assets.datasets import dataset_named
from stock_assets.datasets.batches import Piece
from stock_assets.datasets.batches.columns import on_days
from stock_assets.market.calendar import ONE_DAY
from stock_assets.orchestrator.platform import Platform
from stock_assets.orchestrator.steps.attempts import attempts_at, note_attempts
from stock_assets.orchestrator.steps.cleaning import cleaner_for
from stock_assets.orchestrator.steps.deliveries import delivered
from stock_assets.orchestrator.steps.overrides import Overrides
from stock_assets.orchestrator.steps.supply import Supply
from stock_assets.orchestrator.steps.work import Batch, Work
from stock_assets.storage.blending import is_same_row

BARS = dataset_named("kline")
# More of one stock's closes than this differ when a source has begun to send adjusted prices.
MOST_CLOSES = 20
_WINDOW, _HISTORY = "recheck days", "recheck stocks"
_STOCKS = "SELECT symbol, min(trade_date), max(trade_date) FROM kline GROUP BY symbol ORDER BY hash(symbol)"


def history_offer(platform: Platform) -> Offer | None:
    supply, wanted = Supply(platform, BARS), platform.settings.recheck
    offer = next((each for each in supply.offers if each.feed.depth is None and each.feed.batch == 1), None)
    if supply.why_not or not offer or not (wanted.days or wanted.stocks):
        return None
    return offer if wanted.requests or not offer.source.is_remote else None


def recheck(work: Work, last: date) -> Batch | None:
    """Of the published days up to `last`. Returns the commit, if any bar differs."""
    platform, catalog, work.pulse.agent = work.platform, work.platform.store.catalog, "collector"
    verdicts = catalog.verdicts(BARS.name, last=last)
    days = sorted(
        day for day in catalog.rows_by_day(BARS.name, last=last) if day in verdicts and verdicts[day].is_usable
    )
    if not days or not (offer := history_offer(platform)):
        return None
    try:
        Supply(platform, BARS).require_one_kind_of_data()
    except FetchError:
        return None
    pieces: list[Piece] = []
    buffer = PieceBuffer(pieces.append)
    with offer.source.spending_at_most(platform.settings.recheck.requests):
        for table in _read_again(work, offer, days):
            buffer.add(offer.layout, table)
    buffer.flush()
    if not (changed := [found for piece in pieces if (found := _differing(work, piece)).table.num_rows]):
        return None
    batch = delivered(work, BARS, [changed])
    # A few rows do not speak for their days.
    batch.verdicts = [verdicts[day] for day in sorted(batch.changes[0].days)]
    return work.commit(batch)


def _turns(work: Work, offer: Offer, days: list[date]) -> list[tuple[str, Ask]]:
    """The trailing window, and then the sample's history. In each, those that have waited longest come first."""
    platform, wanted = work.platform, work.platform.settings.recheck
    found = work.reader(last=days[-1])(_STOCKS, {}).to_pydict().values()
    spans = {symbol: (first, last) for symbol, first, last in zip(*found, strict=True)}

    def in_turn(task: str) -> list[str]:
        tried = attempts_at(platform, task)
        return sorted(spans, key=lambda symbol: str(tried[symbol].last_at) if symbol in tried else "")

    start = days[-min(wanted.days, len(days))] if wanted.days else date.max
    recent = [symbol for symbol in in_turn(_WINDOW) if spans[symbol][1] >= start]
    if offer.source.is_remote:
        recent.sort(key=lambda symbol: symbol not in platform.settings.watchlist)
        recent = recent[: max(wanted.requests // 2, wanted.requests - wanted.stocks)]
    turns = [(_WINDOW, symbol, start, days[-1]) for symbol in recent]
    for symbol in in_turn(_HISTORY)[: wanted.stocks]:
        turns.append((_HISTORY, symbol, date.min, start - ONE_DAY if symbol in recent else days[-1]))
    return [(task, Ask((s,), max(first, spans[s][0]), last, platform.calendar)) for task, s, first, last in turns]


def _read_again(work: Work, offer: Offer, days: list[date]) -> Iterator[pa.Table]:
    turns, progress = _turns(work, offer, days), work.progress(f"Reading bars again from {offer.source.name}")
    done, failures = list[tuple[str, str]](), []
    for task, ask in turns:
        progress(len(done), len(turns))
        try:
            if wanted := days[bisect_left(days, ask.first) : bisect_right(days, ask.last)]:
                yield on_days(offer.fetch(ask), "_day", wanted)
        except Blocked:
            break
        except FetchError:
            failures.append(ask.symbol)
        done.append((task, ask.symbol))
    for task in (_WINDOW, _HISTORY):
        note_attempts(work.platform, task, [symbol for own, symbol in done if own == task])
    unread = f" {len(failures):,} could not be read: {name_some(failures)}." * bool(failures)
    work.say(f"Read the bars of {len({symbol for _, symbol in done}):,} stocks again.{unread}")


def _differing(work: Work, piece: Piece) -> Piece:
    """The raw rows that pass the rules, and would change or add a bar."""
    cleaner = cleaner_for(work.platform, BARS)
    rows = Overrides(work, BARS).unaffected(cleaner.clean([piece])[0])
    if not rows.num_rows:
        return Piece(piece.layout, piece.table.slice(0, 0))
    exact = " AND ".join(f"coalesce(new.{column.name} = old.{column.name}, true)" for column in BARS.compared)
    query = sql_text("cleaning/rewritten").format(same=is_same_row(BARS), exact=exact)
    collected = [cleaner.source_label, *(source.name for source in work.platform.sources)]
    numbered = piece.table.select(["_symbol", "_day"]).append_column("_row", pa.arange(0, piece.table.num_rows))
    reader = work.reader(*pc.min_max(rows["trade_date"]).as_py().values(), arriving=rows, numbered=numbered)
    found = reader(query, {"collected": collected})
    is_sound = pc.less_equal(found["closes"], MOST_CLOSES)
    if doubted := found.filter(pc.invert(is_sound))["symbol"].unique().to_pylist():
        work.say(
            f"Warning: {piece.source} now gives over {MOST_CLOSES} other closes for {name_some(doubted)}, which may be "
            "adjusted prices. They are not stored. `stock-assets run --from` would take them."
        )
    return Piece(piece.layout, piece.table.take(found.filter(is_sound)["_row"]))
