"""The bars of some days, each with the stock's bar before it, and what lay between the two."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.analyzer.panel.blocks import layout_of
from stock_assets.analyzer.panel.dated import keys_of
from stock_assets.analyzer.tables.inputs import Inputs
from stock_assets.datasets.batches.columns import day_numbers, floats
from stock_assets.datasets.kline import FIRST_BARS
from stock_assets.market.calendar import ONE_DAY

# A day with this many stocks is one of the whole market.
_WHOLE_MARKET = 1000
_LONGEST_UNPROVEN_SUSPENSION = 60
_BARS = "SELECT symbol, trade_date, close, pre_close FROM kline WHERE trade_date >= $first AND {is_open}"
_LAST_BARS = "SELECT symbol, max(trade_date) AS day, arg_max(close, trade_date) FROM kline WHERE {is_open} GROUP BY 1"
_DAY_SIZES = "SELECT trade_date, count(*) FROM kline GROUP BY trade_date"
# A placeholder shows that the stock did not trade, and a rejected bar that it did.
_MARKS = """SELECT symbol, trade_date, bool_and(reasons LIKE 'traded%') AS is_placeholder
    FROM quarantine WHERE dataset = $dataset AND trade_date IS NOT NULL GROUP BY ALL"""


@dataclass(frozen=True)
class Bars:
    """The bars are in order of stock and day. Dates are numbers, and what a stock's first bar lacks is NaN."""

    symbols: list[str]
    stock: np.ndarray
    date: np.ndarray
    close: np.ndarray
    pre_close: np.ndarray
    previous_date: np.ndarray
    previous_close: np.ndarray
    # This is each bar's place among the trading days, and how many of those lie between it and the previous bar.
    session: np.ndarray
    days_between: np.ndarray
    # This is the number of bars on each trading day.
    day_sizes: np.ndarray

    @cached_property
    def keys(self) -> np.ndarray:
        return keys_of(self.stock, self.date)

    def stocks_of(self, symbols: pa.ChunkedArray) -> np.ndarray:
        return _places(symbols, self.symbols)


def _places(symbols: pa.ChunkedArray, among: Sequence[str]) -> np.ndarray:
    return np.asarray(pc.index_in(symbols, pa.array(among, pa.string())).fill_null(-1))


def bars_with_previous(inputs: Inputs) -> Bars:
    """Bars on days that have turned out to be holidays are left out."""
    sessions = inputs.sessions.astype(np.int64)
    sizes = inputs.cache.query_blocks(_DAY_SIZES, ("kline",))
    stored = day_numbers(sizes["trade_date"])
    closed = np.setdiff1d(stored, sessions).astype("M8[D]")
    is_open = " AND ".join(f"trade_date != DATE '{day}'" for day in closed) or "true"

    layout = layout_of(inputs.query(_BARS.format(is_open=is_open), {"first": inputs.days[0]}))
    symbols = layout["symbols"].astype(str).tolist()
    firsts = layout["edges"][:-1]
    date = layout["days"].astype(np.int32)[layout["day"]]
    previous_date = np.roll(date, 1).astype(float)
    previous_close = np.roll(layout["close"], 1)
    previous_date[firsts], previous_close[firsts] = _last_bars(inputs, symbols, is_open)

    session_of = np.zeros(2**16, np.int32)
    session_of[sessions] = np.arange(len(sessions))
    session = session_of[date]
    days_between = session - session_of[np.nan_to_num(previous_date).astype(np.int32)] - 1.0
    days_between[np.isnan(previous_date)] = np.nan
    return Bars(
        symbols=symbols,
        stock=np.repeat(np.arange(len(symbols), dtype=np.int32), np.diff(layout["edges"])),
        date=date,
        close=layout["close"],
        pre_close=layout["pre_close"],
        previous_date=previous_date,
        previous_close=previous_close,
        session=session,
        days_between=days_between,
        day_sizes=np.bincount(stored, floats(sizes[1]), 2**16)[sessions],
    )


