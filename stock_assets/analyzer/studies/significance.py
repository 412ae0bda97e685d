"""How likely a result is to be luck."""

import math
from statistics import NormalDist

import numpy as np


def p_value(t: float, freedom: int) -> float:
    """Returns the chance of a Student's t at least this far from 0, by its finite series for whole degrees."""
    if freedom < 1:
        return math.nan
    angle = math.atan(abs(t) / math.sqrt(freedom))
    is_odd = freedom % 2
    steps = np.arange(1 + is_odd, freedom - 2, 2)
    series = 1 + np.cumprod(steps / (steps + 1) * math.cos(angle) ** 2).sum()
    if not is_odd:
        return max(0.0, 1 - math.sin(angle) * float(series))
    return max(0.0, 1 - 2 / math.pi * (angle + math.sin(angle) * math.cos(angle) * float(series) * (freedom > 1)))


def q_values(p_values: np.ndarray) -> np.ndarray:
    """Returns, for each test, the least false discovery rate at which it passes. NaN is no test.

    This is Benjamini and Yekutieli's rule, which holds however the tests depend on one another.
    """
    order = np.argsort(p_values)[: np.isfinite(p_values).sum()]
    places = np.arange(1, len(order) + 1)
    adjusted = np.full(len(p_values), np.nan)
    scaled = p_values[order] * len(order) / places * (1 / places).sum()
    adjusted[order] = np.minimum.accumulate(scaled[::-1])[::-1].clip(max=1)
    return adjusted


def deflated_sharpe(ratio: float, variance: float, trials: int, days: int, skew: float, kurtosis: float) -> float:
    """Returns the chance that the best of some trials has a true Sharpe ratio above 0, by Bailey and López de Prado.

    The ratio is daily, and `variance` is that of all the trials' ratios. The moments are of the winner's returns.
    """
    normal = NormalDist()
    spread = 1 - skew * ratio + (kurtosis - 1) / 4 * ratio**2
    if trials < 2 or days < 3 or not spread > 0:
        return math.nan
    quantiles = normal.inv_cdf(1 - 1 / trials), normal.inv_cdf(1 - 1 / (trials * math.e))
    by_luck = math.sqrt(variance) * ((1 - np.euler_gamma) * quantiles[0] + np.euler_gamma * quantiles[1])
    return normal.cdf((ratio - by_luck) * math.sqrt((days - 1) / spread))
