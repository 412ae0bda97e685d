"""Operations on all the stocks of one day. Stocks with a missing operand take no part."""

import numpy as np

from stock_assets.analyzer.engine.pointwise import SAME
from stock_assets.analyzer.formula.operations import Op

# The median absolute deviation of a normal distribution, in standard deviations.
_NORMAL_MAD = 0.6744897501960817


def _average_ranks(values: np.ndarray) -> np.ndarray:
    """Returns ranks that start at 1. Ties share their mean rank."""
    order = np.argsort(values)
    ordered = values[order]
    is_new = np.ones(len(values) + 1, bool)
    np.greater(ordered[1:] - ordered[:-1], np.abs(ordered[1:]) * SAME, out=is_new[1:-1])
    edges = np.flatnonzero(is_new)
    ranks = np.empty(len(values))
    ranks[order] = np.repeat((edges[:-1] + edges[1:] + 1) / 2, np.diff(edges))
    return ranks


def _centred(values: np.ndarray, groups: np.ndarray | None = None) -> np.ndarray:
    # Subtracting the first value makes the result exactly 0 when all the values are equal.
    values = values - values[0]
    if groups is None:
        return np.asarray(values - values.mean())
    return values - np.bincount(groups, values)[groups] / np.bincount(groups)[groups]


def _zscore(values: np.ndarray) -> np.ndarray:
    centred = _centred(values)
    return np.asarray(centred / np.sqrt((centred * centred).sum() / (len(values) - 1)))


def _winsorized(values: np.ndarray, deviations: float) -> np.ndarray:
    middle = np.median(values)
    reach = deviations * np.median(np.abs(values - middle)) / _NORMAL_MAD
    # If most values are equal, clipping would erase all the others.
    return values.clip(middle - reach, middle + reach) if reach else values


def _residuals(values: np.ndarray, groups: np.ndarray, *exposures: np.ndarray) -> np.ndarray:
    """Returns the residuals of a regression on the groups and the exposures.

    It avoids BLAS, whose sums vary with the number of threads.
    """
    columns = [_centred(column, groups.astype(np.int64)) for column in (*exposures, values)]
    for place, exposure in enumerate(exposures):
        basis = columns[place]
        size = (columns[place] ** 2).sum()
        if size > 1e-20 * (exposure**2).sum():
            columns[place + 1 :] = [column - basis * ((column * basis).sum() / size) for column in columns[place + 1 :]]
    return columns[-1]


def _in_groups(op: Op, options: tuple[float, ...], groups: np.ndarray, *operands: np.ndarray) -> np.ndarray:
    order = np.argsort(groups, kind="stable")
    result = np.empty(len(groups))
    for members in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1):
        result[members] = _one_day(op, options, *(operand[members] for operand in operands))
    return result


def _one_day(op: Op, options: tuple[float, ...], values: np.ndarray, *others: np.ndarray) -> np.ndarray:
    match op:
        case Op.CS_IN_GROUPS:
            return _in_groups(Op(int(options[0])), options[1:], values, *others)
        case Op.CS_RANK:
            return _average_ranks(values) / len(values)
        case Op.CS_SCALE:
            return np.asarray(values / np.abs(values).sum())
        case Op.CS_MEAN:
            return values - _centred(values)
        case Op.CS_ZSCORE:
            return _zscore(values)
        case Op.CS_WINSORIZE:
            return _winsorized(values, options[0])
        case _:
            return _residuals(values, *others)


def across_stocks(op: Op, options: tuple[float, ...], operands: list[np.ndarray]) -> np.ndarray:
    """Applies the operation to each day. The operands and the result are matrices by day and stock."""
    result = np.full_like(operands[0], np.nan)
    is_complete = np.logical_and.reduce([~np.isnan(operand) for operand in operands])
    with np.errstate(all="ignore"):
        for day in np.flatnonzero(is_complete.any(axis=1)):
            stocks = np.flatnonzero(is_complete[day])
            result[day, stocks] = _one_day(op, options, *(operand[day, stocks] for operand in operands))
    return result
