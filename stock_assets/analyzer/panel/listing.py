"""When each stock was on an exchange."""

from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from stock_assets.analyzer.panel.dated import Dated, bar_keys, in_force, stock_of
from stock_assets.analyzer.panel.market import Market, once_for_a_market
from stock_assets.market.symbols import BOARDS
from stock_assets.text.bundled import sql_text

SELECT_TIER_OPENED = np.datetime64("2020-07-27")


@dataclass(frozen=True)
class Listings:
    # This has a flag for each bar. Vendors put a Beijing stock's over-the-counter quotes before its listed bars.
    is_unlisted: np.ndarray
    # These stocks have such quotes, and no listing date to show where they end. One that is not loaded is -1.
    undated: np.ndarray


def places_of(market: Market, column: str, otherwise: int) -> np.ndarray:
    """Returns, for each stock, the position of the first day on or after its date in that column of `stock_list`."""
    dates = dates_of(market, column)
    return np.where(np.isnat(dates), otherwise, np.searchsorted(market.panel.days, dates))


def dates_of(market: Market, column: str) -> np.ndarray:
    stocks = market.stocks_of(market.stock_list["symbol"])
    dates = np.full(len(market.panel.symbols), "NaT", "M8[D]")
    dates[stocks[stocks >= 0]] = market.stock_list[column].to_numpy()[stocks >= 0]
    return dates


def list_days(market: Market) -> np.ndarray:
    panel = market.panel
    listed = dates_of(market, "list_date")
    days = panel.days.astype(float).take(panel.day)
    days -= np.repeat(np.where(np.isnat(listed), np.nan, listed.astype(float)), np.diff(panel.stock_edges))
    days[days < 0] = np.nan
    return days


def starts_late(market: Market) -> np.ndarray:
    """Tells, for each bar, whether its series starts after the stock's listing.

    With no listing date, that is taken to be so if the series starts on the store's first day, or after a hole.
    """
    panel = market.panel
    starts = market.panel.edges[:-1]
    listed = dates_of(market, "list_date")[panel.stock[starts]]
    is_cut = (panel.day[starts] == 0) | ~np.isin(starts, panel.stock_edges)
    is_late = np.where(np.isnat(listed), is_cut, panel.days[panel.day[starts]] > listed)
    return np.repeat(is_late.astype(float), np.diff(panel.edges))


@once_for_a_market
def delisting_periods(market: Market) -> Dated:
    listed = "SELECT symbol, DATE '1990-01-01' AS since, false AS is_delisting FROM stock_list"
    return Dated.read(
        market, f"{listed} UNION ALL ({sql_text('analysis/delisting_periods')})", ("stock_list", "stock_names")
    )


def delisting_rows(market: Market) -> np.ndarray:
    """Returns the rows of the bars in a delisting period. It looks only at the few stocks that have had one."""
    periods = delisting_periods(market)
    stocks = stock_of(periods.keys[periods.values("is_delisting")[:-1] == 1])
    rows = market.row_at[:, np.unique(stocks)].ravel()
    rows = rows[rows >= 0]
    return np.asarray(rows[is_delisting(market, rows) == 1])


def is_delisting(market: Market, rows: np.ndarray) -> np.ndarray:
    """Returns 1 for the bars in a delisting period, 0 for those outside one, and NaN where that is not known."""
    periods = delisting_periods(market)
    return np.asarray(periods.values("is_delisting")[in_force(periods.keys, bar_keys(market, rows))])


@once_for_a_market
def listings(market: Market) -> Listings:
    panel = market.panel
    is_unlisted = np.zeros(len(market.panel), bool)
    of_beijing = panel.select(range(len(panel.days)), np.flatnonzero(market.boards == BOARDS.index("beijing")))
    rows = np.flatnonzero(of_beijing.is_selected)
    listed = places_of(market, "list_date", -1)[panel.stock[rows]]
    is_unlisted[rows] = panel.day[rows] < np.maximum(listed, np.searchsorted(panel.days, SELECT_TIER_OPENED))
    early = market.spans["symbol"].filter(market.spans["first_day"].to_numpy() < SELECT_TIER_OPENED)
    dated = market.stock_list["symbol"].filter(market.stock_list["list_date"].is_valid())
    undated = early.filter(pc.and_not(pc.ends_with(early, ".BJ"), pc.is_in(early, dated.combine_chunks())))
    return Listings(is_unlisted, market.stocks_of(undated))


@once_for_a_market
def beyond_limit(market: Market) -> np.ndarray:
    """Returns the rows of the bars that moved further than their limit allows, with nothing to explain it."""
    if not market.is_unadjusted.any():
        return np.zeros(0, np.int64)
    flagged = "SELECT symbol, trade_date FROM reference_prices WHERE basis = 'beyond_limit'"
    rows = np.sort(market.bars_of(market.cache.query_blocks(flagged, ("reference_prices",))))
    rows = rows[rows >= 0]
    # The first day of a delisting period has no limit.
    return np.asarray(rows[(is_delisting(market, rows) != 1) | (is_delisting(market, rows - 1) == 1)])
