"""Changing a few stocks of a large day without writing the others again."""

from collections.abc import Collection

from duckdb import DuckDBPyConnection

from stock_assets.datasets.declaration import Dataset
from stock_assets.storage import sqltext
from stock_assets.storage.catalog.records import Part, Share
from stock_assets.storage.store import Store

# Masked symbols slow every read of a day, and patches add rows to the catalog. So a day is written whole if more than
# `MOST_SYMBOLS` change, or if the days have fewer than `LEAST_SYMBOLS_A_DAY` rows on average.
MOST_SYMBOLS = 100
LEAST_SYMBOLS_A_DAY = 200


def may_patch(dataset: Dataset, parts: list[Part]) -> bool:
    is_large = sum(part.rows for part in parts) >= LEAST_SYMBOLS_A_DAY * len({part.day for part in parts})
    return is_large and dataset.key[0] == "symbol" and dataset.engine == "duckdb"


def without(
    store: Store, duck: DuckDBPyConnection, dataset: Dataset, parts: list[Part], symbols: Collection[str]
) -> list[Share]:
    """Returns the shares that are left of the parts when these symbols are masked."""
    shares = []
    for segment in {part.segment for part in parts}:
        segment_parts = [part for part in parts if part.segment == segment]
        rows = f"({store.select(duck, dataset, segment_parts)}) WHERE {sqltext.of_symbols(symbols)}"
        hidden = dict(duck.execute(f"SELECT {sqltext.day_of(dataset)}, count(*) FROM {rows} GROUP BY 1").fetchall())
        for part in segment_parts:
            masked = " ".join(sorted({*part.masked.split(), *symbols})) if part.day in hidden else part.masked
            shares.append(Share(part.day, segment, part.rows - hidden.get(part.day, 0), masked))
    return [share for share in shares if share.rows]
