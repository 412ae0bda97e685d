"""Which bars opened at a price limit."""

from functools import partial

import numpy as np

from stock_assets.analyzer.panel.market import Market, once_for_a_market

NO_BUYING = 1
NO_SELLING = 2
LIMIT_UNKNOWN = 4
# Purchases of an ST stock are capped.
CAPPED_AS_ST = 8
# These two save a backtest from loading a column each. The first is also set where there are known to be no limits.
HAS_KNOWN_LIMITS = 16
MAY_BE_ST = 32
HALF_A_FEN = 0.005
NARROWEST_LIMIT = 0.05
BLOCKING_FIELDS = ("OPEN", "HIGH", "LOW", "CLOSE", "UP_LIMIT", "DOWN_LIMIT", "LIMITS_KNOWN", "IS_ST")


@once_for_a_market
def blocked_at_open(market: Market) -> np.ndarray:
    """Returns flags for each bar that say whether a limit blocked trading at the open, and what is known of it."""
    return market.cached_array("blocked", partial(_flags, market), market.bar_tables)


def _flags(market: Market) -> np.ndarray:
    # An unknown limit is taken as reached if the open is the day's high or low, and 5% or more from the reference.
    market.load(BLOCKING_FIELDS)
    field = market.field
    opens = market.field("OPEN")
    flags = (opens > field("UP_LIMIT") - HALF_A_FEN) * np.int8(NO_BUYING)
    flags |= (opens < field("DOWN_LIMIT") + HALF_A_FEN) * np.int8(NO_SELLING)
    is_known = field("LIMITS_KNOWN") == 1
    rows = np.flatnonzero(~is_known & ((opens == field("HIGH")) | (opens == field("LOW"))))
    rows = rows[(rows > 0) & (market.panel.stock[rows] == market.panel.stock[rows - 1])]
    reference = field("CLOSE")[rows - 1] / market.step[rows]
    price = opens[rows]
    reach = NARROWEST_LIMIT * reference - 1.2 * HALF_A_FEN
    flags[rows[(price == field("HIGH")[rows]) & (price - reference >= reach)]] |= NO_BUYING | LIMIT_UNKNOWN
    flags[rows[(price == field("LOW")[rows]) & (reference - price >= reach)]] |= NO_SELLING | LIMIT_UNKNOWN
    flags |= (field("IS_ST") == 1) * np.int8(CAPPED_AS_ST)
    flags |= np.isnan(field("IS_ST")) * np.int8(MAY_BE_ST)
    flags |= is_known * np.int8(HAS_KNOWN_LIMITS)
    return np.asarray(flags)
