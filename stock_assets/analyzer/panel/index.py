"""An index's bars and returns."""

import numpy as np

from stock_assets.analyzer.engine.panel import LONGEST_HOLE, DailySeries
from stock_assets.analyzer.formula.fields import with_text
from stock_assets.analyzer.panel.market import Market
from stock_assets.datasets.batches.columns import floats

_BARS = "FROM index_kline WHERE symbol = $symbol"
_COLUMNS = ("open", "high", "low", "close", "volume", "amount", "pre_close")


def index_series(market: Market, symbol: str) -> dict[str, DailySeries]:
    """Returns the index's fields on every day that it or any stock has a bar. They are NaN where it has none."""
    bars = market.query(_BARS, {"symbol": symbol}, ("index_kline",))
    days = np.union1d(market.panel.days, bars["trade_date"].to_numpy())
    trading_days = np.array(market.calendar.days(days[0].item(), days[-1].item()) if len(days) else [], "M8[D]")
    days = np.union1d(days, _skipped_before(market, days, trading_days))
    values = np.full((len(_COLUMNS), len(days)), np.nan)
    values[:, np.searchsorted(days, bars["trade_date"].to_numpy())] = [floats(bars[name]) for name in _COLUMNS]
    columns = dict(zip(_COLUMNS, values, strict=True))
    closes = columns["close"]
    references = columns.pop("pre_close")
    follows = np.flatnonzero((np.diff(np.searchsorted(trading_days, days)) == 1) & ~np.isnan(closes[:-1]))
    references[follows + 1] = closes[follows]
    columns["returns"] = closes / references - 1
    return {f"INDEX_{name.upper()}": DailySeries(days, column) for name, column in columns.items()}


def _skipped_before(market: Market, days: np.ndarray, trading_days: np.ndarray) -> np.ndarray:
    """Returns the days that the index lacks before the stocks' bars start, of which no caution would tell.

    A long hole is left out, because windows start again after it.
    """
    skipped = np.setdiff1d(trading_days[trading_days < market.panel.days[:1]] if len(market.panel) else days, days)
    after = np.searchsorted(days, skipped)
    return np.asarray(skipped[(days[after] - days[after - 1]).astype(int) <= LONGEST_HOLE])


def index_closes(market: Market, symbol: str) -> np.ndarray:
    """Returns the index's close on each of the panel's days."""
    name = with_text("INDEX_CLOSE", symbol)
    if name not in market.daily:
        market.daily[name] = index_series(market, symbol)["INDEX_CLOSE"]
    return market.daily[name].on(market.panel.days)
