"""Rows that hold from a date on, such as reports, and finding the one in force."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from stock_assets.analyzer.panel.blocks import Reads
from stock_assets.analyzer.panel.cells import Columns
from stock_assets.analyzer.panel.market import Market
from stock_assets.datasets.batches.columns import day_numbers, floats

_DATE_BITS = 20


def keys_of(stock: np.ndarray, dates: np.ndarray | np.int64) -> np.ndarray:
    return (stock.astype(np.int64) << _DATE_BITS) + dates.astype(np.int64)


def stock_of(keys: np.ndarray) -> np.ndarray:
    return keys >> _DATE_BITS


def bar_keys(market: Market, rows: np.ndarray) -> np.ndarray:
    panel = market.panel
    return keys_of(panel.stock[rows], panel.days[panel.day[rows]])


def in_force(keys: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Returns, for each wanted key, the position of the same stock's last key up to it, or -1 if there is none."""
    places = np.searchsorted(keys, wanted, "right") - 1
    return np.where(np.append(stock_of(keys), -1)[places] == stock_of(wanted), places, -1)


@dataclass(frozen=True)
class Runs:
    """Cuts a market's bars into runs. What is the same throughout a run is worked out for its first bar alone."""

    rows: np.ndarray
    keys: np.ndarray
    lengths: np.ndarray

    @classmethod
    def of(cls, market: Market, *changes: np.ndarray) -> "Runs":
        """A run starts at each stock's first bar, and at its first from each of these keys on."""
        panel = market.panel
        edges = panel.stock_edges
        keys = np.concatenate(changes)
        stocks = stock_of(keys)
        keys = keys[(stocks >= 0) & (stocks < len(panel.symbols))]
        stocks = stock_of(keys)
        days = np.searchsorted(panel.days.astype(np.int64), keys - keys_of(stocks, np.int64(0)))
        starts_run = np.zeros(len(panel) + 1, bool)
        starts_run[edges] = True
        starts_run[panel.first_rows(edges[stocks], edges[stocks + 1], days)] = True
        bounds = np.flatnonzero(starts_run)
        return cls(bounds[:-1], bar_keys(market, bounds[:-1]), np.diff(bounds))

    def spread(self, values: np.ndarray) -> np.ndarray:
        """Gives each bar the value of its run."""
        return np.repeat(values, self.lengths)


@dataclass(frozen=True)
class Dated:
    """Holds rows that apply from the date in their column `since`, sorted by stock and by that date."""

    table: pa.Table
    keys: np.ndarray

    @classmethod
    def read(cls, market: Market, query: str, reads: Reads = None) -> "Dated":
        return cls.of(market, market.rows_of(query, reads))

    @classmethod
    def of(cls, market: Market, table: pa.Table) -> "Dated":
        stock = market.stocks_of(table["symbol"])
        keys = keys_of(stock, day_numbers(table["since"]))
        order = np.argsort(keys, kind="stable")[np.count_nonzero(stock < 0) :]
        return cls(table.take(order), keys[order])

    def values(self, name: str) -> np.ndarray:
        """Returns a column as floats, with a NaN appended so that the position -1 reads as unknown."""
        return np.append(floats(self.table[name]), np.nan)

    def on_bars(self, market: Market, *names: str) -> Columns:
        """Returns the values that are in force on each bar."""
        runs = Runs.of(market, self.keys)
        places = in_force(self.keys, runs.keys)
        return {name: runs.spread(self.values(name)[places]) for name in names}

    def keys_by(self, date_column: str) -> np.ndarray:
        """Returns the rows' keys by another date column, with a spare key appended for the position -1."""
        return np.append(keys_of(stock_of(self.keys), day_numbers(self.table[date_column])), 0)
