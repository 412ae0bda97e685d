"""Deliveries of single rows: storing them with their raw form, and finding that again."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import date
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from stock_assets.datasets.batches.columns import filed_days
from stock_assets.datasets.batches.layouts import Piece
from stock_assets.datasets.declaration import Dataset
from stock_assets.datasets.outcome import Detail
from stock_assets.pipeline.cleaning import CleaningStage
from stock_assets.pipeline.writer import Batch
from stock_assets.storage.catalog.records import Verdict
from stock_assets.storage.reading.raw import raw_pieces
from stock_assets.storage.store import Store
from stock_assets.storage.writing.draft import Draft
from stock_assets.storage.writing.merge import Change
from stock_assets.text.messages import Message

# Records are delivered again and again, and a row's own delivery is among the last before it.
MOST_DELIVERIES = 50


def raw_rows(store: Store, dataset: Dataset, symbol: str, day: date, version: int) -> Iterator[tuple[int, Piece]]:
    """Yields the security's rows in each delivery up to a version, newest first, with the delivery's version."""
    first, last = (day, day) if dataset.is_by_day else (date.min, date.max)
    for made in store.catalog.versions_of(dataset.raw.name, first, last, version)[::-1][:MOST_DELIVERIES]:
        days = [part.day for part in store.catalog.parts(dataset.raw.name, first, last, made) if part.version == made]
        for piece in raw_pieces(store, dataset, days, made):
            symbol_rows = piece.table.filter(pc.equal(piece.table["_symbol"].cast(pa.string()), symbol))
            if symbol_rows.num_rows:
                yield made, Piece(piece.layout, symbol_rows)


def delivered(cleaning: CleaningStage, dataset: Dataset, chunks: Iterable[list[Piece]]) -> Batch:
    """Cleans rows that promise no stocks, such as an import's, and keeps their raw form with them."""
    raw = cleaning.writer.draft(dataset.raw)

    def kept_raw(pieces: list[Piece]) -> list[Piece]:
        for piece in pieces:
            raw.add(piece.table, piece.layout)
        cleaning.progress.mention(
            Message("Cleaning {dataset} up to {day}", dataset=dataset.name, day=max(raw.rows_by_day))
        )
        return pieces

    batch = cleaning.clean_pieces(dataset, map(kept_raw, chunks), {})
    delivery, verdicts = _delivery(cleaning.reader.store, dataset, raw)
    batch.companion = replace(delivery, source=batch.changes[0].source), verdicts
    return batch


def _delivery(store: Store, dataset: Dataset, raw: Draft) -> tuple[Change, list[Verdict]]:
    """Returns the days' new raw rows. A file of one stock leaves the others' raw rows and coverage in place."""
    days = set(raw.rows_by_day)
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
            if day in earlier:
                coverage = earlier[day].detail.coverage
                if coverage:
                    details[day] = Detail(coverage=coverage.without(set(symbols.as_py())))
    verdicts = [Verdict(dataset.raw.name, day, "published", detail=details.get(day, Detail())) for day in days]
    return Change(raw, days, "replace"), verdicts


def _keys(raw: pa.Table) -> pa.Table:
    return pa.table({"symbol": raw["_symbol"].cast(pa.string()).fill_null(""), "day": filed_days(raw["_day"])})


def _distinct_keys(path: Path) -> pa.Table:
    with pq.ParquetFile(path) as file:
        return _keys(file.read(["_symbol", "_day"])).group_by(["symbol", "day"]).aggregate([])
