"""Price limits that no table stores: the next day's, and those of funds and bonds."""

import numpy as np

from stock_assets.analyzer.panel.bonds import FACE_VALUE
from stock_assets.analyzer.panel.listing import list_days
from stock_assets.analyzer.panel.market import Market
from stock_assets.market.rulebook import ALL_BOARDS, WIDE_FUND_CODES, WIDE_FUND_LIMIT_PCT, limit_prices
from stock_assets.market.symbols import BOARDS

_FUND = ALL_BOARDS.index("fund")
_CHINEXT_WIDENED = np.datetime64("2020-08-24")


def _rounded(reference: np.ndarray, up_pct: np.ndarray, down_pct: np.ndarray, tick: np.ndarray) -> np.ndarray:
    ticks = reference / tick * np.array([1 + up_pct / 100, 1 - down_pct / 100])
    return np.where(np.isfinite(ticks), (np.floor(ticks + 0.500001) * tick).round(3), np.nan)


def _references(market: Market) -> np.ndarray:
    reference = np.roll(market.field("CLOSE"), 1) / market.step
    reference[market.panel.stock_edges[:-1]] = np.nan
    return np.asarray(reference)


def _limit_pct(market: Market, rows: np.ndarray, days: np.ndarray) -> np.ndarray:
    """A fund has the wide limit if its code says so, or from the first bar that the narrow one could not hold."""
    panel = market.panel
    boards = market.boards[market.panel.stock]
    reference = _references(market)
    ordinary = market.rulebook.term("limit_pct", boards[rows], days)
    reach = np.maximum(market.field("HIGH") - reference, reference - market.field("LOW"))
    shows = (reach > reference / 10 + 0.0011) & ~market.follows_gap & (panel.days[panel.day] >= _CHINEXT_WIDENED)
    seen = np.append(0, np.cumsum(shows & (reach < reference / 5 + 0.0011)))
    is_wide = seen[rows + 1] > seen[panel.stock_edges[panel.stock[rows]]]
    is_wide |= np.array([symbol.startswith(WIDE_FUND_CODES) for symbol in panel.symbols])[panel.stock[rows]]
    return np.where(is_wide & (boards[rows] == _FUND), WIDE_FUND_LIMIT_PCT, ordinary)


def fund_and_bond_limits(market: Market, rows: np.ndarray, step: np.ndarray) -> np.ndarray:
    """Returns these bars' upper and lower limits. They are NaN where there is none, or the bar traded beyond them."""
    panel = market.panel
    book = market.rulebook
    boards = market.boards[panel.stock[rows]]
    days = panel.days[panel.day[rows]]
    is_first = list_days(market)[rows] == 0
    rate = _limit_pct(market, rows, days)
    up, down = (np.where(is_first, book.term(f"first_day_{side}_pct", boards, days), rate) for side in ("up", "down"))
    reference = np.where(is_first, FACE_VALUE, (_references(market) * market.step / step)[rows].round(3))
    limits = _rounded(reference, up, down, book.term("tick", boards, days))
    is_beyond = (market.field("HIGH")[rows] > limits[0] + 1e-6) | (market.field("LOW")[rows] < limits[1] - 1e-6)
    return np.where(is_beyond, np.nan, limits)


def next_limits(market: Market, rows: np.ndarray) -> np.ndarray:
    """Returns the upper and lower limits on the day after these bars, if that is no ex-date. Unknown ones are NaN."""
    panel = market.panel
    book = market.rulebook
    close = market.field("CLOSE")[rows]
    boards = market.boards[panel.stock[rows]]
    days = market.next_days[panel.day[rows]]
    market.load(["UP_LIMIT", "DOWN_LIMIT", "IS_ST", "LIMITS_KNOWN"])
    up, down, is_st, is_known = (
        market.field(name)[rows] for name in ("UP_LIMIT", "DOWN_LIMIT", "IS_ST", "LIMITS_KNOWN")
    )
    plain, warned = (book.term(name, boards, days) for name in ("limit_pct", "st_limit_pct"))
    # Where the status is unknown, the width of the day's own limits can show it.
    width = 100 * (up - down) / (up + down)
    is_st = np.where(np.isnan(is_st) & ~np.isnan(width), width < 0.75 * plain, is_st)
    rate = np.select([is_st == 1, (is_st == 0) | (plain == warned)], [warned, plain], np.nan)
    rate[(is_known == 1) & np.isnan(up)] = np.nan
    limits = np.array(limit_prices(close, rate, rate, boards))
    others = boards >= len(BOARDS)
    if others.any():
        rate = _limit_pct(market, rows[others], days[others])
        limits[:, others] = _rounded(close[others], rate, rate, book.term("tick", boards[others], days[others]))
    return np.where(np.isfinite(limits), limits, np.nan)


def next_limit_fields(market: Market, names: list[str]) -> dict[str, np.ndarray]:
    up, down = next_limits(market, np.arange(len(market.panel)))
    return {"NEXT_UP_LIMIT": up, "NEXT_DOWN_LIMIT": down}
