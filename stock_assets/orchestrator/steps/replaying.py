"""Cleaning stored raw rows again, under today's rules and mappings."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date

import pyarrow as pa

from stock_assets.datasets import dataset_named, in_layer
from stock_assets.datasets.declaration import UNDATED, Dataset
from stock_assets.errors import StockAssetsError
from stock_assets.orchestrator.steps.bulk import Outcome
from stock_assets.orchestrator.steps.cleaning import clean_stored
from stock_assets.orchestrator.steps.deliveries import lenient_cleaner
from stock_assets.orchestrator.steps.overrides import Overrides
from stock_assets.orchestrator.steps.work import Batch, Work
from stock_assets.storage import sqltext
from stock_assets.storage.blending import is_same_row
from stock_assets.storage.draft import Draft
from stock_assets.storage.raw import raw_pieces


def replay(work: Work, names: Sequence[str], first: date | None, last: date | None) -> Outcome:
    replayable = [dataset.name for dataset in in_layer("clean") if dataset.is_by_day]
    if others := [name for name in names if name not in replayable]:
        raise StockAssetsError(f"{others[0]!r} cannot be replayed. These can: {', '.join(replayable)}.")
    outcome, catalog = Outcome(), work.platform.store.catalog
    for dataset in map(dataset_named, names or replayable):
        days = catalog.rows_by_day(dataset.raw.name, first or date.min, last or date.max).keys() - {UNDATED}
        for span in dataset.by_span(days):
            work.mention(f"Cleaning {dataset.name} from {span[0]} to {span[-1]}")
            outcome.cleaned.append(work.commit(_replayed(work, dataset, span, catalog.version())))
    return outcome


def _rows(draft: Draft) -> str:
    return sqltext.union(draft.dataset, [sqltext.parquet_rows([staged.path]) for staged in draft.files])


def _replayed(work: Work, dataset: Dataset, days: list[date], version: int) -> Batch:
    """Unlike a delivery, it also takes away: rows that are now rejected, and rejections that no longer hold."""
    batch = clean_stored(work, dataset, days, version)
    kept, rejected = batch.changes
    held = {verdict.day for verdict in batch.verdicts if not verdict.is_usable}
    passed, reader = [day for day in days if day not in held], work.reader(days[0], days[-1], version)
    if "symbol" in dataset.key:
        query = f"""SELECT dataset, trade_date, symbol, source, original FROM quarantine
            SEMI JOIN ({_rows(kept.draft)}) USING (symbol, trade_date, source)
            WHERE dataset = $name AND {sqltext.on_days(dataset, passed)}"""
        lifted = reader(query, {"name": dataset.name})
        rejected = replace(rejected, days={*rejected.days, *lifted["trade_date"].unique().to_pylist()}, without=lifted)
    doubtful = [day for day in passed if day in rejected.draft.rows_by_day]
    if doomed := list(_now_rejected(work, dataset, doubtful, version, kept.draft)):
        kept = replace(kept, days={*kept.days, *doubtful}, without=pa.concat_tables(doomed))
    batch.changes = [kept, rejected]
    return batch


def _now_rejected(work: Work, dataset: Dataset, days: list[date], version: int, kept: Draft) -> Iterator[pa.Table]:
    """The keys of stored rows that are rejected raw rows. A sound row from an earlier delivery is not one."""
    cleaner, overrides, same_key = (
        lenient_cleaner(work, dataset),
        Overrides(work, dataset),
        sqltext.matching(dataset.key),
    )
    query = f"""SELECT {", ".join(map(sqltext.identifier, dataset.key))} FROM {dataset.name} AS old
        SEMI JOIN (FROM delivered AS old ANTI JOIN ({_rows(kept)}) AS new ON {same_key}) AS new
            ON {same_key} AND {is_same_row(dataset)}"""
    for piece in raw_pieces(work.platform.store, dataset, days, version) if days else ():
        rows = overrides.unaffected(cleaner.clean([piece])[0])
        yield work.reader(days[0], days[-1], version, delivered=rows)(query, {})
