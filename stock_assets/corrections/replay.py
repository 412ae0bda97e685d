"""Cleaning stored raw rows again, under today's rules and mappings."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date

import pyarrow as pa

from stock_assets.datasets import dataset_named, in_layer, of_market
from stock_assets.datasets.common import TRADING_DAY
from stock_assets.datasets.declaration import UNDATED, Dataset
from stock_assets.market.clock import moment_of
from stock_assets.pipeline.accounts.records import cleaned_again
from stock_assets.pipeline.cleaning import CleaningStage
from stock_assets.pipeline.mended_rows import staged_rows
from stock_assets.pipeline.overrides import Overrides
from stock_assets.pipeline.run import Outcome
from stock_assets.pipeline.writer import Batch
from stock_assets.storage import sqltext
from stock_assets.storage.catalog.catalog import Catalog
from stock_assets.storage.catalog.records import Verdict
from stock_assets.storage.reading.raw import raw_pieces
from stock_assets.storage.writing.blending import is_same_row
from stock_assets.storage.writing.draft import Draft
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message


def replay(cleaning: CleaningStage, names: Sequence[str], first: date | None, last: date | None) -> Outcome:
    replayable = [dataset.name for dataset in in_layer("clean") if dataset.is_by_day]
    others = [name for name in names if name not in replayable]
    if others:
        raise StockAssetsError(
            Message(
                "{others!r} cannot be replayed. These can: {replayable}.",
                others=others[0],
                replayable=", ".join(replayable),
            )
        )
    outcome = Outcome()
    catalog = cleaning.reader.store.catalog
    for dataset in map(dataset_named, names or replayable):
        days = catalog.rows_by_day(dataset.raw.name, first or date.min, last or date.max).keys() - {UNDATED}
        for span in dataset.by_span(days):
            cleaning.progress.mention(
                Message(
                    "Cleaning {dataset} from {first} to {last}",
                    dataset=dataset.name,
                    first=span[0],
                    last=span[-1],
                )
            )
            outcome.add(cleaning.writer.commit(_replayed(cleaning, dataset, span, catalog.version())))
    return outcome


def follow_calendar(cleaning: CleaningStage) -> None:
    """Cleans the days again that have been closed or opened since their rows came."""
    catalog = cleaning.reader.store.catalog
    calendar = cleaning.clock.calendar
    quarantined = catalog.rows_by_day("quarantine").keys() - {UNDATED}
    for dataset in (dataset for dataset in in_layer("clean") if dataset.is_by_day):
        stored = catalog.rows_by_day(dataset.name).keys() - {UNDATED}
        days = {day for day in stored if not calendar.may_trade(day)}
        lacking = [day for day in quarantined - stored if calendar.may_trade(day)]
        if lacking:
            days |= _rejected_as_closed(cleaning, dataset, lacking)
        for day in sorted(days):
            replay(cleaning, [dataset.name], day, day)


def forget_unproven_empty_days(catalog: Catalog) -> None:
    """Takes back the verdict `empty` where nothing shows it, so that the day counts as lacking and is collected."""
    for dataset in (dataset for dataset in of_market("clean") if dataset.is_by_day):
        empty_days = [day for day, state in catalog.states(dataset.name).items() if state == "empty"]
        if not empty_days:
            continue
        for name in (dataset.raw.name, dataset.name):
            verdicts = catalog.verdicts(name, empty_days[0], empty_days[-1]).values()
            catalog.forget_verdicts([verdict for verdict in verdicts if _is_unproven_empty(dataset, verdict)])


def _is_unproven_empty(dataset: Dataset, verdict: Verdict) -> bool:
    if verdict.state != "empty":
        return False
    if not verdict.is_collected:
        return True
    return dataset.empty_when != "reported" and not dataset.is_closed_on(verdict.day)


def _rejected_as_closed(cleaning: CleaningStage, dataset: Dataset, days: list[date]) -> set[date]:
    delivered = cleaning.reader.store.catalog.verdicts(dataset.raw.name, min(days), max(days))
    # The same rule rejects rows from the future, and those do not become true when their day arrives.
    days = [day for day in days if day in delivered and moment_of(delivered[day].decided_at).date() >= day]
    if not days:
        return set()
    query = "SELECT DISTINCT trade_date FROM quarantine WHERE dataset = $name AND starts_with(reasons, $rule)"
    day_rows = cleaning.reader.over(min(days), max(days))(query, {"name": dataset.name, "rule": TRADING_DAY.name})
    return set(day_rows["trade_date"].to_pylist()).intersection(days)


def _replayed(cleaning: CleaningStage, dataset: Dataset, days: list[date], version: int) -> Batch:
    """Unlike a delivery, a replay also takes away the stored rows that are now rejected."""
    if dataset.is_of_accounts:
        return cleaned_again(cleaning, days)
    batch = cleaning.clean_stored(dataset, days, version)
    accepted, rejected = batch.changes
    held = {verdict.day for verdict in batch.verdicts if not verdict.is_usable}
    doubtful = [day for day in days if day not in held and day in rejected.draft.rows_by_day]
    closed = [day for day in doubtful if not cleaning.clock.calendar.may_trade(day)]
    keys = f"SELECT {', '.join(map(sqltext.identifier, dataset.key))} FROM {dataset.name}"
    doomed = [cleaning.reader.over(day, day, version)(keys, {}) for day in closed]
    doomed = [*doomed, *_now_rejected(cleaning, dataset, doubtful, version, accepted.draft)]
    if doomed:
        accepted = replace(accepted, days={*accepted.days, *doubtful}, without=pa.concat_tables(doomed))
    batch.changes = [accepted, rejected]
    return batch


def _now_rejected(
    cleaning: CleaningStage, dataset: Dataset, days: list[date], version: int, accepted: Draft
) -> Iterator[pa.Table]:
    """Yields the keys of stored rows that are rejected raw rows. A sound row from an earlier delivery is not one."""
    cleaner = cleaning.lenient_cleaner(dataset)
    overrides = Overrides(cleaning.reader, dataset)
    same_key = sqltext.matching(dataset.key)
    query = f"""SELECT {", ".join(map(sqltext.identifier, dataset.key))} FROM {dataset.name} AS old
        SEMI JOIN (FROM delivered AS old ANTI JOIN ({staged_rows(accepted)}) AS new ON {same_key}) AS new
            ON {same_key} AND {is_same_row(dataset)}"""
    if days:
        for piece in raw_pieces(cleaning.reader.store, dataset, days, version):
            rows = overrides.unaffected(cleaner.clean([piece])[0])
            yield cleaning.reader.over(days[0], days[-1], version, delivered=rows)(query, {})
