"""Which stocks a change reaches, so that only those are computed again."""

from collections.abc import Iterator
from datetime import date

import duckdb

from stock_assets.datasets import stored_behind
from stock_assets.datasets.declaration import Dataset
from stock_assets.errors import StockAssetsError
from stock_assets.orchestrator.steps.staleness import Staleness
from stock_assets.orchestrator.steps.work import Work
from stock_assets.storage.comparison import touched_symbols

# Beyond these, finding and loading the stocks one by one saves nothing.
MOST_STOCKS, MOST_VERSIONS = 500, 4


def touched_stocks(work: Work, dataset: Dataset, before: int, after: int, last: date) -> set[str] | None:
    """Those whose inputs up to the day `last` differ between two versions. None if that may be any of them."""
    store, found = work.platform.store, set[str]()
    try:
        store.catalog.checked_version(before)
        for upstream in stored_behind(dataset.upstream):
            own = touched_symbols(store, work.duck, upstream, before, after, last if upstream.is_by_day else date.max)
            found |= own if upstream.instrument == "stock" else set()
            if len(found) > MOST_STOCKS or work.platform.settings.benchmark in own:
                return None
    except (StockAssetsError, duckdb.Error):
        # The earlier version is pruned or damaged.
        return None
    return found


def _is_by_stock(work: Work, dataset: Dataset) -> bool:
    if dataset.is_open_ended and work.platform.settings.factors:
        from stock_assets.analyzer.configured import compares_stocks

        return not compares_stocks(work.platform.settings)
    return bool(dataset.formulas)


def narrowed(
    work: Work, dataset: Dataset, days: set[date], staleness: Staleness
) -> Iterator[tuple[set[date], set[str] | None]]:
    """The stale days in groups, each with the stocks to compute, or None for all."""
    by_version: dict[int, set[date]] = {}
    if days and _is_by_stock(work, dataset):
        verdicts, definition = staleness.verdicts(dataset), staleness.definition(dataset).items()
        for day in days.intersection(verdicts) - work.platform.store.catalog.damaged_days(dataset.name):
            verdict = verdicts[day]
            version, is_alike = verdict.read_version or 0, definition <= verdict.detail.items()
            if verdict.state == "published" and is_alike and 0 < version <= staleness.version:
                by_version.setdefault(version, set()).add(day)
    for version, own in by_version.items() if len(by_version) <= MOST_VERSIONS else ():
        if (stocks := touched_stocks(work, dataset, version, staleness.version, max(own))) is not None:
            days = days - own
            yield own, stocks
    yield days, None
