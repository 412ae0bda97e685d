"""Return, volume change and amplitude of each bar."""

import numpy as np
import pyarrow as pa

from stock_assets.analyzer.panel.tail import Tail
from stock_assets.analyzer.tables.inputs import Inputs
from stock_assets.analyzer.tables.references import references
from stock_assets.datasets.basic_stats import DATASET
from stock_assets.datasets.batches.columns import nullable, rounded, texts_of
from stock_assets.datasets.reference_prices import BASES

_FIELDS = ("HIGH", "LOW", "CLOSE", "VOLUME", "LIMIT_UP", "LIMIT_DOWN", "LIMITS_KNOWN")
_WITH_PRE_CLOSE = "(FROM kline WHERE pre_close IS NOT NULL)"


def compute(inputs: Inputs) -> pa.Table:
    market = inputs.market(Tail(inputs.window[0], []))
    panel = market.panel
    market.load(_FIELDS)
    high, low, close, volume, is_up, is_down, has_limits = map(market.field, _FIELDS)
    columns = references(market)
    reference = columns["reference"]
    has_pre_close = market.columns(_WITH_PRE_CLOSE, {"flag": "true"}, ())["flag"] == 1
    is_stored = ~np.isnan(close) & ~np.isnan(has_limits)

    session = np.searchsorted(inputs.sessions, panel.days).astype(np.int32)[panel.day]
    # The store has the stock's previous bar, and it lies in the lookback.
    is_linked = np.roll(panel.days.astype(np.int32)[panel.day], 1) == columns["previous_date"]
    is_linked &= np.roll(is_stored, 1) & (session - np.roll(session, 1) <= DATASET.lookback)
    is_linked[panel.stock_edges[:-1]] = False
    previous_volume = np.roll(volume, 1)
    previous_volume[~is_linked | (previous_volume == 0)] = np.nan
    basis = np.where(has_pre_close, BASES.index("pre_close"), columns["basis"])
    has_basis = has_pre_close | ~np.isnan(reference)
    ratios = {
        "return_pct": close / reference - 1,
        "volume_change_pct": volume / previous_volume - 1,
        "amplitude_pct": (high - low) / reference,
    }

    table = {
        **panel.select(range(len(panel.days))).encoded_labels(),
        **{name: rounded(100 * ratio, DATASET.decimals[name]) for name, ratio in ratios.items()},
        "return_basis": texts_of(basis, BASES, has_basis),
        "limit_streak": nullable(_streaks(is_up - is_down, is_linked, session)).cast(pa.int64()),
    }
    return inputs.on_days(pa.table(table), is_stored)


def _streaks(side: np.ndarray, is_linked: np.ndarray, session: np.ndarray) -> np.ndarray:
    """`side` is 1 at the upper limit, -1 at the lower and 0 at neither. A length is known only if the bar before is."""
    rows = np.flatnonzero(np.abs(side) == 1)
    begins = ~is_linked[rows] | (side[rows - 1] != side[rows])
    first = np.maximum.accumulate(np.where(begins, rows, 0))
    is_known = is_linked[first] & ~np.isnan(side[first - 1]) & (session[rows] - session[first - 1] <= DATASET.lookback)
    streaks = side.copy()
    streaks[rows] = np.where(is_known, (rows - first + 1) * side[rows], np.nan)
    return streaks
