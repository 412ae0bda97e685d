"""Rebuilding the days whose files are damaged."""

from collections.abc import Collection
from contextlib import suppress
from datetime import date

from stock_assets.datasets import in_layer, stored_dataset
from stock_assets.datasets.declaration import Dataset
from stock_assets.errors import StockAssetsError
from stock_assets.orchestrator.steps.analysing import refresh
from stock_assets.orchestrator.steps.catching_up import stretches
from stock_assets.orchestrator.steps.cleaning import clean_stored
from stock_assets.orchestrator.steps.work import Batch, Work
from stock_assets.storage.integrity import segments_in_use
from stock_assets.storage.merge import Change
from stock_assets.storage.records import Verdict
from stock_assets.storage.store import Store

DAMAGED = "its file is damaged"


def damaged_days(store: Store) -> dict[str, list[date]]:
    """At the newest version."""
    names = sorted({segment.dataset for segment in segments_in_use(store) if segment.damage})
    found = {name: sorted({part.day for part in store.catalog.parts(name) if part.damage}) for name in names}
    return {name: days for name, days in found.items() if days}


def _mark(work: Work, dataset: Dataset, days: Collection[date], forget: bool) -> None:
    earlier = work.platform.store.catalog.verdicts(dataset.name)
    news = [day for day in days if day in earlier and earlier[day].reason != DAMAGED and dataset.is_by_day]
    verdicts = [Verdict(dataset.name, day, "failed", DAMAGED) for day in news if dataset.layer != "raw"]
    work.commit(Batch(dataset, [Change(work.draft(dataset), days if forget else [], "replace")], verdicts))


def _clean_again(work: Work, dataset: Dataset, days: Collection[date]) -> None:
    catalog = work.platform.store.catalog
    delivered = catalog.rows_by_day(dataset.raw.name).keys() & days
    for span in stretches(work.platform, dataset, sorted(delivered)):
        work.mention(f"Rebuilding {dataset.name} from {span[0]} to {span[-1]}")
        try:
            work.commit(clean_stored(work, dataset, span, catalog.version()))
        except StockAssetsError:
            # One day with too few raw rows must not hold up the others.
            for day in span:
                with suppress(StockAssetsError):
                    work.commit(clean_stored(work, dataset, [day], catalog.version()))


def repair(work: Work, forget: bool = False) -> dict[str, list[date]]:
    """Returns the days that are still damaged. `forget` removes those instead."""
    store, work.pulse.agent = work.platform.store, "storage"
    damaged = {stored_dataset(name): days for name, days in damaged_days(store).items()}
    for dataset, days in damaged.items():
        if dataset.layer != "clean":
            _mark(work, dataset, days, forget=dataset.layer != "analysis")
    quarantined = damaged.get(stored_dataset("quarantine"), [])
    for dataset in (each for each in in_layer("clean") if each.is_by_day):
        verdicts = store.catalog.verdicts(dataset.name) if quarantined else {}
        tallies = {day: verdicts[day].detail.get("tally", {}) for day in quarantined if day in verdicts}
        with_rejects = [day for day, tally in tallies.items() if tally.get("rows") != tally.get("kept")]
        _clean_again(work, dataset, {*damaged.get(dataset, ()), *with_rejects})
    left = {name: days for name, days in damaged_days(store).items() if stored_dataset(name).layer == "clean"}
    for name, days in left.items():
        _mark(work, stored_dataset(name), days, forget)
    if damaged:
        with suppress(*[StockAssetsError] * bool(left and not forget)):
            refresh(work)
    for name, days in damaged_days(store).items() if forget else ():
        _mark(work, stored_dataset(name), days, forget)
    with store.catalog.writing() as connection:
        # Only old versions still name these, and reading those fails.
        live = {part.segment for name in damaged_days(store) for part in store.catalog.parts(name)}
        spent = [
            (work.platform.clock().isoformat(), s.name)
            for s in segments_in_use(store)
            if s.damage and s.name not in live
        ]
        connection.executemany("UPDATE segments SET retired_at = ? WHERE name = ?", spent)
    return damaged_days(store)
