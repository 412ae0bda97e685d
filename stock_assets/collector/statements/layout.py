"""The raw rows of an account, and how they map to `account_entries`.

They have the statement's cells under our own headers. The columns that start with `_` say how those are to be read.
"""

import pyarrow as pa

from stock_assets.datasets.batches.layouts import Field, Layout

NAME = "statement.lines"
CELLS = ("quantity", "price", "cash", "stamp_duty", "cash_balance", "share_balance")
SCHEMA = pa.schema(
    {
        "_symbol": pa.string(),
        "_day": pa.date32(),
        "account": pa.string(),
        "line": pa.int64(),
        "source": pa.string(),
        "time": pa.string(),
        "business": pa.string(),
        "kind": pa.string(),
        "name": pa.string(),
        **dict.fromkeys(CELLS, pa.string()),
        # These have their signs, and the shares are counted in shares where the statement has lots.
        "_shares": pa.float64(),
        "_share_balance": pa.float64(),
        "_cash": pa.float64(),
        "_fees": pa.float64(),
    }
)
LAYOUT: Layout = {
    **{name: Field(name) for name in ("account", "line", "source", "time", "business", "kind", "name")},
    **{name: Field(name) for name in ("price", "stamp_duty", "cash_balance")},
    **{name: Field(f"_{name}") for name in ("shares", "share_balance", "cash", "fees")},
}
