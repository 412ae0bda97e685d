"""Which stocks a change reaches, so that only those are computed again."""

from collections.abc import Iterator
from datetime import date

import duckdb

from stock_assets.config.settings import Settings
from stock_assets.datasets import stored_behind
from stock_assets.datasets.declaration import Dataset
from stock_assets.pipeline.planning.staleness import Staleness, is_computed_with
from stock_assets.storage.reading.reader import Reader
from stock_assets.storage.writing.comparison import touched_symbols
from stock_assets.text.errors import StockAssetsError

# Beyond these, finding and loading the stocks one by one saves nothing.
MOST_STOCKS = 500
MOST_VERSIONS = 4


def touched_stocks(reader: Reader, staleness: Staleness, dataset: Dataset, before: int, last: date) -> set[str] | None:
    """Returns the stocks whose inputs up to the day `last` have changed since a version, or None if any may have."""
    store = reader.store
    after = staleness.version
    touched: set[str] = set()
    try:
        store.catalog.checked_version(before)
        for upstream in stored_behind(dataset.upstream):
            symbols = touched_symbols(
                store, reader.duck, upstream, before, after, last if upstream.is_by_day else date.max
            )
            # A formula can read any index, and an index is the same for every stock.
            if symbols and upstream.instrument != "stock":
                return None
            touched |= symbols
            # The newest changes of share counts say for every stock up to which day its count is known.
            if symbols and upstream.name == "share_changes":
                return None
            if len(touched) > MOST_STOCKS:
                return None
    except (StockAssetsError, duckdb.Error):
        # The earlier version is pruned or damaged.
        return None
    return touched


def _is_by_stock(settings: Settings, dataset: Dataset) -> bool:
    if dataset.is_open_ended and settings.factors:
        from stock_assets.analyzer.requirements import needs_every_stock

        return not needs_every_stock(settings)
    return bool(dataset.formulas)


def narrowed(
    reader: Reader, staleness: Staleness, dataset: Dataset, days: set[date]
) -> Iterator[tuple[set[date], set[str] | None]]:
    """Yields the stale days in groups, each with the stocks to compute, or None for all."""
    by_version: dict[int, set[date]] = {}
    if days and _is_by_stock(staleness.settings, dataset):
        verdicts = staleness.computed(dataset)
        definition = staleness.definitions(dataset)
        for day in days.intersection(verdicts) - reader.store.catalog.damaged_days(dataset.name):
            verdict = verdicts[day]
            version = verdict.read_version
            is_alike = is_computed_with(verdict, definition(day))
            if verdict.state == "published" and is_alike and 0 < version <= staleness.version:
                by_version.setdefault(version, set()).add(day)
    if len(by_version) <= MOST_VERSIONS:
        for version, version_days in by_version.items():
            stocks = touched_stocks(reader, staleness, dataset, version, max(version_days))
            if stocks is not None:
                days = days - version_days
                yield version_days, stocks
    yield days, None
