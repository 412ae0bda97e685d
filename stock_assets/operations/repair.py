"""Rebuilding the days whose files are damaged."""

from collections.abc import Collection
from contextlib import suppress
from datetime import date

from stock_assets.datasets import in_layer
from stock_assets.datasets.declaration import Dataset
from stock_assets.pipeline.accounts.records import cleaned_again
from stock_assets.pipeline.analysis import AnalysisStage
from stock_assets.pipeline.cleaning import CleaningStage
from stock_assets.pipeline.ingest import stretches
from stock_assets.pipeline.writer import Batch, Writer
from stock_assets.storage.catalog.records import Verdict
from stock_assets.storage.maintenance.integrity import segments_in_use
from stock_assets.storage.store import Store
from stock_assets.storage.writing.merge import Change
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message


def damaged_days(store: Store) -> dict[str, list[date]]:
    """Returns the damaged days of each dataset at the newest version."""
    names = sorted({segment.dataset for segment in segments_in_use(store) if segment.damage})
    return {name: days for name in names if (days := sorted(store.catalog.damaged_days(name)))}


def _forget(writer: Writer, dataset: Dataset, days: Collection[date]) -> None:
    has_verdicts = dataset.is_by_day and dataset.layer in ("clean", "analysis")
    verdicts = [Verdict(dataset.name, day, "missing", Message("its file was damaged")) for day in days if has_verdicts]
    writer.commit(Batch(dataset, [Change(writer.draft(dataset), days, "replace")], verdicts))


def _clean_again(cleaning: CleaningStage, dataset: Dataset, days: Collection[date]) -> None:
    catalog = cleaning.reader.store.catalog
    delivered = (catalog.rows_by_day(dataset.raw.name).keys() & days) - catalog.damaged_days(dataset.raw.name)
    for span in stretches(cleaning.clock.calendar, dataset, sorted(delivered)):
        cleaning.progress.mention(
            Message(
                "Rebuilding {dataset} from {first} to {last}",
                dataset=dataset.name,
                first=span[0],
                last=span[-1],
            )
        )
        try:
            batch = cleaned_again(cleaning, span) if dataset.is_of_accounts else cleaning.clean_stored(dataset, span)
            cleaning.writer.commit(batch)
        except StockAssetsError:
            # One day with too few raw rows must not hold up the others.
            for day in span:
                with suppress(StockAssetsError):
                    cleaning.writer.commit(cleaning.clean_stored(dataset, [day]))


def repair(cleaning: CleaningStage, analysis: AnalysisStage, forget: bool = False) -> dict[str, list[date]]:
    """Rebuilds the damaged days, and returns those still damaged. `forget` removes the days that cannot be rebuilt."""
    store = cleaning.reader.store
    cleaning.progress.working_as("storage")
    damaged = damaged_days(store)
    # The quarantine holds rows of several datasets, so its damaged days are emptied and each dataset is cleaned again.
    quarantined = (
        [] if any(store.dataset_of(name).layer == "raw" for name in damaged) else damaged.get("quarantine", [])
    )
    _forget(cleaning.writer, store.dataset_of("quarantine"), quarantined)
    for dataset in (dataset for dataset in in_layer("clean") if dataset.is_by_day):
        verdicts = store.catalog.verdicts(dataset.name) if quarantined else {}
        tallies = {day: verdicts[day].detail.tally for day in quarantined if day in verdicts}
        with_rejects = [day for day, tally in tallies.items() if tally and tally.rejected]
        _clean_again(cleaning, dataset, {*damaged.get(dataset.name, ()), *with_rejects})
    if forget:
        for name, days in damaged_days(store).items():
            _forget(cleaning.writer, store.dataset_of(name), days)
    if not any(store.dataset_of(name).layer == "clean" for name in damaged_days(store)):
        analysis.refresh()
    with store.catalog.writing() as connection:
        # A damaged segment that only old versions still use is retired. Reading those versions fails.
        live = {part.segment for name in damaged_days(store) for part in store.catalog.parts(name)}
        spent = [
            (cleaning.clock.now().isoformat(), s.name)
            for s in segments_in_use(store)
            if s.damage and s.name not in live
        ]
        connection.executemany("UPDATE segments SET retired_at = ? WHERE name = ?", spent)
    return damaged_days(store)
