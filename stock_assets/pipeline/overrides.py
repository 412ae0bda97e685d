"""Holding to the user's corrections, whatever a source sends."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any

import pyarrow as pa

from stock_assets.datasets.batches.columns import ARROW_TYPES
from stock_assets.datasets.declaration import Dataset
from stock_assets.storage.reading.reader import Reader
from stock_assets.storage.sqltext import literal, matching


def identity_of(dataset: Dataset) -> tuple[str, ...]:
    """Returns the columns by which a source's row takes the place of a stored one."""
    return dataset.replace_by or dataset.key


def typed(reader: Reader, dataset: Dataset, names: Collection[str], rows: list[str]) -> pa.Table:
    """Reads these columns from rows that are given as JSON."""
    columns = {column.name: column.type for column in dataset.columns if column.name in names}
    query = f"SELECT unnest(from_json(text, {literal(json.dumps(columns))})) FROM unnest(?::VARCHAR[]) AS rows(text)"
    schema = pa.schema({name: ARROW_TYPES[kind] for name, kind in columns.items()})
    return reader.duck.sql(query, params=[rows]).to_arrow_table().cast(schema)


def not_among(reader: Reader, rows: pa.Table, others: pa.Table) -> pa.Table:
    """Returns the rows that match none of the others in their columns, in order."""
    if not (rows.num_rows and others.num_rows):
        return rows
    numbered = rows.select(others.column_names).append_column("_row", pa.arange(0, rows.num_rows))
    query = f"SELECT _row FROM candidates AS new ANTI JOIN others AS old ON {matching(others.column_names)} ORDER BY 1"
    return rows.take(reader.over(candidates=numbered, others=others)(query, {})["_row"])


@dataclass(frozen=True)
class Overrides:
    reader: Reader
    dataset: Dataset

    @cached_property
    def _made(self) -> list[dict[str, Any]]:
        if not self.reader.store.catalog.parts("corrections"):
            return []
        query = "FROM corrections WHERE dataset = $name AND symbol IS NOT NULL"
        return list(self.reader.query(query, {"name": self.dataset.name}).to_pylist())

    def unaffected(self, rows: pa.Table) -> pa.Table:
        if not self._made:
            return rows
        keys = typed(
            self.reader, self.dataset, identity_of(self.dataset), [correction["row_key"] for correction in self._made]
        )
        return not_among(self.reader, rows, keys)

    def unsettled(self, quarantined: pa.Table) -> pa.Table:
        settled = [correction for correction in self._made if correction["original"]]
        if not settled:
            return quarantined
        keys = pa.Table.from_pylist(settled).select(["symbol", "day", "original"]).rename_columns({"day": "trade_date"})
        return not_among(self.reader, quarantined, keys)

    def rows_on(self, days: Collection[date]) -> pa.Table | None:
        """Returns the user's own rows. They are stored already, unless their day is being rebuilt."""
        rows = [correction["fields"] for correction in self._made if correction["fields"] and correction["day"] in days]
        return typed(self.reader, self.dataset, self.dataset.names, rows) if rows else None
