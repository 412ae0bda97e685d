"""Comparing an account with an index, so that both sides have dividends or neither has."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from stock_assets.analyzer.panel.actions import LARGEST_CASH_STEP, stored_ex_dates
from stock_assets.analyzer.panel.groups import MEMBERS_DAYS
from stock_assets.analyzer.panel.index import index_closes
from stock_assets.analyzer.panel.market import Market
from stock_assets.analyzer.trading.simulation import Run
from stock_assets.config.studies import Strategy
from stock_assets.datasets.batches.columns import floats
from stock_assets.market.indices import TOTAL_RETURN_INDICES
from stock_assets.text.bundled import sql_text


@dataclass(frozen=True)
class Comparison:
    """Each array has a value for each day of a run."""

    # This is the benchmark's level. It is NaN on a day without its bar.
    benchmark: np.ndarray
    # This is the account's equity, less its dividends of the days on which the benchmark lacks its own.
    equity: np.ndarray
    # The benchmark has dividends on this share of the days.
    share_with_dividends: float

    @property
    def relative(self) -> np.ndarray:
        """Returns the equity over that of the same money in the benchmark."""
        return np.asarray(self.equity / self.equity[0] / (self.benchmark / self.benchmark[0]))


class Benchmark:
    def __init__(self, market: Market, study: Strategy) -> None:
        self.symbol = study.index or market.benchmark
        self._market = market
        self._study = study
        self._closes = index_closes(market, self.symbol)
        # On each day, dividends raise the index by this factor. It is NaN where they are not known.
        self._dividends = np.full(len(self._closes), np.nan)
        if study.total_return and not np.isnan(self._closes).all():
            self._dividends = _dividend_factors(market, self.symbol)

    def compare(self, run: Run) -> Comparison:
        days = self._market.panel.days[run.days.start : run.days.stop]
        return self.compare_on(days, run.equity, lambda: self._net_dividends(run))

    def compare_on(self, days: np.ndarray, equity: np.ndarray, net_dividends: Callable[[], np.ndarray]) -> Comparison:
        """Compares an equity that is known on these dates, of which the market need not have all."""
        stored = self._market.panel.days
        places = stored.searchsorted(days).clip(max=len(stored) - 1)
        is_stored = stored[places] == days
        factors = np.where(is_stored, self._dividends[places], np.nan)
        is_unknown = np.isnan(factors[1:])
        factors[0] = 1
        levels = np.where(is_stored, self._closes[places], np.nan) * np.cumprod(np.nan_to_num(factors, nan=1))
        if self._study.total_return and is_unknown.any() and not np.isnan(levels).all():
            left_out = np.append(False, is_unknown) * net_dividends()
            equity = equity * np.cumprod(1 - left_out / equity)
        return Comparison(levels, equity, 1 - is_unknown.mean())

    def _net_dividends(self, run: Run) -> np.ndarray:
        """Returns what stocks and funds paid the account on each day, after tax. Interest is no dividend."""
        market = self._market
        log = run.log
        rows = stored_ex_dates(market).rows
        per_share = stored_ex_dates(market).dividend
        if not self._study.rules:
            # Shares are then counted at adjusted prices.
            per_share = per_share * market.factor[rows - 1]
        paid = run.held_before(market.panel.stock[rows], market.panel.day[rows]) * per_share
        is_held = paid > 0
        gross = np.bincount(market.panel.day[rows][is_held] - run.days.start, paid[is_held], len(run.days))
        taxes = log["tax"] * ~market.is_of_kind("bonds")[log["stock"]]
        return np.asarray(gross - np.bincount(log["day"] - run.days.start, taxes, len(run.days)))


def _dividend_factors(market: Market, symbol: str) -> np.ndarray:
    days = market.panel.days
    if symbol in TOTAL_RETURN_INDICES.values():
        return np.ones(len(days))
    factors = np.full(len(days), np.nan)
    if "index_weights" in market.stored:
        values = {"index": symbol, "most_days": MEMBERS_DAYS, "largest_cash_step": LARGEST_CASH_STEP}
        members = market.query(sql_text("analysis/member_dividends"), values)
        _, ours, theirs = np.intersect1d(days, members["trade_date"].to_numpy(), return_indices=True)
        factors[ours] = 1 / (1 - floats(members["paid"])[theirs])
    twin = TOTAL_RETURN_INDICES.get(symbol)
    if twin:
        lead = index_closes(market, twin) / index_closes(market, symbol)
        published = np.append(np.nan, lead[1:] / lead[:-1])
        factors = np.where(np.isnan(published), factors, published)
    return factors
