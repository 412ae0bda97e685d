"""Finding the days and the stocks in which two sets of rows differ."""

from collections.abc import Collection
from datetime import date

from duckdb import DuckDBPyConnection

from stock_assets.datasets.declaration import Dataset
from stock_assets.storage import sqltext
from stock_assets.storage.catalog.versions import differing_days
from stock_assets.storage.store import Store
from stock_assets.storage.writing.blending import IS_DISPUTED


def compare(
    duck: DuckDBPyConnection, dataset: Dataset, old: str, new: str, by_symbol_on: Collection[date] = ()
) -> tuple[set[date], set[str]]:
    """Returns the days on which two queries' rows differ, and the symbols that differ on the days `by_symbol_on`.

    It compares row counts and sums of row hashes. DuckDB's hash function may change, so no hash is ever stored.
    """
    columns = "*COLUMNS(* EXCLUDE (_side))" if dataset.is_open_ended else sqltext.column_list(dataset.compared)
    if dataset.keeps_agreed:
        columns += f", {IS_DISPUTED.format(source='source')}"
    owner = f"CASE WHEN {sqltext.on_days(dataset, by_symbol_on)} THEN symbol END" if by_symbol_on else "NULL"
    query = f"""
        WITH sides AS (SELECT -1 AS _side, * FROM ({old}) UNION ALL BY NAME SELECT 1 AS _side, * FROM ({new}))
        SELECT day, owner FROM (
            SELECT {sqltext.day_of(dataset)} AS day, {owner} AS owner, _side, hash(hash({columns})) >> 1 AS row_hash
            FROM sides
        )
        GROUP BY GROUPING SETS (day, owner)
        HAVING sum(_side) != 0 OR sum(_side * row_hash::BIGINT) != 0"""
    touched = duck.execute(query).fetchall()
    return {day for day, _ in touched if day}, {symbol for _, symbol in touched if symbol}


def sides(
    store: Store, duck: DuckDBPyConnection, dataset: Dataset, before: int, after: int, last: date = date.max
) -> tuple[set[date], str, str]:
    """Returns the days up to `last` that may differ between two versions, and a query for each version's rows."""
    first, newest = store.catalog.days_changed(dataset.name, *sorted((before, after))) or (date.max, date.min)
    parts = [store.catalog.parts(dataset.name, first, min(last, newest), version) for version in (before, after)]
    days = differing_days(*parts)
    old, new = (store.select(duck, dataset, [part for part in side if part.day in days]) for side in parts)
    return days, old, new


def touched_symbols(
    store: Store, duck: DuckDBPyConnection, dataset: Dataset, before: int, after: int, last: date
) -> set[str]:
    if store.catalog.stamp([dataset.name], after).version <= before:
        return set()
    days, old, new = sides(store, duck, dataset, before, after, last)
    return compare(duck, dataset, old, new, days)[1] if days else set()
