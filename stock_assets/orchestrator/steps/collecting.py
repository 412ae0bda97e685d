"""Collecting: from a source to the raw layer."""

from collections.abc import Sequence
from datetime import date

from stock_assets.collector.collect import collect
from stock_assets.collector.source import FetchError, Source
from stock_assets.collector.sources import source_classes
from stock_assets.datasets import in_layer
from stock_assets.datasets.declaration import UNDATED, Dataset
from stock_assets.errors import StockAssetsError
from stock_assets.market.calendar import describe_days
from stock_assets.orchestrator.platform import Platform
from stock_assets.orchestrator.steps.work import Batch, Work
from stock_assets.storage.merge import Change
from stock_assets.storage.records import Verdict


def collectable() -> list[Dataset]:
    """The datasets that some source can deliver. The rest come only by import."""
    fed = {feed.dataset for source in source_classes().values() for feed in source.feeds}
    return [dataset for dataset in in_layer("clean") if dataset.name in fed]


def source_for(platform: Platform, dataset: Dataset) -> Source:
    source = next((source for source in platform.sources if source.feed(dataset.name)), None)
    if source is None:
        raise FetchError("no source in config.json delivers it")
    if source.is_synthetic and not platform.home.is_synthetic:
        raise FetchError(f"{source.name} points at synthetic data, which never shares a home with real data")
    if platform.home.is_synthetic and not source.is_synthetic:
        raise FetchError(f"this is the demo's home, and {source.name} does not point at its synthetic data")
    return source


def listed_stocks(work: Work) -> dict[str, date | None]:
    listed = work.reader()("SELECT symbol, list_date FROM stock_list WHERE is_listed", {})
    return dict(zip(listed["symbol"].to_pylist(), listed["list_date"].to_pylist(), strict=True))


def collect_days(work: Work, dataset: Dataset, days: Sequence[date]) -> Batch:
    """Raises if the source gives nothing at all, after recording that against each day."""
    platform, raw = work.platform, dataset.raw
    # A list can be read at any time. A day's bars cannot be known until it ends.
    finished = [day for day in days if dataset.day_column is None or day <= platform.last_finished_day]
    verdicts = [Verdict(raw.name, day, "missing", "trading has not finished") for day in days if day not in finished]
    if not finished:
        return Batch(raw, [], verdicts)
    draft = work.draft(raw)
    try:
        source, listed = source_for(platform, dataset), listed_stocks(work)
        if dataset.inputs and not listed:
            raise FetchError("no stock list has been collected. Collect stock_list first")
        progress = work.progress(f"Collecting {dataset.name}")
        coverage = collect(dataset, finished, listed, source, lambda p: draft.add(p.table, p.layout), progress)
    except FetchError as error:
        work.commit(Batch(raw, [Change(draft, [])], [Verdict(raw.name, day, "failed", str(error)) for day in finished]))
        raise StockAssetsError(f"Could not collect {dataset.name} for {describe_days(finished, 1)}: {error}.") from None
    rows = draft.rows_by_day
    for day in finished:
        if rows[day]:
            verdicts.append(Verdict(raw.name, day, "published", detail={"coverage": vars(coverage[day])}))
        else:
            verdicts.append(Verdict(raw.name, day, "missing", f"{source.name} has no rows for the day"))
    label = "synthetic" if platform.home.is_synthetic else source.name
    # Rows with an unreadable date belong to no day, so each collection replaces the last one's.
    return Batch(raw, [Change(draft, {*rows, UNDATED}, "replace", label)], verdicts)
