"""The floor: A-share `.day` files to one zstd Parquet file with numpy and Arrow, checking nothing."""

import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

PRICES = ("open", "high", "low", "close")
RECORD = np.dtype(
    [(name, "<f4" if name == "amount" else "<u4") for name in ("date", *PRICES, "amount", "volume", "spare")]
)
A_SHARES = ("sh6", "sz0", "sz30", "bj43", "bj83", "bj87", "bj92")

paths = sorted(path for path in Path(sys.argv[1]).rglob("*.day") if path.name.startswith(A_SHARES))
arrays = [np.fromfile(path, RECORD) for path in paths]
bars = np.concatenate(arrays)
stock = np.repeat(np.arange(len(paths), dtype=np.int32), [len(array) for array in arrays])
table = pa.table(
    {
        "symbol": pa.DictionaryArray.from_arrays(stock, [f"{p.stem[2:]}.{p.stem[:2].upper()}" for p in paths]),
        "trade_date": bars["date"].astype(np.int32),
        **{name: bars[name] / 100 for name in PRICES},
        "volume": bars["volume"].astype(np.int64),
        "amount": bars["amount"].astype(np.float64),
    }
)
pq.write_table(table, sys.argv[2], compression="zstd")
print(table.num_rows)
