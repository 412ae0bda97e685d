"""Scoring a factor against the returns that could have been earned after it."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
import pyarrow as pa

from stock_assets.analyzer.engine.panel import Selection
from stock_assets.analyzer.engine.ranking import (
    group_sums,
    quantile_groups,
    sorting_orders,
    unit_ranks,
    values_and_gains,
)
from stock_assets.analyzer.panel.listing import listings
from stock_assets.analyzer.panel.market import Market
from stock_assets.analyzer.panel.tradability import NO_BUYING, NO_SELLING, blocked_at_open
from stock_assets.analyzer.studies.context import StudyContext, table_of
from stock_assets.analyzer.studies.unknown_inputs import require_known


@dataclass(frozen=True)
class Scores:
    """The arrays are indexed by day, and where it applies by horizon and quantile. A missing score is NaN."""

    stocks: np.ndarray
    ic: np.ndarray
    returns: np.ndarray
    market: np.ndarray
    # This is the turnover of the top quantile.
    turnover: np.ndarray


def score(factor: np.ndarray, prices: np.ndarray, horizons: Sequence[int], quantiles: int) -> Scores:
    """Scores a factor against later returns.

    `factor` and `prices` are by day and stock, and `horizons` must be in ascending order. A return starts from the
    price in the factor's own row.
    """
    days = len(factor)
    shape = (len(factor), len(horizons))
    lengths = np.array(horizons)
    ic, turnover = np.full((2, *shape), np.nan)
    sizes = np.zeros((days, quantiles))
    sums = np.full((*shape, quantiles), np.nan)
    is_top = np.zeros(factor.shape, bool)
    for day in range(days):
        stocks, rows = values_and_gains(factor[day], prices, day, day + lengths[lengths < days - day])
        if len(stocks) < max(3, quantiles):
            continue
        orders = sorting_orders(rows)
        if rows[0, orders[0, 0]] == rows[0, orders[0, -1]]:
            continue
        ranks = unit_ranks(rows[0], orders[0])
        groups = quantile_groups(rows[0], orders[0], quantiles)
        totals = group_sums(groups, rows[1:], quantiles)
        sizes[day] = totals[0]
        sums[day, : len(rows) - 1] = totals[1:]
        is_top[day, stocks[orders[0, len(stocks) - int(sizes[day, -1]) :]]] = True
        for place, horizon in enumerate(horizons):
            if day >= horizon and sizes[day - horizon, 0]:
                turnover[day, place] = 1 - np.count_nonzero(is_top[day - horizon] & is_top[day]) / sizes[day, -1]
            if day + horizon < days:
                # A dot product's last digits depend on the BLAS kernel that a process happens to use.
                ic[day, place] = (ranks * unit_ranks(rows[1 + place], orders[1 + place])).sum()
    counts = sizes.sum(axis=1).astype(int)
    with np.errstate(all="ignore"):
        return Scores(counts, ic, sums / sizes[:, None], sums.sum(axis=2) / counts[:, None], turnover)


def tradable(market: Market, selection: Selection, basis: str) -> tuple[np.ndarray, np.ndarray]:
    """Returns, by day and stock, whether a factor could be traded on, and the adjusted price at which that starts.

    A stock with no bar keeps its last close.
    """
    make = partial(_tradable, market, selection, basis)
    arrays = market.cached("tradable", make, market.bar_tables, (basis, str(selection.days)))
    return arrays["can_trade"], arrays["prices"]


def _tradable(market: Market, selection: Selection, basis: str) -> dict[str, np.ndarray]:
    market.load(["CLOSE", *(["LIMIT_UP", "LIMIT_DOWN"] if basis == "close" else ["OPEN"])])
    closes = selection.matrix(selection.take(market.field("CLOSE") * market.factor))
    has_bar = ~np.isnan(closes)
    for before, today in pairwise(closes):
        np.copyto(today, before, where=np.isnan(today))
    if basis == "close":
        is_at_limit = (market.field("LIMIT_UP") == 1) | (market.field("LIMIT_DOWN") == 1)
        return {"can_trade": selection.matrix(selection.take(is_at_limit)) == 0, "prices": closes}
    opens = selection.matrix(selection.take(market.field("OPEN") * market.factor))
    np.copyto(opens, closes, where=np.isnan(opens))
    is_free = selection.matrix(selection.take(blocked_at_open(market)) & (NO_BUYING | NO_SELLING))[1:] == 0
    return {"can_trade": has_bar[:-1] & is_free, "prices": opens[1:]}


class Scorer:
    """Scores factors over some days, among the listed stocks that meet a condition."""

    def __init__(self, context: StudyContext, days: range, where: str | None, basis: str) -> None:
        market = context.market
        self.selection = selection = market.panel.select(days)
        self.dates = market.panel.days[days.start : days.stop]
        self.is_eligible = ~selection.take(listings(market).is_unlisted)
        self.nodes = [context.library().condition(where).result.node] if where else []
        self.cautions: list[str] = []
        if where:
            holds = market.evaluate(self.nodes, selection)[0]
            self.cautions = require_known(context, where, self.nodes[0], holds, selection)
            self.is_eligible &= holds == 1
        can_trade, self.prices = tradable(market, selection, basis)
        self._is_blocked = ~can_trade
        # No return may run across one of these rows and the next.
        self._holes = context.long_holes(days) - days.start
        self._wait = 0 if basis == "close" else 1

    def matrix(self, values: np.ndarray) -> np.ndarray:
        """Arranges the selected bars' values by day and stock, with NaN where they could not be traded on."""
        eligible = values if self.is_eligible.all() else np.where(self.is_eligible, values, np.nan)
        factor = self.selection.matrix(eligible)[: len(self.prices)]
        np.copyto(factor, np.nan, where=self._is_blocked)
        return factor

    def flattened(self, matrix: np.ndarray) -> np.ndarray:
        whole = np.full((len(self.dates), matrix.shape[1]), np.nan)
        whole[: len(matrix)] = matrix
        return self.selection.flatten(whole)

    def _across_holes(self, horizon: int) -> list[slice]:
        return [slice(max(0, hole - horizon + 1 - self._wait), hole + 1) for hole in self._holes]

    def gains(self, horizon: int) -> np.ndarray:
        """Returns each selected bar's later return, or NaN if it could not have been earned or is not known yet."""
        by_day = np.full((len(self.dates), self.prices.shape[1]), np.nan)
        known = by_day[: max(0, len(self.prices) - horizon)]
        np.divide(self.prices[horizon:], self.prices[:-horizon], known, where=~self._is_blocked[: len(known)])
        known -= 1
        for across in self._across_holes(horizon):
            known[across] = np.nan
        gains = self.selection.flatten(by_day)
        gains[~self.is_eligible] = np.nan
        return gains

    def scores(self, values: np.ndarray, horizons: Sequence[int], quantiles: int) -> Scores:
        scores = score(self.matrix(values), self.prices, horizons, quantiles)
        for place, horizon in enumerate(horizons):
            for across in self._across_holes(horizon):
                scores.ic[across, place] = scores.returns[across, place] = scores.market[across, place] = np.nan
        return scores


def decay(scores: Scores, horizons: Sequence[int], days: np.ndarray | slice = slice(None)) -> pa.Table:
    """Sums up the scores of some days, with a row for each horizon."""
    ic = scores.ic[days]
    returns = 100 * scores.returns[days]
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        counted = np.isfinite(ic).sum(axis=0)
        mean = np.nanmean(ic, axis=0)
        deviation = np.nanstd(ic, axis=0, ddof=1)
        ratio = np.where(deviation > 1e-12, mean / deviation, np.nan)
        return table_of(
            horizon=list(horizons),
            days=counted,
            ic_mean=mean,
            ic_std=deviation,
            icir=ratio,
            # Returns that overlap are not independent.
            t_stat=ratio * np.sqrt(counted / horizons),
            ic_positive_pct=100 * (ic > 0).sum(axis=0) / counted,
            spread_pct=np.nanmean(returns[..., -1] - returns[..., 0], axis=0),
            turnover_pct=100 * np.nanmean(scores.turnover[days], axis=0),
        )
