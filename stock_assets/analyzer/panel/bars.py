"""The columns of the bars and of their limits. Those of one table are read together, since studies use most."""

from collections.abc import Iterable

from stock_assets.analyzer.panel.blocks import Block
from stock_assets.analyzer.panel.cells import Columns
from stock_assets.analyzer.panel.market import Market

_PRICES_AND_SIZES = ("open", "high", "low", "close", "volume", "amount")
_LIMITS = {
    "UP_LIMIT": "up_limit",
    "DOWN_LIMIT": "down_limit",
    "LIMIT_UP": "closed_at = 'up'",
    "LIMIT_DOWN": "closed_at = 'down'",
    "LIMITS_KNOWN": "status IN ('limited', 'no_limit')",
    "IS_ST": "is_st",
}


def bar_columns(bars: Market | Block, names: Iterable[str]) -> Columns:
    return bars.columns(bars.instrument.bars, {name: name.lower() for name in names}, (), _PRICES_AND_SIZES)


def limit_columns(bars: Market | Block, names: Iterable[str]) -> Columns:
    return bars.columns("price_limits", {name: _LIMITS[name] for name in names}, ("price_limits",), _LIMITS.values())
