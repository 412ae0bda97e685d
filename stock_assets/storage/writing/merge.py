"""Working out what a change does to the rows already stored, and staging the result."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import date
from itertools import chain
from pathlib import Path
from typing import Literal

import pyarrow as pa
import pyarrow.parquet as pq
from duckdb import DuckDBPyConnection

from stock_assets.datasets.declaration import Dataset
from stock_assets.storage import sqltext
from stock_assets.storage.catalog.records import Part, Share
from stock_assets.storage.engines.packing import packed, writer_options
from stock_assets.storage.files import unique_name
from stock_assets.storage.sqltext import identifier
from stock_assets.storage.store import Store
from stock_assets.storage.writing import patching
from stock_assets.storage.writing.blending import merged
from stock_assets.storage.writing.comparison import compare
from stock_assets.storage.writing.draft import MID_MONTH, ROW_GROUP_ROWS, Draft, Staged, is_halved
from stock_assets.text.errors import StockAssetsError


@dataclass(frozen=True)
class Change:
    """A change holds a draft's rows on `days`. Its `mode` says how they are combined with the stored rows.

    merge    Rows are matched by key, and new values win. A value that the new row lacks is kept if it still fits.
    fill     Rows are matched by key, and stored values win. Only the gaps in a stored row are filled.
    replace  The days hold the draft's rows and no others. With `symbols`, the other stocks' rows stay.
    """

    draft: Draft
    days: Collection[date]
    mode: Literal["merge", "fill", "replace"] = "merge"
    source: str | None = None
    read_version: int | None = None
    symbols: Collection[str] | None = None
    # Stored rows that match a row of this table, in all of its columns, are removed before the merge.
    without: pa.Table | None = None


@dataclass
class Plan:
    """A plan lists the days that change, the files with their new rows, and the stored rows that they keep."""

    changed: set[date] = field(default_factory=set)
    files: list[Staged] = field(default_factory=list)
    kept: list[Share] = field(default_factory=list)


def plan(store: Store, duck: DuckDBPyConnection, change: Change, stored: list[Part], scratch: Draft) -> Plan:
    dataset = change.draft.dataset
    result = Plan()
    days = (
        set(change.days)
        if change.mode == "replace" or change.without
        else set(change.days) & set(change.draft.rows_by_day)
    )
    unreadable = _replaced_unread(store, change, [part for part in stored if part.day in days])
    result.changed |= unreadable
    for span in map(set, dataset.by_span(days)):
        files = [staged for staged in change.draft.files if not span.isdisjoint(staged.rows_by_day)]
        old_parts = [part for part in stored if part.day in span and part.segment and part.day not in unreadable]
        if not old_parts:
            result.changed |= span & {day for staged in files for day in staged.rows_by_day}
            result.files += files
            continue
        old = store.select(duck, dataset, old_parts)
        staged_rows = sqltext.union(dataset, [sqltext.parquet_rows([staged.path]) for staged in files])
        new = f"SELECT * FROM ({staged_rows}) WHERE {sqltext.on_days(dataset, span)}"
        staying = f"FROM ({old}) AS old {_not_among(duck, change.without)}" if change.without else old
        if change.mode != "replace" and dataset.replace_by:
            new = f"({new}) UNION ALL (FROM ({staying}) ANTI JOIN ({new}) USING ({', '.join(dataset.replace_by)}))"
        elif change.mode != "replace":
            new = merged(dataset, staying, new, new_wins=change.mode == "merge")
        scope = "true" if change.symbols is None else sqltext.of_symbols(change.symbols)
        patchable = {part.day for part in old_parts} if patching.may_patch(dataset, old_parts) else set()
        changed, symbols = compare(duck, dataset, f"FROM ({old}) WHERE {scope}", new, patchable)
        if dataset.is_open_ended and dataset.layer != "raw" and duck.sql(old).columns != duck.sql(new).columns:
            # A column that comes or goes is a change, even where it is null.
            changed |= span & {day for staged in files for day in staged.rows_by_day}
            patchable = set()
        result.changed |= changed
        if dataset.layer == "raw":
            # Each raw file has its own source's columns, so they are kept as they are.
            result.files += [staged for staged in files if not changed.isdisjoint(staged.rows_by_day)]
        elif changed:
            patched = changed & patchable if len(symbols) <= patching.MOST_SYMBOLS else set()
            result.kept += patching.without(store, duck, dataset, [p for p in old_parts if p.day in patched], symbols)
            whole = sqltext.on_days(dataset, changed - patched)
            in_patch = sqltext.on_days(dataset, patched)
            wanted = f"{whole} OR ({in_patch} AND {sqltext.of_symbols(symbols)})"
            rows = f"(FROM ({new}) WHERE {wanted}) UNION ALL BY NAME (FROM ({old}) WHERE {whole} AND NOT {scope})"
            result.files += stage_query(duck, scratch, f"FROM ({new}) WHERE {wanted}" if scope == "true" else rows)
    return result


def _not_among(duck: DuckDBPyConnection, rows: pa.Table) -> str:
    name = f"removed_{unique_name()}"
    duck.register(name, rows)
    return f"ANTI JOIN {name} AS new ON {sqltext.matching(rows.column_names)}"


def _replaced_unread(store: Store, change: Change, parts: list[Part]) -> set[date]:
    """Returns the days whose stored rows cannot be read, and raises unless the change may replace them.

    A merge may replace only a damaged day, and only if it brings at least as many rows as the day had.
    """
    reasons = store.unreachable_days(parts)
    if reasons and change.symbols is not None:
        raise StockAssetsError(min(reasons.values()))
    if reasons and change.mode != "replace":
        lacking = Counter[date]()
        for part in parts:
            lacking[part.day] += part.rows
        lacking.subtract(change.draft.rows_by_day)
        damaged = {part.day for part in parts if part.damage}
        for day in reasons:
            if day not in damaged or lacking[day] > 0:
                raise StockAssetsError(reasons[day])
    return set(reasons)


def stage_query(duck: DuckDBPyConnection, draft: Draft, query: str) -> list[Staged]:
    """Sorts the query's rows, which must lie in one span, and adds them to the draft as one file.

    Returns a list of that file, or an empty list if there are no rows.
    """
    dataset = draft.dataset
    staged = Staged(draft.new_path(), None, {})
    draft.files.append(staged)
    order = ", ".join(map(identifier, dataset.key))
    if is_halved(dataset):
        order = f"day({sqltext.day_of(dataset)}) > {MID_MONTH}, {order}"
    if dataset.is_open_ended and dataset.numbers == "all_different":
        query = _with_singles(duck, query)
    if dataset.decimals:
        # Only all of a file's rows show which of its columns can be packed. It has a year of them at most.
        rows = packed(dataset, duck.sql(f"FROM ({query}) ORDER BY {order}").to_arrow_table())
        pq.write_table(rows, staged.path, ROW_GROUP_ROWS, **writer_options(dataset, rows.schema))
    elif not (dataset.is_open_ended and _write_in_slices(duck, dataset, query, order, staged.path)):
        duck.execute(
            f"COPY (FROM ({query}) ORDER BY {order}) TO {sqltext.literal(staged.path)} "
            f"(FORMAT parquet, COMPRESSION zstd, COMPRESSION_LEVEL 1, ROW_GROUP_SIZE {ROW_GROUP_ROWS})"
        )
    counts = f"SELECT {sqltext.day_of(dataset)}, count(*) FROM ({sqltext.parquet_rows([staged.path])}) GROUP BY 1"
    staged.rows_by_day.update(duck.execute(counts).fetchall())
    return [staged] if staged.rows_by_day else []


def _with_singles(duck: DuckDBPyConnection, query: str) -> str:
    """Casts each column of doubles to single precision, if that changes no value."""
    rows = duck.sql(query)
    doubles = [identifier(name) for name, kind in zip(rows.columns, rows.types, strict=True) if kind == "DOUBLE"]
    checks = ", ".join(f"bool_and({name} IS NOT DISTINCT FROM TRY_CAST({name} AS FLOAT))" for name in doubles)
    (are_single,) = duck.sql(f"SELECT {checks} FROM ({query})").fetchall()
    casts = [f"{name}::FLOAT AS {name}" for name, is_single in zip(doubles, are_single, strict=True) if is_single]
    return f"SELECT * REPLACE ({', '.join(casts)}) FROM ({query})" if casts else query


def _write_in_slices(duck: DuckDBPyConnection, dataset: Dataset, query: str, order: str, path: Path) -> bool:
    """Sorts and writes the rows one slice at a time.

    DuckDB would run out of memory sorting a year of hundreds of columns at once. Returns False, and writes nothing, if
    there is only one slice.
    """
    key = identifier(dataset.key[0])
    slices = duck.execute(
        f"""SELECT min({key}), max({key}) FROM (
            SELECT {key}, sum(count(*)) OVER (ORDER BY {key}) // {ROW_GROUP_ROWS} AS slice FROM ({query}) GROUP BY {key}
        ) GROUP BY slice ORDER BY slice"""
    ).fetchall()
    if len(slices) < 2:
        return False
    rows = f"FROM ({query}) WHERE {key} BETWEEN ? AND ? ORDER BY {order}"
    tables = (duck.sql(rows, params=ends).to_arrow_table() for ends in slices)
    first = next(tables)
    with pq.ParquetWriter(path, first.schema, **writer_options(dataset, first.schema)) as writer:
        for table in chain([first], tables):
            writer.write_table(table)
    return True
