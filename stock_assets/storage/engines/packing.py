"""How a dataset's columns are packed into Parquet. Whatever the packing, they read back with the same values."""

from typing import Any

import numpy as np
import pyarrow as pa

from stock_assets.datasets.batches.columns import floats, rounded
from stock_assets.datasets.declaration import Dataset

# A column whose distinct values take more bytes than this, such as an amount, is stored without a dictionary.
DICTIONARY_BYTES = 2**17
# A released home has indicators with more decimals than are now kept.
_DECIMALS_OF_OLD_ROWS = 6


def packed(dataset: Dataset, table: pa.Table) -> pa.Table:
    """Stores each column of doubles that is declared with decimals as whole numbers, if that changes no value."""
    for name, declared in dataset.decimals.items():
        if name not in table.column_names or table[name].type != pa.float64():
            continue
        known = table[name].drop_null().to_numpy()
        for decimals in (declared, _DECIMALS_OF_OLD_ROWS):
            with np.errstate(over="ignore"):
                # As bits, -0 is not the 0 that a whole number would give back.
                is_same = np.array_equal((np.round(known, decimals) + 0).view(np.int64), known.view(np.int64))
            if is_same and not np.isnan(known).any():
                column = rounded(floats(table[name]), decimals)
                table = table.set_column(table.column_names.index(name), name, column)
                break
    return table


def writer_options(dataset: Dataset, schema: pa.Schema) -> dict[str, Any]:
    """Whole numbers and dates are stored as differences. Prices repeat, so a dictionary suits them as it does text."""
    kinds = pa.types.is_integer, pa.types.is_temporal, pa.types.is_decimal64
    encodings = {f.name: "DELTA_BINARY_PACKED" for f in schema if any(is_kind(f.type) for is_kind in kinds)}
    if dataset.numbers != "repeating":
        encodings |= {f.name: "BYTE_STREAM_SPLIT" for f in schema if pa.types.is_floating(f.type)}
    return {
        "compression": "lz4" if dataset.layer == "raw" else "zstd",
        # Numbers that all differ hardly compress, so the quicker level loses nothing.
        "compression_level": None if dataset.numbers == "repeating" else -1,
        "write_batch_size": 2**14,
        "max_rows_per_page": 2**16,
        "use_dictionary": [name for name in schema.names if name not in encodings],
        "dictionary_pagesize_limit": DICTIONARY_BYTES,
        "column_encoding": encodings,
        "store_decimal_as_integer": bool(dataset.decimals),
        "write_statistics": list(dataset.key),
        "store_schema": dataset.layer == "raw",
    }
