"""Which bars opened at a price limit."""

from functools import partial

import numpy as np

from stock_assets.analyzer.panel.bars import bar_columns, limit_columns
from stock_assets.analyzer.panel.blocks import Block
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
# A block's flags have this where a limit is unknown, and the open is the day's high or its low.
_MAY_BE_BLOCKED = 64


@once_for_a_market
def blocked_at_open(market: Market) -> np.ndarray:
    """Returns flags for each bar that say whether a limit blocked trading at the open, and what is known of it."""
    return market.cached_array("blocked", partial(_flags, market), market.bar_tables)


def _flags(market: Market) -> np.ndarray:
    """An unknown limit is taken as reached if the open is the day's high or low, and 5% or more from the reference."""
    flags = market.by_block("flags", ("price_limits",), _flags_of_block, np.int8)
    rows = np.flatnonzero(flags >= _MAY_BE_BLOCKED)
    sides = flags[rows] & (NO_BUYING | NO_SELLING)
    flags[rows] &= ~(NO_BUYING | NO_SELLING | _MAY_BE_BLOCKED)
    reference = market.field("CLOSE")[rows - 1] / market.step[rows]
    rise = market.field("OPEN")[rows] - reference
    reach = NARROWEST_LIMIT * reference - 1.2 * HALF_A_FEN
    sides &= (rise >= reach) * np.int8(NO_BUYING) | (-rise >= reach) * np.int8(NO_SELLING)
    is_blocked = (sides != 0) & (rows > 0) & (market.panel.stock[rows] == market.panel.stock[rows - 1])
    flags[rows[is_blocked]] |= sides[is_blocked] | LIMIT_UNKNOWN
    return flags


def _flags_of_block(block: Block) -> np.ndarray:
    bars = bar_columns(block, ("OPEN", "HIGH", "LOW"))
    bars |= limit_columns(block, ("UP_LIMIT", "DOWN_LIMIT", "LIMITS_KNOWN", "IS_ST"))
    opens, high, low, up, down, known, is_st = (column.astype(float, copy=False) for column in bars.values())
    is_known = known == 1
    may_be_up = ~is_known & (opens == high)
    may_be_down = ~is_known & (opens == low)
    flags = {
        NO_BUYING: (opens > up - HALF_A_FEN) | may_be_up,
        NO_SELLING: (opens < down + HALF_A_FEN) | may_be_down,
        _MAY_BE_BLOCKED: may_be_up | may_be_down,
        CAPPED_AS_ST: is_st == 1,
        MAY_BE_ST: np.isnan(is_st),
        HAS_KNOWN_LIMITS: is_known,
    }
    return np.asarray(sum(is_set * np.int8(flag) for flag, is_set in flags.items()), np.int8)
