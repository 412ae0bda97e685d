"""A seeded synthetic market: every board, with listings, suspensions and dividends."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np

SEED = 20
# The first code, the number of stocks and the daily limit of each board.
_BOARDS = (
    ("600000.SH", 90, 0.1),
    ("000001.SZ", 80, 0.1),
    ("300001.SZ", 70, 0.2),
    ("688001.SH", 40, 0.2),
    ("920001.BJ", 20, 0.3),
)


@dataclass(frozen=True)
class Market:
    """Each array has a row for each day and a column for each stock."""

    days: Sequence[date]
    symbols: list[str]
    traded: np.ndarray
    open: np.ndarray
    high: np.ndarray
    low: np.ndarray
    close: np.ndarray
    pre_close: np.ndarray
    volume: np.ndarray
    amount: np.ndarray
    # Cash per share, on its ex-date.
    dividend: np.ndarray

    def name(self, stock: int) -> str:
        return f"模拟{stock + 1:03}"


def synthetic_market(days: Sequence[date]) -> Market:
    random = np.random.default_rng(SEED)
    symbols = [f"{int(first[:6]) + n:06}{first[6:]}" for first, count, _ in _BOARDS for n in range(count)]
    limit = np.repeat([limit for _, _, limit in _BOARDS], [count for _, count, _ in _BOARDS])
    shape, position = (len(days), len(symbols)), np.arange(len(days))[:, None]

    listing = np.where(random.random(len(symbols)) < 0.05, random.integers(1, len(days), len(symbols)), 0)
    halt = np.where(random.random(len(symbols)) < 0.1, random.integers(1, len(days), len(symbols)), len(days))
    traded = (position >= listing) & ~((position >= halt) & (position < halt + random.integers(1, 12, len(symbols))))
    traded[-2:, 7] = False  # So that the last day has a suspension.
    pays = traded & (position == random.integers(1, len(days) * 3 // 2, len(symbols)))
    moves = random.normal(0, 0.01, (len(days), 1)) + random.standard_t(4, shape) * limit * 0.11

    close, pre_close, dividend = np.zeros(shape), np.zeros(shape), np.zeros(shape)
    last = np.round(np.exp(random.normal(3, 0.6, len(symbols))), 2)
    for day in range(len(days)):
        dividend[day] = np.round(last * 0.02, 2) * pays[day]
        pre_close[day] = np.round(last - dividend[day], 2)
        moved = np.round(pre_close[day] * (1 + np.clip(moves[day], -limit + 0.002, limit - 0.002)), 2)
        last = close[day] = np.where(traded[day], moved, last)

    def within_limits(prices: np.ndarray) -> np.ndarray:
        return np.round(np.clip(prices, pre_close * (1 - limit), pre_close * (1 + limit)), 2)

    opening = within_limits(pre_close * (1 + random.normal(0, 0.005, shape)))
    high = np.maximum(within_limits(np.maximum(opening, close) * (1 + random.exponential(0.006, shape))), close)
    low = np.minimum(within_limits(np.minimum(opening, close) * (1 - random.exponential(0.006, shape))), close)
    lots = np.exp(random.normal(11, 0.7, len(symbols)) + random.normal(0, 0.3, shape) + 8 * np.abs(moves))
    volume = np.ceil(lots).astype(np.int64) * 100
    amount = np.round(volume * (opening + high + low + close) / 4, 2)
    return Market(days, symbols, traded, opening, high, low, close, pre_close, volume, amount, dividend)
