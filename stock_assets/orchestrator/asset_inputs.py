"""What an asset is handed for one of its inputs."""

from collections.abc import Mapping
from datetime import date
from typing import Any

import pandas as pd

from stock_assets.datasets.declaration import Dataset
from stock_assets.market.calendar import Calendar
from stock_assets.storage.reading.table_reader import TableReader
from stock_assets.storage.store import Store
from stock_assets.text.errors import StockAssetsError


def input_value(
    store: Store, calendar: Calendar, dataset: Dataset, days: list[date], version: int, options: Mapping[str, Any]
) -> pd.DataFrame | TableReader:
    """Loads the days, or the whole table if there are none. The options are an input's metadata."""
    reader = TableReader(store, dataset, version)
    if days and dataset.is_by_day:
        lookback = options.get("lookback", 0)
        if not isinstance(lookback, int) or lookback < 0:
            raise StockAssetsError(f"The lookback of {dataset.name} is {lookback!r}. Give a number of trading days.")
        reader = TableReader(
            store, dataset, version, calendar.shift(days[0], -lookback) if lookback else days[0], days[-1]
        )
    if options.get("lazy"):
        return reader
    frame = reader.frame(options.get("columns"))
    if days and dataset.is_by_day:
        # A day that the store lacks has no rows, and a window must still count it.
        frame.attrs["trading_days"] = tuple(map(str, calendar.days(reader.first, reader.last)))
    return frame
