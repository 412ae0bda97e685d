"""Which securities a collection should bring, and on which days."""

from datetime import date

from stock_assets.collector.coverage import CoverageTracker, Listing
from stock_assets.collector.source import FetchError
from stock_assets.datasets import primary, security_list
from stock_assets.market.calendar import ONE_DAY
from stock_assets.pipeline.planning.feeds import DatasetFeeds
from stock_assets.pipeline.point_in_time import is_history_reachable
from stock_assets.storage.reading.reader import Reader
from stock_assets.text.bundled import sql_text
from stock_assets.text.messages import Message

_UNLISTED = Listing(is_listed=False)


def coverage_tracker(reader: Reader, feeds: DatasetFeeds, days: list[date]) -> CoverageTracker:
    dataset = feeds.dataset
    tracker = CoverageTracker(days, _listings(reader, feeds), feeds.settings.gate)
    if dataset.whole_market and dataset.is_by_day and not dataset.is_primary:
        bars = reader.store.catalog.verdicts(primary().name, days[0], days[-1])
        known = [day for day, verdict in bars.items() if verdict.state == "published" and verdict.is_collected]
        if known:
            tracker.excuse_all_but(reader.over(days[0], days[-1])("SELECT symbol, trade_date FROM kline", {}), known)
    return tracker


def _listings(reader: Reader, feeds: DatasetFeeds) -> dict[str, Listing]:
    dataset = feeds.dataset
    finished = feeds.clock.last_finished_day
    if dataset.instrument != "stock":
        return dict.fromkeys(feeds.watched, Listing())
    if dataset.is_security_list:
        listed = reader.query("SELECT symbol FROM stock_list WHERE is_listed")
        return dict.fromkeys(listed["symbol"].to_pylist(), Listing())
    if security_list().name not in dataset.inputs:
        return {}
    lately = "SELECT symbol FROM stock_history WHERE last_day >= $day::DATE - 10"
    query = sql_text("cleaning/listings").format(
        lately=lately if is_history_reachable(reader.store) else "SELECT $day::VARCHAR WHERE false"
    )
    stocks = zip(*reader.query(query, {"day": finished}).to_pydict().values(), strict=True)
    # A stock that has left the list has no bar on the newest day, and is not worth a request for it.
    listings = {
        symbol: Listing(first, None if is_listed else min(last or date.max, finished - ONE_DAY), is_listed)
        for symbol, first, last, is_listed in stocks
        if is_listed or dataset.is_by_day
    }
    # A feed of whole days needs no list.
    if not listings and not any(source_feed.feed.is_by_day for source_feed in feeds.ranked):
        raise FetchError(Message("no stock list has been collected. Collect stock_list first"))
    for symbol in (symbol for source_feed in feeds.ranked for symbol in source_feed.source.symbols(dataset.name)):
        # A file is read whatever the list says of its stock.
        listings[symbol] = listings[symbol] if listings.get(symbol, _UNLISTED).is_listed else _UNLISTED
    return listings
