"""Where a factor works, and what else it may be: its IC by industry and size, without them, and its likenesses."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy import ndarray

from stock_assets.analyzer.engine.cross_sections import across_stocks
from stock_assets.analyzer.engine.day_ranks import rank_by_day
from stock_assets.analyzer.engine.jit import entry
from stock_assets.analyzer.engine.ranking import rank_correlation
from stock_assets.analyzer.formula.library import Library
from stock_assets.analyzer.formula.operations import Op
from stock_assets.analyzer.panel.groups import industry_names
from stock_assets.analyzer.panel.market import Market
from stock_assets.analyzer.studies.context import table_of
from stock_assets.analyzer.studies.scoring import Scorer
from stock_assets.datasets.batches.columns import floats

SIZE_GROUPS = 5
LEAST_STOCKS = 10
_LEAST_TO_CORRELATE = 3
# The stored factors are compared on so many days, spread over the last so many that have the factor.
_COMPARED_DAYS = 20
_RECENT_DAYS = 240
_STORED = """SELECT * EXCLUDE (why_null) FROM factors
    WHERE trade_date BETWEEN $first AND $last AND trade_date IN (SELECT unnest($days::DATE[]))
    ORDER BY trade_date, symbol"""


def details(
    market: Market, scorer: Scorer, values: np.ndarray, horizon: int
) -> tuple[dict[str, Any], dict[str, pa.Table]]:
    selection = scorer.selection
    gains = scorer.gains(horizon)
    is_unscored = np.isnan(values) | np.isnan(gains)

    def ranked(own_copy: np.ndarray) -> np.ndarray:
        own_copy[is_unscored] = np.nan
        return rank_by_day(own_copy, selection)

    industry = selection.take(market.field("INDUSTRY"))
    size = market.evaluate([Library().node("size")], selection)[0]
    ranks = [ranked(values.copy()), ranked(gains)]
    size_groups = ranked(size.copy())
    size_groups *= SIZE_GROUPS
    size_groups -= 1e-9
    by_size = _by_group(scorer, ranks, np.ceil(size_groups, size_groups), horizon)
    # Each of these arrays takes as much memory as a column of the whole market.
    del size_groups, gains
    by_industry = _by_group(scorer, ranks, industry, horizon)
    del ranks
    by_industry = by_industry.set_column(0, "industry", industry_names(market).take(by_industry["group"]))
    tables = {
        "by_industry": by_industry.sort_by([("ic_mean", "descending")]),
        "by_size": by_size.rename_columns({"group": "size_quintile"}),
        "correlations": _correlations(market, scorer, values),
    }
    exposures = {"industry": industry, "size": size}
    scored = np.count_nonzero(~is_unscored)
    known = {
        name: exposure
        for name, exposure in exposures.items()
        if 2 * (np.isfinite(exposure) & ~is_unscored).sum() >= scored
    }
    return _neutralized(scorer, values, known, horizon), tables


@entry
def _sums(x: ndarray, y: ndarray, groups: ndarray, day: ndarray, first_day: int, sums: ndarray) -> None:
    """Adds up, by day and group, the pairs of ranks, their values, their squares and their products."""
    for i in range(len(x)):
        if x[i] == x[i]:
            cell = sums[day[i] - first_day, int(groups[i])]
            for place, term in enumerate((1.0, x[i], y[i], x[i] * x[i], y[i] * y[i], x[i] * y[i])):
                cell[place] += term


def _by_group(scorer: Scorer, ranks: list[np.ndarray], groups: np.ndarray, horizon: int) -> pa.Table:
    """Returns the mean of each group's daily rank IC, taken among its own stocks."""
    # Each group's ranks follow those of the group before, and a correlation ignores that shift.
    x, y = (rank_by_day(2 * groups + rank, scorer.selection) for rank in ranks)
    return _mean_correlations(scorer, x, y, groups, horizon, LEAST_STOCKS)


