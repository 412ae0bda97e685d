"""A day's minute bars, and each security's unfinished bar at a time of day."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stock_assets.analyzer.panel.market import Market, once_for_a_market
from stock_assets.analyzer.trading.kernels.state import SAME, Minutes
from stock_assets.datasets.batches.columns import floats
from stock_assets.market import sessions
from stock_assets.text.bundled import sql_text

BAR_FIELDS = ("OPEN", "HIGH", "LOW", "CLOSE", "VOLUME", "AMOUNT")
OPEN, HIGH, LOW, CLOSE, VOLUME, AMOUNT = range(6)
NO_MINUTES = Minutes(np.zeros(0, np.int64), np.zeros((0, 4)))


@dataclass(frozen=True)
class MinuteBars:
    """The bars of stock `s` lie from `offsets[s]` to `offsets[s + 1]`."""

    offsets: np.ndarray
    # Its columns are BAR_FIELDS.
    bars: np.ndarray
    # These give each bar's end in minutes after midnight, and its length.
    ends: np.ndarray
    levels: np.ndarray

    @classmethod
    def none(cls, market: Market) -> "MinuteBars":
        nothing = np.zeros(0, np.int64)
        return cls(np.zeros(len(market.panel.symbols) + 1, np.int64), np.zeros((0, len(BAR_FIELDS))), nothing, nothing)

    @property
    def paths(self) -> Minutes:
        return Minutes(self.offsets, np.ascontiguousarray(self.bars[:, :VOLUME]))

    def span(self, stock: int, after: int, until: int) -> slice:
        """Returns the stock's bars that end after one minute of the day, and by another."""
        first = self.offsets[stock]
        start, stop = first + np.searchsorted(self.ends[first : self.offsets[stock + 1]], [after, until], "right")
        return slice(start, stop)


class BarsSoFar(NamedTuple):
    """Each array has a row for each stock. One that does not trade on the day has NaN."""

    bars: np.ndarray
    # This is the minute of the day that the bar reaches.
    times: np.ndarray
    lacks_minutes: np.ndarray


@once_for_a_market
def days_with_minutes(market: Market) -> set[int]:
    if "minute_kline" not in market.stored:
        return set()
    stored = market.query("SELECT DISTINCT trade_date FROM minute_kline", {}, ("minute_kline",))
    return set(np.flatnonzero(np.isin(market.panel.days, stored["trade_date"].to_numpy())).tolist())


def minute_bars_of(market: Market, day: int, stocks: np.ndarray | None = None) -> MinuteBars:
    """Returns the stocks' shortest minute bars of a day. Those that do not add up to the daily bar are left out."""
    if day not in days_with_minutes(market):
        return MinuteBars.none(market)
    symbols = None if stocks is None else [market.panel.symbols[stock] for stock in stocks]
    values = {"day": market.panel.days[day].item(), "symbols": symbols}
    table = market.uncached(sql_text("analysis/whole_days_of_minutes"), values)
    owners = market.stocks_of(table["symbol"])
    rows = market.row_at[day, owners]
    agrees = (owners >= 0) & (rows >= 0)
    agrees &= np.abs(floats(table["day_high"]) - market.field("HIGH")[rows]) < SAME
    agrees &= np.abs(floats(table["day_low"]) - market.field("LOW")[rows]) < SAME
    table = table.filter(agrees)
    offsets = np.searchsorted(owners[agrees], np.arange(len(market.panel.symbols) + 1))
    bars = np.stack([floats(table[name.lower()]) for name in BAR_FIELDS], axis=1)
    # Some vendors' first bar opens at the first trade after the auction.
    firsts = np.unique(offsets[offsets < len(bars)])
    bars[firsts, OPEN] = market.field("OPEN")[rows[agrees][firsts]]
    return MinuteBars(offsets, bars, table["minute"].to_numpy(), table["level"].to_numpy())


def bars_so_far(market: Market, day: int, minutes: MinuteBars, minute: int) -> BarsSoFar:
    """Without minute bars, a stock stands at its open all morning, and at its close all afternoon."""
    rows = market.row_at[day]
    is_within_session = sessions.OPEN < minute < sessions.CLOSE
    has_minutes = (np.diff(minutes.offsets) > 0) & is_within_session
    opens = market.field("OPEN")[rows]
    nothing_traded = np.zeros(len(rows))
    bars = np.stack([opens, opens, opens, opens, nothing_traded, nothing_traded], axis=1)
    times = np.full(len(rows), sessions.OPEN)
    if not sessions.is_morning(minute):
        whole_days = np.stack([market.field(name)[rows] for name in BAR_FIELDS], axis=1)
        bars = np.where(has_minutes[:, None], bars, whole_days)
        times[~has_minutes] = sessions.CLOSE
    if has_minutes.any():
        _add_minutes(minutes, minute, bars, times)
    bars[rows < 0] = np.nan
    return BarsSoFar(bars, times, (rows >= 0) & ~has_minutes & is_within_session)


def _add_minutes(minutes: MinuteBars, minute: int, bars: np.ndarray, times: np.ndarray) -> None:
    owners = np.repeat(np.arange(len(bars)), np.diff(minutes.offsets))
    is_over = minutes.ends <= minute
    finished = minutes.bars[is_over]
    stocks, firsts, counts = np.unique(owners[is_over], return_index=True, return_counts=True)
    if not len(stocks):
        return
    lasts = firsts + counts - 1
    bars[stocks, HIGH] = np.maximum(bars[stocks, OPEN], np.maximum.reduceat(finished[:, HIGH], firsts))
    bars[stocks, LOW] = np.minimum(bars[stocks, OPEN], np.minimum.reduceat(finished[:, LOW], firsts))
    bars[stocks, CLOSE] = finished[lasts, CLOSE]
    bars[stocks, VOLUME:] = np.add.reduceat(finished[:, VOLUME:], firsts)
    times[stocks] = np.maximum(sessions.OPEN, minutes.ends[is_over][lasts])
