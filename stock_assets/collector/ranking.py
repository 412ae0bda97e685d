"""The order in which sources are asked for a dataset."""

from collections.abc import Collection, Sequence

from stock_assets.collector.source import Offer, Source
from stock_assets.datasets.declaration import Dataset


def ranked_offers(
    dataset: Dataset, sources: Sequence[Source], order: Sequence[str], demoted: Collection[str] = ()
) -> list[Offer]:
    """By the user's order of sources, then by rank. A demoted source goes last, unless the user has placed it."""
    last = set(demoted) - set(order)
    return sorted(_as_configured(dataset, sources, order), key=lambda offer: offer.source.name in last)


def _as_configured(dataset: Dataset, sources: Sequence[Source], order: Sequence[str]) -> list[Offer]:
    offers = [Offer(s, feed) for s in sources for feed in s.feeds if feed.dataset == dataset.name and s.offers(feed)]
    place = {name: position for position, name in enumerate(order)}
    offers.sort(key=lambda offer: (place.get(offer.source.name, len(place)), offer.feed.rank))
    batched = [offer for offer in offers if offer.feed.batch > 1]
    if not batched or not dataset.whole_market:
        return offers
    # Another source's snapshot costs tens of requests, so it comes before thousands to the first source's history.
    ahead = offers[: offers.index(batched[0])]
    return [*ahead, *batched, *(offer for offer in offers if offer not in ahead and offer not in batched)]
