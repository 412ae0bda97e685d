"""The state of the market, from its trend, breadth and volatility."""

import warnings

import numpy as np
import pyarrow as pa
from numpy.lib.stride_tricks import sliding_window_view

from stock_assets.analyzer.tables.inputs import Inputs
from stock_assets.analyzer.trading.statistics import DAYS_A_YEAR
from stock_assets.datasets.batches.columns import nullable
from stock_assets.datasets.market_regime import TREND_DAYS, USUAL_DAYS, VOLATILITY_DAYS
from stock_assets.text.bundled import sql_text

# A window may lack a tenth of its days. The usual volatility needs at least `_LEAST_USUAL_DAYS` days.
_KNOWN_SHARE = 0.9
_LEAST_USUAL_DAYS = 40


def _windows(values: np.ndarray, length: int, least: float) -> np.ndarray:
    """Returns the window that ends on each day. A window with fewer than `least` known values is all NaN."""
    windows = sliding_window_view(np.append(np.full(length - 1, np.nan), values), length)
    return np.where(np.isfinite(windows).sum(axis=1, keepdims=True) >= least, windows, np.nan)


def compute(inputs: Inputs) -> pa.Table:
    table = inputs.query(sql_text("analysis/market_days"), {"calendar": list(inputs.window), "first": inputs.days[0]})
    gains, breadth = (np.asarray(table[name], float) for name in ("gain", "breadth_pct"))
    recent, short = (_windows(gains, days, _KNOWN_SHARE * days) for days in (TREND_DAYS, VOLATILITY_DAYS))
    trend = np.where(np.isnan(recent).all(axis=1), np.nan, 100 * (np.nanprod(1 + recent, axis=1) - 1)).round(6)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        volatility = (100 * DAYS_A_YEAR**0.5 * np.nanstd(short, axis=1, ddof=1)).round(6)
        usual = np.nanmedian(_windows(volatility, USUAL_DAYS, _LEAST_USUAL_DAYS), axis=1).round(6)
    direction = np.select([(trend > 0) & (breadth > 50), (trend < 0) & (breadth < 50)], ["rising", "falling"], "mixed")
    regime = np.char.add(direction, np.where(volatility > usual, "_volatile", "_calm"))
    figures = {"trend": trend, "breadth": breadth.round(6), "volatility": volatility, "usual_volatility": usual}
    regimes = pa.table(
        {"trade_date": table["trade_date"], "regime": pa.array(regime, mask=np.isnan(sum(figures.values())))}
        | {f"{name}_pct": nullable(values) for name, values in figures.items()}
    )
    return inputs.on_days(regimes)
