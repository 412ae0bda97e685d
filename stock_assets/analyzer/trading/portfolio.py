"""Choosing a day's portfolio by rank, and weighting it."""

from dataclasses import dataclass

import numpy as np

from stock_assets.analyzer.trading.plans import Chosen
from stock_assets.config.studies import Strategy
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message


@dataclass(frozen=True)
class Candidates:
    """Holds some of the stocks that have a bar on a day, with the values of the strategy's formulas."""

    stocks: np.ndarray
    values: dict[str, np.ndarray]
    is_eligible: np.ndarray
    invested: float

    def take(self, places: np.ndarray) -> "Candidates":
        values = {role: column[places] for role, column in self.values.items()}
        return Candidates(self.stocks[places], values, self.is_eligible[places], self.invested)

    @property
    def prices(self) -> np.ndarray:
        return self.values["price"] if "price" in self.values else np.full(len(self.stocks), np.nan)

    @property
    def industries(self) -> np.ndarray:
        """Numbers the industries from 0. The stocks whose industry is unknown count as one more."""
        return np.asarray(np.unique(np.nan_to_num(self.values["industry"], nan=-1), return_inverse=True)[1])


def by_rank(best: Candidates, study: Strategy, held: np.ndarray | None) -> Chosen:
    """Holdings that are still among the best keep their places, and the highest of the others fill the rest."""
    if held is not None:
        best = best.take(np.sort(np.argsort(held[best.stocks] == 0, kind="stable")[: study.top]))
    weights = np.full(len(best.stocks), 1 / study.top)
    if "weight" in best.values and len(weights):
        sizes = best.values["weight"]
        if sizes.min() <= 0:
            raise StockAssetsError(
                Message(
                    "A chosen stock's weight would follow from {sizes:g}, and it must be positive. To weight by a "
                    "score that can be negative, rank by RANK(...) of it.",
                    sizes=sizes.min(),
                )
            )
        weights = sizes / sizes.sum() * weights.sum()
    weights = weights * best.invested
    if len(weights) and (study.max_weight_pct or study.max_industry_pct):
        industries = best.industries if study.max_industry_pct else np.zeros(len(weights), np.int64)
        weights = capped(
            weights, (study.max_weight_pct or 100) / 100, industries, (study.max_industry_pct or 100) / 100
        )
    return Chosen(best.stocks, weights, best.prices)


def _within_cap(sizes: np.ndarray, total: float, cap: float) -> np.ndarray:
    """Shares out the total in proportion to the sizes, with none above the cap."""
    is_full = np.zeros(len(sizes), bool)
    while not is_full.all():
        weights = np.where(is_full, cap, sizes * (total - cap * is_full.sum()) / sizes[~is_full].sum())
        is_over = weights > cap + 1e-12
        if not is_over.any():
            return np.asarray(weights)
        is_full |= is_over
    return np.full(len(sizes), cap)


def capped(sizes: np.ndarray, cap: float, industries: np.ndarray, industry_cap: float) -> np.ndarray:
    """What a stock or an industry may not have goes to the others in proportion. If none can take it, it stays cash."""
    weights = sizes.copy()
    is_free = np.ones(len(sizes), bool)
    left = sizes.sum()
    while is_free.any():
        weights[is_free] = _within_cap(sizes[is_free], left, cap)
        over = np.flatnonzero(np.bincount(industries, weights * is_free) > industry_cap + 1e-12)
        if not len(over):
            break
        for industry in over:
            in_industry = industries == industry
            weights[in_industry] = _within_cap(sizes[in_industry], industry_cap, cap)
            is_free[in_industry] = False
            left = left - industry_cap
    return weights
