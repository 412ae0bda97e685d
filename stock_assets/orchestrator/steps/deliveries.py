"""Deliveries of single rows: storing them with their raw form, and finding that again."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import date
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from stock_assets.cleaner.engine import Cleaner
from stock_assets.cleaner.rules import FIXED_NAMES
from stock_assets.datasets.batches import Coverage, Piece
from stock_assets.datasets.batches.columns import filed_days
from stock_assets.datasets.declaration import Dataset
from stock_assets.orchestrator.steps.cleaning import clean_pieces, cleaner_for
from stock_assets.orchestrator.steps.work import Batch, Work
from stock_assets.storage.draft import Draft
from stock_assets.storage.merge import Change
from stock_assets.storage.raw import raw_pieces
from stock_assets.storage.records import Verdict

# Records are delivered again and again, and a row's own delivery is among the last before it.
MOST_DELIVERIES = 50


def raw_rows(work: Work, dataset: Dataset, symbol: str, day: date, version: int) -> Iterator[tuple[int, Piece]]:
    """The security's rows in each delivery up to a version, newest first, with the delivery's version."""
    store, (first, last) = work.platform.store, (day, day) if dataset.is_by_day else (date.min, date.max)
    for made in store.catalog.versions_of(dataset.raw.name, first, last, version)[::-1][:MOST_DELIVERIES]:
        days = [part.day for part in store.catalog.parts(dataset.raw.name, first, last, made) if part.version == made]
        for piece in raw_pieces(store, dataset, days, made):
            own = piece.table.filter(pc.equal(piece.table["_symbol"].cast(pa.string()), symbol))
            if own.num_rows:
                yield made, Piece(piece.layout, own)


def lenient_cleaner(work: Work, dataset: Dataset) -> Cleaner:
    """With only the rules that the store relies on."""
    cleaner = cleaner_for(work.platform, dataset, work)
    return replace(cleaner, rules=[rule for rule in cleaner.rules if rule.name in (*FIXED_NAMES, "readable")])


def delivered(work: Work, dataset: Dataset, chunks: Iterable[list[Piece]]) -> Batch:
    """Rows that promise no stocks, cleaned, with their raw form."""
    raw = work.draft(dataset.raw)

    def kept_raw(pieces: list[Piece]) -> list[Piece]:
        for piece in pieces:
            raw.add(piece.table, piece.layout)
        work.mention(f"Cleaning {dataset.name} up to {max(raw.rows_by_day)}")
        return pieces

    batch = clean_pieces(work, dataset, map(kept_raw, chunks), {})
    delivery, verdicts = _delivery(work, dataset, raw)
    batch.companion = replace(delivery, source=batch.changes[0].source), verdicts
    return batch


def _delivery(work: Work, dataset: Dataset, raw: Draft) -> tuple[Change, list[Verdict]]:
    """The days' new raw rows. A file of one stock leaves the other stocks' raw rows, and their coverage, in place."""
    store, days = work.platform.store, set(raw.rows_by_day)
    earlier = store.catalog.verdicts(dataset.raw.name, min(days), max(days)) if dataset.is_by_day else {}
    details = {}
    if days & set(earlier):
        imported = pa.concat_tables(_distinct_keys(staged.path) for staged in raw.files)
        for piece in raw_pieces(store, dataset, days, store.catalog.version()):
            numbered = _keys(piece.table).append_column("row", pa.arange(0, piece.table.num_rows))
            others = numbered.join(imported, ["symbol", "day"], join_type="left anti")["row"].sort()
            raw.add(piece.table.take(others), piece.layout)
        by_day = imported.group_by("day").aggregate([("symbol", "list")])
        for day, symbols in zip(by_day["day"].to_pylist(), by_day["symbol_list"], strict=True):
            if day in earlier and "coverage" in earlier[day].detail:
                coverage = Coverage(**earlier[day].detail["coverage"]).without(set(symbols.as_py()))
                details[day] = {"coverage": vars(coverage)}
    verdicts = [Verdict(dataset.raw.name, day, "published", detail=details.get(day, {})) for day in days]
    return Change(raw, days, "replace"), verdicts


def _keys(raw: pa.Table) -> pa.Table:
    return pa.table({"symbol": raw["_symbol"].cast(pa.string()).fill_null(""), "day": filed_days(raw["_day"])})


def _distinct_keys(path: Path) -> pa.Table:
    with pq.ParquetFile(path) as file:
        return _keys(file.read(["_symbol", "_day"])).group_by(["symbol", "day"]).aggregate([])
