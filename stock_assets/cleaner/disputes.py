"""Keeping what rows agree on, when they share a key and disagree in something.

Without such a row, an older name or report would seem to hold still, and an ex-date would seem not to exist.
"""

from collections.abc import Mapping
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.cleaner.facts import Facts
from stock_assets.datasets.common import DISPUTED, KEY_UNIQUE
from stock_assets.datasets.declaration import Column


def with_agreed_rows(facts: Facts, rejected: np.ndarray, reasons: Mapping[str, np.ndarray]) -> pa.Table:
    """Returns the kept rows in key order, with one more for each key whose rows are sound but disagree."""
    dataset = facts.dataset
    table = facts.table
    keys = facts.keys
    unsound = [keys[rows] for name, rows in reasons.items() if name != KEY_UNIQUE.name]
    is_disputed = reasons[KEY_UNIQUE.name] & ~np.isin(keys, np.concatenate([keys[:0], *unsound]))
    accepted = table.select(dataset.names).filter(~rejected)
    rows = table.select(dataset.names).filter(is_disputed)
    if not rows.num_rows:
        return accepted
    disputed = keys[is_disputed]
    columns = [_agreed(column, rows[column.name], disputed) for column in dataset.columns]
    agreed = pa.table([values for values, _ in columns], dataset.names)
    stored = _stored_rows(facts, agreed)
    if stored:
        # The store will take the row as it is, so it gets here what only the stored row has.
        filled = (
            pc.if_else(is_said, arriving, stored[name])
            for name, (arriving, is_said) in zip(dataset.names, columns, strict=True)
        )
        agreed = pa.table(list(filled), dataset.names)
    agreed = agreed.cast(accepted.schema)
    order = np.argsort(np.concatenate([keys[~rejected], np.unique(disputed)]), kind="stable")
    return pa.concat_tables([accepted, agreed]).take(order).combine_chunks()


def _agreed(column: Column, values: pa.ChunkedArray, keys: np.ndarray) -> tuple[pa.Array, pa.Array]:
    """Returns a value for each key, and whether any of its rows has one.

    The value is the one that the rows agree on, and otherwise null or all the alternatives.
    """
    rows = pa.table({"key": keys, "value": values.cast(pa.string()) if column.type == "VARCHAR" else values})
    rows = rows.sort_by([("key", "ascending"), ("value", "ascending")])
    spread = rows.group_by("key", use_threads=False).aggregate(
        [("value", aggregate) for aggregate in ("min", "max", "distinct")]
    )
    spread = spread.sort_by("key")
    low = spread["value_min"]
    high = spread["value_max"]
    if column.provenance:
        agreed = pa.repeat(DISPUTED, len(spread))
    elif column.keeps_alternatives:
        agreed = pc.if_else(low.is_valid(), pc.binary_join(spread["value_distinct"], " / "), None)
    elif column.noise:
        agreed = pc.if_else(pc.less_equal(pc.subtract(high, low), pc.multiply(pc.abs(low), column.noise)), low, None)
    else:
        agreed = pc.if_else(pc.equal(low, high), low, None)
    return agreed, low.is_valid()


def _stored_rows(facts: Facts, rows: pa.Table) -> pa.Table | None:
    """Returns the stored row of each row's key, in their order, or nulls where there is none."""
    dataset = facts.dataset
    query = facts.context.query
    if not query or dataset.replace_by:
        return None
    same_key = " AND ".join(f'old."{name}" IS NOT DISTINCT FROM new."{name}"' for name in dataset.key)
    text = f"SELECT old.* FROM agreed AS new LEFT JOIN {dataset.name} AS old ON {same_key} ORDER BY new.place"
    return query(text, date.min, date.max, {"agreed": rows.append_column("place", pa.arange(0, len(rows)))})
