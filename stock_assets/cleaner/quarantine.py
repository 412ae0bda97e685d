"""Rejected rows, with the source's own fields and every reason."""

from collections.abc import Mapping, Sequence
from functools import cache

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.datasets.batches.layouts import Piece
from stock_assets.datasets.declaration import Dataset
from stock_assets.text.bundled import sql_text

# Patching an empty object drops null fields, which depend on the other files of the batch.
_AS_JSON = "json_merge_patch('{}', to_json(fields))::VARCHAR"


@cache
def _database() -> duckdb.DuckDBPyConnection:
    """Returns one shared database, because starting one costs more than handling most batches' rejected rows."""
    return duckdb.connect(":memory:")


def originals(raw: pa.Table) -> list[str]:
    """Returns each raw row as `quarantine` would show it."""
    with _database().cursor() as duck:
        duck.register("raw", pa.table({"fields": raw.drop_columns(["_symbol", "_day"]).to_struct_array()}))
        return [text for (text,) in duck.execute(f"SELECT {_AS_JSON} FROM raw").fetchall()]


def quarantined(
    dataset: Dataset,
    pieces: Sequence[Piece],
    sources: Sequence[str],
    positions: np.ndarray,
    reasons: Mapping[str, np.ndarray],
    correlation_id: str | None,
) -> pa.Table:
    """Makes the rows of `quarantine`.

    `positions` numbers the rejected rows through all the pieces in order, and `reasons` marks those that each rule
    rejected.
    """
    names = [pc.if_else(pa.array(rows), name, None) for name, rows in reasons.items()]
    joined = pc.binary_join_element_wise(*names, ",", null_handling="skip")
    tables = []
    start = 0
    with _database().cursor() as duck:
        for piece, source in zip(pieces, sources, strict=True):
            in_piece = (positions >= start) & (positions < start + piece.table.num_rows)
            if in_piece.any():
                rows = piece.table.take(positions[in_piece] - start)
                fields = rows.drop_columns(["_symbol", "_day"]).to_struct_array()
                parts = {
                    "day": rows["_day"],
                    "symbol": rows["_symbol"],
                    "reasons": joined.filter(in_piece),
                    "fields": fields,
                }
                duck.register("rejected", pa.table(parts))
                values = {"dataset": dataset.name, "source": source, "correlation_id": correlation_id}
                tables.append(
                    duck.sql(sql_text("cleaning/quarantine").format(original=_AS_JSON), params=values).to_arrow_table()
                )
            start += piece.table.num_rows
    return pa.concat_tables(tables)
