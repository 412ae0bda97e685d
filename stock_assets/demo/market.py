"""A seeded synthetic market: every board, with listings, suspensions and dividends."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np

from stock_assets.market.rulebook import Rulebook, limit_prices
from stock_assets.market.symbols import BOARDS, board_of

SEED = 20
# Each pair gives a board's first code and its number of stocks.
_BOARDS = (("600000.SH", 90), ("000001.SZ", 80), ("300001.SZ", 70), ("688001.SH", 40), ("920001.BJ", 20))
# This stock is suspended for some days, among them the last of the first year.
_SUSPENDED = 7
_SUSPENSION_DAYS = 5
_DAYS_BETWEEN_DIVIDENDS = 360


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
    # This is the cash paid per share, on its ex-date.
    dividend: np.ndarray

    def name(self, stock: int) -> str:
        return f"模拟{stock + 1:03}"


def synthetic_market(days: Sequence[date]) -> Market:
    random = np.random.default_rng(SEED)
    symbols = [f"{int(first[:6]) + n:06}{first[6:]}" for first, count in _BOARDS for n in range(count)]
    position = np.arange(len(days))[:, None]
    listing = np.where(random.random(len(symbols)) < 0.05, random.integers(1, len(days), len(symbols)), 0)
    halt = np.where(random.random(len(symbols)) < 0.1, random.integers(1, len(days), len(symbols)), len(days))
    traded = (position >= listing) & ~((position >= halt) & (position < halt + random.integers(1, 12, len(symbols))))
    traded[-2:, _SUSPENDED] = False
    pays = traded & (position == random.integers(1, len(days) * 3 // 2, len(symbols)))
    return _traded(random, days, symbols, traded, pays, None)


def continued(market: Market, day: date) -> Market:
    """Returns the market with one more day. The days before it stay as they are."""
    random = np.random.default_rng([SEED, day.toordinal()])
    traded = np.ones((1, len(market.symbols)), bool)
    recent = market.traded[-_SUSPENSION_DAYS:, _SUSPENDED]
    traded[0, _SUSPENDED] = recent[-1] or not recent.any()
    pays = traded & (random.random(traded.shape) < 1 / _DAYS_BETWEEN_DIVIDENDS)
    new = _traded(random, [day], market.symbols, traded, pays, market)
    arrays = [name for name, value in vars(market).items() if isinstance(value, np.ndarray)]
    joined = {name: np.concatenate([getattr(market, name), getattr(new, name)]) for name in arrays}
    return Market([*market.days, day], market.symbols, **joined)


def _traded(
    random: np.random.Generator,
    days: Sequence[date],
    symbols: list[str],
    traded: np.ndarray,
    pays: np.ndarray,
    before: Market | None,
) -> Market:
    """Makes up the days' bars. They go on from the market `before`, if there is one."""
    shape = traded.shape
    boards = np.array([BOARDS.index(board_of(symbol)) for symbol in symbols])
    percent = Rulebook().term("limit_pct", boards, np.datetime64(days[-1]))
    moves = random.normal(0, 0.01, (len(days), 1)) + random.standard_t(4, shape) * percent * 0.0011

    def within_limits(prices: np.ndarray, reference: np.ndarray) -> np.ndarray:
        up, down = limit_prices(reference, percent, percent, boards)
        return np.clip(np.round(prices, 2), down, up)

    close = np.zeros(shape)
    pre_close = np.zeros(shape)
    dividend = np.zeros(shape)
    last = before.close[-1] if before else np.round(np.exp(random.normal(3, 0.6, len(symbols))), 2)
    for day in range(len(days)):
        dividend[day] = np.round(last * 0.02, 2) * pays[day]
        pre_close[day] = np.round(last - dividend[day], 2)
        moved = within_limits(pre_close[day] * (1 + moves[day]), pre_close[day])
        last = close[day] = np.where(traded[day], moved, last)

    opening = within_limits(pre_close * (1 + random.normal(0, 0.005, shape)), pre_close)
    high = np.maximum(
        within_limits(np.maximum(opening, close) * (1 + random.exponential(0.006, shape)), pre_close), close
    )
    low = np.minimum(
        within_limits(np.minimum(opening, close) * (1 - random.exponential(0.006, shape)), pre_close), close
    )
    log_lots = np.log(np.median(before.volume, axis=0) / 100) if before else random.normal(11, 0.7, len(symbols))
    lots = np.exp(log_lots + random.normal(0, 0.3, shape) + 8 * np.abs(moves))
    volume = np.ceil(lots).astype(np.int64) * 100
    amount = np.round(volume * (opening + high + low + close) / 4, 2)
    return Market(days, symbols, traded, opening, high, low, close, pre_close, volume, amount, dividend)
