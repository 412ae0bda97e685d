"""The order in which sources are asked for a dataset."""

from collections.abc import Collection, Sequence

from stock_assets.collector.source import Feed, Source, SourceFeed
from stock_assets.datasets.declaration import Dataset


def ranked_feeds(
    dataset: Dataset,
    sources: Sequence[Source],
    order: Sequence[str],
    demoted: Collection[str] = (),
    is_after_close: bool = False,
) -> list[SourceFeed]:
    """Orders a dataset's feeds by the user's order of sources, and then by rank.

    A demoted source goes last, unless the user has placed it.
    """
    last = set(demoted) - set(order)
    return sorted(
        _as_configured(dataset, sources, order, is_after_close), key=lambda source_feed: source_feed.source.name in last
    )


def _as_configured(
    dataset: Dataset, sources: Sequence[Source], order: Sequence[str], is_after_close: bool
) -> list[SourceFeed]:
    def rank(feed: Feed) -> int:
        return feed.rank_after_close if is_after_close and feed.rank_after_close is not None else feed.rank

    source_feeds = [
        SourceFeed(source, feed)
        for source in sources
        for feed in source.feeds
        if feed.dataset == dataset.name and source.delivers(feed) and not feed.is_on_request
    ]
    place = {name: position for position, name in enumerate(order)}
    source_feeds.sort(key=lambda source_feed: (place.get(source_feed.source.name, len(place)), rank(source_feed.feed)))
    batched = [source_feed for source_feed in source_feeds if source_feed.feed.batch > 1]
    if not batched or not dataset.whole_market:
        return source_feeds
    # Another source's snapshot costs tens of requests, so it comes before thousands to the first source's history.
    ahead = source_feeds[: source_feeds.index(batched[0])]
    return [
        *ahead,
        *batched,
        *(source_feed for source_feed in source_feeds if source_feed not in ahead and source_feed not in batched),
    ]
