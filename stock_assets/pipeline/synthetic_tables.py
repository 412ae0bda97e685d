"""Storing the demo's tables that no source of it delivers."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import pyarrow as pa

from stock_assets.collector.records import filed
from stock_assets.collector.registry import SYNTHETIC_LAYOUT
from stock_assets.datasets import dataset_named
from stock_assets.datasets.batches.columns import symbols_of
from stock_assets.datasets.batches.layouts import Piece
from stock_assets.pipeline.cleaning import CleaningStage
from stock_assets.pipeline.deliveries import delivered

if TYPE_CHECKING:
    import pandas as pd


def store_synthetic(cleaning: CleaningStage, frames: "Mapping[str, pd.DataFrame]") -> None:
    assert cleaning.reader.store.home.is_synthetic
    for name, frame in frames.items():
        dataset = dataset_named(name)
        table = pa.Table.from_pandas(frame, preserve_index=False).replace_schema_metadata()
        table = table.cast(
            pa.schema(f.with_type(pa.string()) if f.type == pa.large_string() else f for f in table.schema)
        )
        symbols = symbols_of(table["symbol"]) if dataset.instrument else ""
        rows = filed(table, symbols, table["trade_date"] if dataset.is_by_day else cleaning.clock.today)
        if rows.num_rows:
            cleaning.writer.commit(delivered(cleaning, dataset, [[Piece(SYNTHETIC_LAYOUT, rows)]]))