def _last_bars(inputs: Inputs, symbols: list[str], is_open: str) -> np.ndarray:
    """Returns the date and the close of each stock's last bar before the first day."""
    earlier = inputs.cache.through(inputs.days[0] - ONE_DAY)
    bars = earlier.query_blocks(_LAST_BARS.format(is_open=is_open), ("kline",))
    bars = bars.sort_by([("day", "descending")])
    newest = pc.index_in(pa.array(symbols, pa.string()), bars["symbol"].combine_chunks())
    bars = bars.take(newest)
    return np.array([floats(bars["day"].cast(pa.int32())), floats(bars[2])])


def suspensions(inputs: Inputs, bars: Bars) -> tuple[np.ndarray, np.ndarray]:
    """Tells for each bar whether it ends a suspension, and whether nothing leaves that in doubt.

    A gap is a suspension only if the store has each day in it, with hardly fewer stocks than around it. Placeholders
    prove it, and so does a day of the whole market. In a store of a few stocks, one file may just lack those days.
    """
    is_suspension = np.zeros(len(bars.date), bool)
    is_proven = np.ones(len(bars.date), bool)
    rows = np.flatnonzero(bars.days_between > 0)
    if not len(rows):
        return is_suspension, is_proven
    lengths = bars.days_between[rows].astype(np.int64)
    starts = np.cumsum(lengths) - lengths
    first_skipped = bars.session[rows] - lengths
    skipped = np.repeat(first_skipped - starts, lengths) + np.arange(lengths.sum())
    size = bars.day_sizes[skipped]
    usual_size = np.minimum(bars.day_sizes[bars.session[rows]], bars.day_sizes[first_skipped - 1])
    is_ordinary_day = size >= np.repeat(np.maximum(1, 0.97 * usual_size - 3), lengths)
    marks = _marks(inputs, bars, keys_of(np.repeat(bars.stock[rows], lengths), inputs.sessions[skipped]))

    def on_every_day(otherwise: np.ndarray) -> np.ndarray:
        return np.asarray(np.logical_and.reduceat(np.where(np.isnan(marks), otherwise, marks == 1), starts))

    is_certain = on_every_day(size >= _WHOLE_MARKET)
    is_suspension[rows] = on_every_day(is_ordinary_day) & (is_certain | (lengths <= _LONGEST_UNPROVEN_SUSPENSION))
    is_proven[rows] = is_certain | ~is_suspension[rows]
    return is_suspension, is_proven


def _marks(inputs: Inputs, bars: Bars, keys: np.ndarray) -> np.ndarray:
    """Returns 1 where quarantine has only placeholders for a key, 0 where it has a rejected bar, and otherwise NaN."""
    marks = inputs.query(_MARKS, {"dataset": "kline"})
    marked = keys_of(bars.stocks_of(marks["symbol"]), day_numbers(marks["trade_date"]))
    return floats(marks["is_placeholder"].take(pc.index_in(keys, pa.array(marked))))


def first_days(inputs: Inputs, symbols: Sequence[str]) -> tuple[np.ndarray, np.datetime64]:
    """Returns the day of each stock's first stored bar, and that of the store's."""
    firsts = inputs.cache.query_blocks(FIRST_BARS, ("kline",)).sort_by("first_bar")
    days = firsts["first_bar"].take(pc.index_in(pa.array(symbols, pa.string()), firsts["symbol"].combine_chunks()))
    return days.to_numpy(), firsts["first_bar"].to_numpy()[0]


def list_dates(inputs: Inputs, symbols: Sequence[str]) -> np.ndarray:
    listed = inputs.cache.query("SELECT symbol, list_date FROM stock_list", {}, ("stock_list",))
    places = pc.index_in(pa.array(symbols, pa.string()), listed["symbol"].combine_chunks())
    return np.asarray(listed["list_date"].take(places).to_numpy())
