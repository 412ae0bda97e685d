"""When each stock left the exchange, and whether it was forced off or taken over."""

import numpy as np

from stock_assets.analyzer.panel.instruments import STOCKS
from stock_assets.analyzer.panel.listing import is_delisting, places_of
from stock_assets.analyzer.panel.market import Market, once_for_a_market
from stock_assets.analyzer.panel.tradability import CAPPED_AS_ST, MAY_BE_ST, blocked_at_open
from stock_assets.text.bundled import sql_text

# A delisting period can be halted for this many days at most, so a longer silence is its end.
_LONGEST_HALT_IN_PERIOD = 5
# A stock that closes under par for 20 days is delisted with no such period.
_PAR = 1.0
_SILENCE_UNDER_PAR = 20
# An offer is made near the market's price. A stock that has lost this much of a year's high has had none.
_COLLAPSE = 0.5
_YEAR = 242


@once_for_a_market
def delisted_days(market: Market) -> np.ndarray:
    """Returns the position of the first day on which each security has gone for good, or the number of days."""
    panel = market.panel
    days = places_of(market, "delist_date", len(panel.days))
    if STOCKS not in market.instrument.parts:
        return days
    has_plainly_gone = np.minimum(_dropped_from_lists(market), _fallen_silent(market))
    return np.where(market.is_of_kind("stocks"), np.minimum(days, has_plainly_gone), days)


def _dropped_from_lists(market: Market) -> np.ndarray:
    panel = market.panel
    dropped = market.query(sql_text("analysis/dropped_from_lists"), {})
    stocks = market.stocks_of(dropped["symbol"])
    days = np.full(len(panel.symbols), len(panel.days))
    days[stocks[stocks >= 0]] = np.searchsorted(panel.days, dropped["list_day"].to_numpy()[stocks >= 0])
    return days


def _fallen_silent(market: Market) -> np.ndarray:
    panel = market.panel
    lasts = panel.stock_edges[1:] - 1
    is_in_period = is_delisting(market, lasts) == 1
    is_under_par = market.field("CLOSE")[lasts] < _PAR
    longest = np.select([is_in_period, is_under_par], [_LONGEST_HALT_IN_PERIOD, _SILENCE_UNDER_PAR], len(panel.days))
    return np.asarray(panel.day[lasts] + longest + 1)


def is_forced_off(market: Market) -> np.ndarray:
    """Tells for each security whether it is a delisted stock that no offer took off the exchange."""
    panel = market.panel
    close = market.field("CLOSE")
    is_forced = np.zeros(len(panel.symbols), bool)
    stocks = np.flatnonzero((delisted_days(market) < len(panel.days)) & market.is_of_kind("stocks"))
    if not len(stocks):
        return is_forced
    firsts = panel.stock_edges[stocks]
    lasts = np.maximum(
        firsts, panel.first_rows(firsts, panel.stock_edges[stocks + 1], delisted_days(market)[stocks]) - 1
    )
    year = np.maximum(firsts[:, None], lasts[:, None] - np.arange(_YEAR))
    prices = close[year] * market.factor[year]
    has_collapsed = prices[:, 0] < _COLLAPSE * prices.max(axis=1)
    flags = blocked_at_open(market)[lasts]
    was_warned = (flags & CAPPED_AS_ST != 0) | ((flags & MAY_BE_ST != 0) & has_collapsed)
    is_forced[stocks] = was_warned | (is_delisting(market, lasts) == 1) | (close[lasts] < _PAR)
    return is_forced
