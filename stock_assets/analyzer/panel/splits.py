"""How the number of a stock's shares grew through bonus issues. It does not depend on which bars are loaded."""

import numpy as np

from stock_assets.analyzer.engine.panel import LONGEST_HOLE
from stock_assets.analyzer.engine.series import running_product
from stock_assets.analyzer.panel.actions import implied_shares, stored_actions
from stock_assets.analyzer.panel.dated import in_force, keys_of, stock_of
from stock_assets.analyzer.panel.instruments import STOCKS
from stock_assets.analyzer.panel.market import Market, once_for_a_market
from stock_assets.datasets.batches.columns import day_numbers, floats
from stock_assets.text.bundled import sql_text

# A stock with an action in this many days before its first bar is taken to have all of its actions stored.
_RECENT_DAYS = 400


class Splits:
    def __init__(self, market: Market) -> None:
        actions = stored_actions(market)
        starts, unexplained = _breaks(market, actions.keys)
        recent = in_force(actions.keys, starts)
        unknown = [
            unexplained,
            actions.keys[actions.values("is_incomplete")[:-1] == 1],
            # Nothing shows what happened before the first bar.
            starts[(recent < 0) | (starts - np.append(actions.keys, 0)[recent] > _RECENT_DAYS)],
        ]
        self._unknown = np.sort(np.concatenate(unknown))
        self._keys = actions.keys
        edges = np.flatnonzero(np.diff(stock_of(actions.keys), prepend=-1, append=-1))
        self._grown = np.append(running_product(actions.values("shares")[:-1], edges), 1)

    @property
    def changes(self) -> np.ndarray:
        """Returns the keys from which `growth` can give something else."""
        return np.append(self._keys, self._unknown)

    def growth(self, since: np.ndarray, until: np.ndarray) -> np.ndarray:
        """Returns the ratio by which a stock's shares grew between two of its keys, or NaN if that is not known."""
        ratio = self._grown[in_force(self._keys, until)] / self._grown[in_force(self._keys, since)]
        is_known = np.searchsorted(self._unknown, since, "right") == np.searchsorted(self._unknown, until, "right")
        return np.where(is_known, ratio, np.nan)


@once_for_a_market
def splits_of(market: Market) -> Splits:
    return Splits(market)


def _breaks(market: Market, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns the keys of the bars that start a series, and of those that show a split which no action explains."""
    # These have a row for each stock and block of days.
    spans = market.cache.query_blocks(sql_text("analysis/spans_of_bars"), STOCKS.steps_from)
    stock = market.stocks_of(spans["symbol"])
    firsts, lasts = (np.sort(keys_of(stock, day_numbers(spans[end]))[stock >= 0]) for end in ("first_day", "last_day"))
    first_bars = firsts[np.diff(stock_of(firsts), prepend=-1) != 0]

    bars = market.cache.query_blocks(sql_text("analysis/unusual_bars"), STOCKS.steps_from)
    bars = bars.filter(market.stocks_of(bars["symbol"]) >= 0)
    stock = market.stocks_of(bars["symbol"])
    keys = keys_of(stock, day_numbers(bars["trade_date"]))
    in_earlier_block = np.append(lasts, 0)[in_force(lasts, keys - 1)]
    before = np.where(bars["day_before"].is_null(), in_earlier_block, keys_of(stock, day_numbers(bars["day_before"])))
    follows_hole = (floats(bars["follows_gap"]) == 1) & (keys - before > LONGEST_HOLE)
    has_action = np.searchsorted(actions, before, "right") != np.searchsorted(actions, keys, "right")
    is_unexplained = ~has_action & (implied_shares(floats(bars["step"])) != 1)
    return np.append(first_bars, keys[follows_hole]), keys[is_unexplained]
