"""How a dataset's columns are packed into Parquet. Whatever the packing, they read back with the same values."""

from typing import Any

import numpy as np
import pyarrow as pa

from stock_assets.datasets.declaration import Dataset

# A column whose distinct values take more bytes than this, such as an amount, is stored without a dictionary.
DICTIONARY_BYTES = 2**17
# Below this size, a number of millionths is exact as a float, and dividing it gives back the float that it came from.
_LARGEST = 9e9
_MILLION = 1e6


def _as_decimals(column: pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Returns the column as decimals, which are stored as differences of millionths, unless that would change a bit."""
    values = column.fill_null(0).to_numpy()
    if not (np.abs(values) < _LARGEST).all():
        return column
    millionths = np.rint(values * _MILLION).astype(np.int64)
    if not np.array_equal((millionths / _MILLION).view(np.int64), values.view(np.int64)):
        return column
    return pa.array(millionths, mask=np.asarray(column.is_null()) if column.null_count else None).view(
        pa.decimal64(18, 6)
    )


def packed(dataset: Dataset, table: pa.Table) -> pa.Table:
    if dataset.numbers != "six_decimals":
        return table
    columns = [_as_decimals(column) if column.type == pa.float64() else column for column in table.columns]
    return pa.table(columns, names=table.column_names)


def writer_options(dataset: Dataset, schema: pa.Schema) -> dict[str, Any]:
    """Whole numbers and dates are stored as differences. Prices repeat, so a dictionary suits them as it does text."""
    kinds = pa.types.is_integer, pa.types.is_temporal, pa.types.is_decimal64
    encodings = {f.name: "DELTA_BINARY_PACKED" for f in schema if any(is_kind(f.type) for is_kind in kinds)}
    if dataset.numbers != "repeating":
        encodings |= {f.name: "BYTE_STREAM_SPLIT" for f in schema if pa.types.is_floating(f.type)}
    return {
        "compression": "lz4" if dataset.layer == "raw" else "zstd",
        "use_dictionary": [name for name in schema.names if name not in encodings],
        "dictionary_pagesize_limit": DICTIONARY_BYTES,
        "column_encoding": encodings,
        "store_decimal_as_integer": dataset.numbers == "six_decimals",
        "write_statistics": list(dataset.key),
        "store_schema": dataset.layer == "raw",
    }