def _mean_correlations(
    scorer: Scorer, x: np.ndarray, y: np.ndarray, groups: np.ndarray, horizon: int, least_stocks: int
) -> pa.Table:
    """Correlates the two within each day and group, and returns each group's mean over the days."""
    selection = scorer.selection
    shape = len(scorer.dates), int(np.fmax.reduce(groups, initial=0)) + 1
    sums = np.zeros((*shape, 6))
    _sums(x, y, groups, selection.take(selection.panel.day), selection.days.start, sums)
    count, sum_x, sum_y, sum_xx, sum_yy, sum_xy = np.ascontiguousarray(sums.transpose(2, 0, 1))
    with np.errstate(all="ignore"):
        spread_x = sum_xx - sum_x**2 / count
        spread_y = sum_yy - sum_y**2 / count
        is_scored = (count >= least_stocks) & (spread_x > 1e-11) & (spread_y > 1e-11)
        ic = np.where(is_scored, (sum_xy - sum_x * sum_y / count) / np.sqrt(spread_x * spread_y), 0)
        days = is_scored.sum(axis=0)
        mean = ic.sum(axis=0) / days
        deviation = np.sqrt(((ic - mean) ** 2 * is_scored).sum(axis=0) / (days - 1))
        ratio = np.where(deviation > 1e-9, mean / deviation, np.nan)
        stocks = (count * is_scored).sum(axis=0) / days
    table = table_of(
        group=np.arange(shape[1]),
        days=days,
        mean_stocks=stocks,
        ic_mean=mean,
        icir=ratio,
        t_stat=ratio * np.sqrt(days / horizon),
    )
    return table.filter(days > 0)


def _neutralized(scorer: Scorer, values: np.ndarray, exposures: dict[str, np.ndarray], horizon: int) -> dict[str, Any]:
    """Scores what a regression on the exposures leaves of the factor's ranks. Outliers would rule its own values.

    What is left is not ranked again. For a factor with many ties, that would turn the regression's small fitted values
    into the order of the tied stocks, and the IC would be theirs.
    """
    if not exposures:
        return {"neutralized_by": None, "neutral_ic_mean": None, "neutral_t_stat": None}
    selection = scorer.selection
    gains = scorer.gains(horizon)
    operands = [selection.matrix(rank_by_day(np.where(np.isnan(gains), np.nan, values), selection))]
    operands += [selection.matrix(exposures["industry"]) if "industry" in exposures else np.zeros_like(operands[0])]
    operands += [selection.matrix(exposures["size"])] if "size" in exposures else []
    left = across_stocks(Op.CS_NEUTRALIZE, (), operands)
    del operands
    left = selection.flatten(left.round(12, left))
    gains[np.isnan(left)] = np.nan
    gain_ranks = rank_by_day(gains, selection)
    rows = _mean_correlations(scorer, left, gain_ranks, np.zeros(len(left)), horizon, _LEAST_TO_CORRELATE).to_pylist()
    return {
        "neutralized_by": " and ".join(exposures),
        "neutral_ic_mean": rows[0]["ic_mean"] if rows else None,
        "neutral_t_stat": rows[0]["t_stat"] if rows else None,
    }


def _correlations(market: Market, scorer: Scorer, values: np.ndarray) -> pa.Table:
    panel = market.panel
    selection = scorer.selection
    recent = np.flatnonzero(np.bincount(selection.take(panel.day)[~np.isnan(values)]))[-_RECENT_DAYS:]
    days = recent[:: -1 - (len(recent) - 1) // _COMPARED_DAYS]
    dates = panel.days[days].tolist()
    column = selection.column(values)
    stored = market.query(_STORED, {"first": dates[-1], "last": dates[0], "days": dates})
    stock = market.stocks_of(stored["symbol"])
    day = np.searchsorted(panel.days, stored["trade_date"].to_numpy())
    rows = np.where(stock >= 0, market.row_at[day, stock], -1)
    ours = np.where(rows >= 0, column[rows], np.nan)
    of_days = [day == wanted for wanted in days]
    means = {}
    for name in stored.column_names[2:]:
        pairs = np.stack([ours, floats(stored[name])])
        ics = [ic for of_day in of_days if (ic := rank_correlation(pairs[:, of_day], LEAST_STOCKS)[0]) is not None]
        if ics:
            means[name] = np.mean(ics)
    names = sorted(means, key=lambda name: -abs(means[name]))
    return table_of(factor=pa.array(names, pa.string()), correlation=np.array([means[name] for name in names], float))
