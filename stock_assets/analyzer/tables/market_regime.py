"""The state of the market, from its trend, breadth and volatility."""

import warnings

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.lib.stride_tricks import sliding_window_view

from stock_assets.analyzer.panel.tail import Tail
from stock_assets.analyzer.tables.inputs import Inputs
from stock_assets.analyzer.trading.statistics import DAYS_A_YEAR
from stock_assets.datasets.batches.columns import floats, nullable
from stock_assets.datasets.market_regime import TREND_DAYS, USUAL_DAYS, VOLATILITY_DAYS
from stock_assets.market.symbols import BOARDS
from stock_assets.text.bundled import sql_text

# A window may lack a tenth of its days. The usual volatility needs at least `_LEAST_USUAL_DAYS` days.
_KNOWN_SHARE = 0.9
_LEAST_USUAL_DAYS = 40


def _windows(values: np.ndarray, length: int, least: float) -> np.ndarray:
    """Returns the window that ends on each day. A window with fewer than `least` known values is all NaN."""
    windows = sliding_window_view(np.append(np.full(length - 1, np.nan), values), length)
    return np.where(np.isfinite(windows).sum(axis=1, keepdims=True) >= least, windows, np.nan)


def _gains(inputs: Inputs) -> np.ndarray:
    """Returns the market's return on each day of the window."""
    returns = inputs.cache.query_blocks(sql_text("analysis/market_returns"), ("basic_stats",))
    return floats(returns["gain"].take(pc.index_in(inputs.sessions, returns["trade_date"].combine_chunks())))


def _breadth(inputs: Inputs) -> np.ndarray:
    """Returns, for each day of the window from the first that is wanted, the percentage of closes above `ma60`."""
    market = inputs.market(Tail(inputs.days[0], []))
    averages = market.aligned_by_day("SELECT symbol, trade_date, ma60 FROM technical")["ma60"]
    close = market.field("CLOSE")
    is_counted = ~np.isnan(averages + close) & (market.boards != BOARDS.index("beijing"))[market.panel.stock]
    session = np.searchsorted(inputs.sessions, market.panel.days)[market.panel.day]
    above, counted = (
        np.bincount(session[rows], minlength=len(inputs.window))
        for rows in (is_counted & (close > averages), is_counted)
    )
    return 100 * above / np.where(counted, counted, np.nan)


def compute(inputs: Inputs) -> pa.Table:
    gains = _gains(inputs)
    breadth = _breadth(inputs)
    recent, short = (_windows(gains, days, _KNOWN_SHARE * days) for days in (TREND_DAYS, VOLATILITY_DAYS))
    trend = np.where(np.isnan(recent).all(axis=1), np.nan, 100 * (np.nanprod(1 + recent, axis=1) - 1)).round(6)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        volatility = (100 * DAYS_A_YEAR**0.5 * np.nanstd(short, axis=1, ddof=1)).round(6)
        usual = np.nanmedian(_windows(volatility, USUAL_DAYS, _LEAST_USUAL_DAYS), axis=1).round(6)
    direction = np.select([(trend > 0) & (breadth > 50), (trend < 0) & (breadth < 50)], ["rising", "falling"], "mixed")
    regime = np.char.add(direction, np.where(volatility > usual, "_volatile", "_calm"))
    figures = {"trend": trend, "breadth": breadth.round(6), "volatility": volatility, "usual_volatility": usual}
    regimes = pa.table(
        {"trade_date": inputs.sessions, "regime": pa.array(regime, mask=np.isnan(sum(figures.values())))}
        | {f"{name}_pct": nullable(values) for name, values in figures.items()}
    )
    return inputs.on_days(regimes)
