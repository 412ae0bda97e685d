"""A saved result, as Python sees it."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from stock_assets.text.errors import warn
from stock_assets.text.messages import Message, english

if TYPE_CHECKING:
    import pandas as pd

    from stock_assets.storage.results.results import SavedResult
    from stock_assets.storage.store import Store

_MICROSECONDS_A_DAY = 86_400 * 10**6


class Result:
    """Holds a saved result. `result["trades"]` reads one of its `tables` as a frame."""

    def __init__(self, store: "Store", saved: "SavedResult") -> None:
        self._store = store
        self._saved = saved
        self.id: str = saved.id
        self.kind: str = saved.kind
        self.version: int = saved.version
        self.parameters: dict[str, Any] = saved.parameters
        self.summary: dict[str, Any] = saved.summary
        self.cautions = [english(caution) for caution in saved.cautions]
        self.tables: list[str] = saved.tables

    def __getitem__(self, table: str) -> "pd.DataFrame":
        from stock_assets.storage.results.results import read_table

        frame = as_frame(read_table(self._store, self._saved, table))
        frame.attrs.update(version=self.version, synthetic=self._store.home.is_synthetic)
        return frame.set_index(frame.columns[0]) if table == "matrix" else frame

    def report(self, path: str | os.PathLike[str] | None = None) -> Path:
        """Writes the result's HTML page, by default into the home, and returns its path."""
        from stock_assets.reports.pages import result_page, write_page

        return write_page(self._store.home, self.id, result_page(self._store, self._saved), path)

    def watchlist(self, path: str | os.PathLike[str]) -> Path:
        """Writes a screen's hits for TDX (`.ebk` or `.blk`) or Tonghuashun (`.txt`) to import. Returns the path."""
        from stock_assets.research.watchlist import write_watchlist

        return write_watchlist(self._store, self._saved, Path(path))

    def basket(self, path: str | os.PathLike[str], layout: str = "plain") -> Path:
        """Writes the orders that can be sent as they are to a CSV file, for a broker's basket. Returns the path.

        The layout is `plain` or `qmt`.
        """
        from stock_assets.research.basket import write_basket

        warn(write_basket(self._store, self._saved, Path(path), layout))
        return Path(path)

    def compare(self, other: "Result") -> "pd.DataFrame":
        """Lists the parameters that differ between two results of one kind, and their figures side by side."""
        from stock_assets.research.side_by_side import side_by_side

        return as_frame(side_by_side(self._store, self._saved, other._saved))

    def delete(self) -> None:
        """Deletes the saved result and its files."""
        from stock_assets.storage.results.results import delete

        delete(self._store, [self._saved])

    def __repr__(self) -> str:
        label = Message(", on synthetic data") if self._store.home.is_synthetic else ""
        figures = (f"  {n}: {round(v, 4) if isinstance(v, float) else v}" for n, v in self.summary.items())
        head = Message(
            "{kind} {id}, at version {version}{label}", kind=self.kind, id=self.id, version=self.version, label=label
        )
        return "\n".join((head, *figures, f"  tables: {', '.join(self.tables)}"))


def as_frame(table: Any) -> "pd.DataFrame":
    """Converts an Arrow table to a frame. Dates get the same type as in frames from SQL, so the two can be joined."""
    frame = table.to_pandas(date_as_object=False)
    return frame.astype({field.name: "datetime64[us]" for field in table.schema if str(field.type).startswith("date")})


def frame_of_values(table: Any) -> "pd.DataFrame":
    """Hands the arrays behind computed values over to a frame, without a copy. Nothing else may hold them.

    They have NaN wherever the table has null. The symbols are shared, since Arrow's text cannot be changed in place.
    """
    import numpy as np
    import pandas as pd

    symbols, days, *values = (column.chunk(0) for column in table.columns)
    columns = [
        pd.array(symbols, "str"),
        np.multiply(days.view("int32"), _MICROSECONDS_A_DAY, dtype=np.int64).view("M8[us]"),
        *(np.frombuffer(column.buffers()[1], np.float64, len(column)) for column in values),
    ]
    return pd.DataFrame(dict(zip(table.column_names, columns, strict=True)), copy=False)
