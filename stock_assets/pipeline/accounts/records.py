"""Writing an account's records. Its lines go through the raw layer and the cleaner, as any table's rows do."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import date

import pandas as pd
import pyarrow as pa

from stock_assets.collector.statements import layout
from stock_assets.datasets import account_entries, dataset_named
from stock_assets.datasets.batches.columns import ARROW_TYPES
from stock_assets.datasets.batches.layouts import Piece
from stock_assets.pipeline.cleaning import CleaningStage
from stock_assets.pipeline.writer import Batch, Writer
from stock_assets.storage.catalog.records import Verdict
from stock_assets.storage.failures import READ_ONLY
from stock_assets.storage.reading.raw import raw_pieces
from stock_assets.storage.store import Store
from stock_assets.storage.writing.merge import Change
from stock_assets.text.errors import StockAssetsError

ENTRIES = account_entries.DATASET
_TEXTS = {field.name: object for field in layout.SCHEMA if pa.types.is_string(field.type)}


@contextmanager
def changing_accounts(store: Store) -> Iterator[None]:
    """A day's lines are read, joined and written whole, so two writers must take turns."""
    from filelock import FileLock

    if store.home.is_read_only:
        raise StockAssetsError(READ_ONLY)
    with FileLock(store.home.path / "accounts.lock", is_singleton=True):
        yield


def stored_lines(store: Store, days: Collection[date] | None = None) -> pd.DataFrame:
    """Returns the raw rows of all accounts on these days, or on every day."""
    days = store.catalog.rows_by_day(ENTRIES.raw.name).keys() if days is None else days
    pieces = raw_pieces(store, ENTRIES, sorted(days), store.catalog.version()) if days else []
    tables = [piece.table.select(layout.SCHEMA.names).cast(layout.SCHEMA) for piece in pieces]
    lines = pa.concat_tables([layout.SCHEMA.empty_table(), *tables]).to_pandas().astype(_TEXTS)
    return lines.sort_values(["_day", "account", "line"], ignore_index=True)


def batch_of_lines(cleaning: CleaningStage, lines: pd.DataFrame, days: Collection[date]) -> Batch:
    """Makes the batch after which these days have these raw rows, of all accounts, and no others."""
    lines = lines.sort_values(["_day", "account"], kind="stable", ignore_index=True)
    lines["line"] = lines.groupby(["_day", "account"]).cumcount() + 1
    rows = pa.Table.from_pandas(lines[layout.SCHEMA.names], layout.SCHEMA, preserve_index=False)
    rows = rows.replace_schema_metadata()
    batch = cleaning.clean_pieces(ENTRIES, [[Piece(layout.NAME, rows)] if len(rows) else []], {})
    accepted, rejected = batch.changes
    earlier_rejections = pa.table({"dataset": [ENTRIES.name] * len(days), "trade_date": pa.array(days, pa.date32())})
    raw = cleaning.writer.draft(ENTRIES.raw)
    raw.add(rows, layout.NAME)
    # The ledger knows of each rejected line, so the day's other lines need not be held back for it.
    batch.changes = [
        replace(accepted, days=days, mode="replace"),
        replace(rejected, days=days, without=earlier_rejections),
        Change(raw, days, "replace", accepted.source),
    ]
    details = {verdict.day: verdict.detail for verdict in batch.verdicts}
    batch.verdicts = []
    for draft in (accepted.draft, raw):
        filled = draft.rows_by_day
        for day in days:
            verdict = Verdict(draft.dataset.name, day, "published" if filled[day] else "empty")
            has_detail = draft is not raw and day in details
            batch.verdicts.append(replace(verdict, detail=details[day]) if has_detail else verdict)
    if batch.report:
        batch.report |= {"withheld": 0, "held_days": 0}
    return batch


def cleaned_again(cleaning: CleaningStage, days: Collection[date]) -> Batch:
    return batch_of_lines(cleaning, stored_lines(cleaning.reader.store, days), days)


def change_of(writer: Writer, name: str, rows: pd.DataFrame) -> Change:
    """Returns the change that adds rows to one of the other tables of records. Columns that they lack are null."""
    dataset = dataset_named(name)
    rows = rows.reindex(columns=dataset.names).astype(object)
    columns = [pa.array(rows[c.name], ARROW_TYPES[c.type], from_pandas=True) for c in dataset.columns]
    draft = writer.draft(dataset)
    draft.add(pa.table(columns, dataset.names))
    return Change(draft, set(draft.rows_by_day), "merge")


def removal_of(writer: Writer, name: str, **matching: object) -> list[Change]:
    days = set(writer.store.catalog.rows_by_day(name))
    without = pa.Table.from_pylist([matching])
    return [Change(writer.draft(dataset_named(name)), days, "merge", without=without)] if days else []
