"""The market's breadth, turnover and top movers on each day."""

from typing import Any

import numpy as np
import pyarrow as pa

from stock_assets.analyzer.panel.cells import Columns
from stock_assets.analyzer.panel.tail import Tail
from stock_assets.analyzer.tables.inputs import Inputs
from stock_assets.datasets.batches.columns import ARROW_TYPES
from stock_assets.datasets.daily_summary import DATASET

_LISTED = 10
_FIELDS = ("VOLUME", "AMOUNT", "LIMIT_UP", "LIMIT_DOWN", "LIMITS_KNOWN")
_STATS = """SELECT symbol, trade_date, true AS is_stored, return_pct, limit_streak,
    return_basis = 'previous_close' AS is_unadjusted FROM basic_stats"""


def compute(inputs: Inputs) -> pa.Table:
    market = inputs.market(Tail(inputs.days[0], []))
    market.load(_FIELDS)
    columns = market.aligned_by_day(_STATS) | {name: market.field(name) for name in _FIELDS}
    symbols = np.array(market.panel.symbols)
    summaries = []
    for day in np.flatnonzero(np.isin(market.panel.days, np.array(inputs.days, "M8[D]"))):
        rows = market.row_at[day]
        stocks = np.flatnonzero((rows >= 0) & (columns["is_stored"][rows] == 1))
        if len(stocks):
            rows = rows[stocks].astype(np.intp)
            bars = {name: column.take(rows) for name, column in columns.items()}
            movers = _movers(symbols, stocks, bars)
            summaries.append({"trade_date": market.panel.days[day].item(), **_breadth(bars), **_limits(bars), **movers})
    return pa.Table.from_pylist(summaries, pa.schema({c.name: ARROW_TYPES[c.type] for c in DATASET.columns}))


def _breadth(bars: Columns) -> dict[str, Any]:
    returns = bars["return_pct"]
    known = returns[~np.isnan(returns)]
    amounts = bars["AMOUNT"]
    return {
        "stocks": len(returns),
        "advancers": np.count_nonzero(known > 0),
        "decliners": np.count_nonzero(known < 0),
        "unchanged": np.count_nonzero(known == 0),
        "no_reference": len(returns) - len(known),
        "unadjusted": np.count_nonzero(bars["is_unadjusted"] == 1),
        "median_return_pct": np.median(known).round(DATASET.decimals["median_return_pct"]) + 0 if len(known) else None,
        "volume": int(np.nansum(bars["VOLUME"])),
        # Summed in whole fen, so that nothing is lost in rounding.
        "amount": None if np.isnan(amounts).any() else int((amounts * 100 + 0.5).astype(np.int64).sum()) / 100,
    }


def _limits(bars: Columns) -> dict[str, Any]:
    figures: dict[str, Any] = {"limit_unknown": np.count_nonzero(np.isnan(bars["LIMIT_UP"]))}
    if (bars["LIMITS_KNOWN"] == 1).any():
        for side in ("up", "down"):
            streaks = np.abs(bars["limit_streak"][bars[f"LIMIT_{side.upper()}"] == 1])
            figures[f"limit_{side}"] = len(streaks)
            figures[f"longest_{side}_streak"] = None if np.isnan(streaks).any() else int(streaks.max(initial=0))
    return figures


def _movers(symbols: np.ndarray, stocks: np.ndarray, bars: Columns) -> dict[str, str | None]:
    sizes = {"top_gainers": bars["return_pct"], "top_losers": -bars["return_pct"], "most_traded": bars["AMOUNT"]}
    return {name: " ".join(symbols[stocks[_largest(values)]]) or None for name, values in sizes.items()}


def _largest(values: np.ndarray) -> np.ndarray:
    """Returns the places of the largest values above zero. The earlier of two equal ones comes first."""
    places = np.flatnonzero(values > 0)
    if len(places) > _LISTED:
        places = places[values[places] >= np.partition(values[places], -_LISTED)[-_LISTED]]
    return np.asarray(places[np.argsort(-values[places], kind="stable")[:_LISTED]])
