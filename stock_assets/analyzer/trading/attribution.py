"""Where a backtest's return came from: its profit by industry, and its return over the benchmark by style."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from stock_assets.analyzer.engine.series import running_sum
from stock_assets.analyzer.panel.groups import industry_names
from stock_assets.analyzer.panel.market import Market
from stock_assets.analyzer.studies.context import table_of
from stock_assets.analyzer.trading.benchmark import Comparison
from stock_assets.analyzer.trading.kernels.state import SUSPENDED, Tape
from stock_assets.analyzer.trading.simulation import Run
from stock_assets.analyzer.trading.statistics import costs_of
from stock_assets.analyzer.trading.style_model import SCORE_UNIT, STYLES, StyleModel, Styles, style_model


@dataclass(frozen=True)
class Positions:
    """There is one for each holding at each close but the last. Days count from the run's first."""

    day: np.ndarray
    stock: np.ndarray
    # This is its share of the equity.
    weight: np.ndarray
    styles: Styles

    def where(self, is_wanted: np.ndarray) -> "Positions":
        styles = Styles(*(values[is_wanted] for values in vars(self.styles).values()))
        return Positions(self.day[is_wanted], self.stock[is_wanted], self.weight[is_wanted], styles)


class Amounts(NamedTuple):
    """Amounts of money by day and stock, in order of day."""

    day: np.ndarray
    stock: np.ndarray
    amount: np.ndarray

    @classmethod
    def of_matrix(cls, stocks: np.ndarray, by_day_and_stock: np.ndarray) -> "Amounts":
        day, place = np.nonzero(by_day_and_stock)
        return cls(day, stocks[place], by_day_and_stock[day, place])

    def where(self, wanted: np.ndarray) -> "Amounts":
        return Amounts(*(column[wanted] for column in self))


@dataclass(frozen=True)
class History:
    """What an account held and earned on some of the market's days. No money came in or went out."""

    days: range
    equity: np.ndarray
    # These have each holding's closing value, and its profit on the day. Both leave out what is zero.
    values: Amounts
    profits: Amounts
    # These are the fees, tax and slippage of each day but the first.
    costs: np.ndarray


def attribution(market: Market, history: History, benchmark: str, comparison: Comparison) -> dict[str, pa.Table]:
    if not len(history.values.day) and not len(history.profits.day):
        return {}
    model = style_model(market, history.days[:-1], benchmark)
    day, stock, value = history.values.where(history.values.day < len(history.days) - 1)
    positions = Positions(day, stock, value / history.equity[day], model.styles_of(day, stock))
    tables = {
        "by_style": _by_style(market, history, model, positions, comparison),
        "exposures": _exposures(market, history, model, positions),
    }
    if model.has_industries.any():
        return {"by_industry": _by_industry(market, history, model, positions), **tables}
    return tables


def history_of(run: Run, tape: Tape) -> History:
    lines = {name: values[run.log["event"] < SUSPENDED] for name, values in run.log.items()}
    count = len(run.days)
    # Each stock has a cell for each day on which it is held or traded. They are in order of stock and day.
    events, places = np.unique(lines["stock"] * count + lines["day"] - run.days.start, return_inverse=True)
    stocks, days = np.divmod(events, count)
    edges = np.flatnonzero(np.diff(stocks, prepend=-1, append=-1))
    shares = running_sum(np.bincount(places, lines["shares"], len(events)).astype(float), edges).round(6)
    next_days = np.roll(days, -1)
    next_days[edges[1:] - 1] = count
    lengths = np.where(shares != 0, next_days - days, 1)
    starts = np.cumsum(lengths) - lengths
    stock = np.repeat(stocks, lengths)
    day = np.repeat(days - starts, lengths) + np.arange(lengths.sum())

    # A halted stock keeps its last bar, and later bars and stocks have higher rows.
    rows = np.maximum.accumulate(tape.row_at[run.days.start + day, stock])
    values = np.repeat(shares, lengths) * tape.close[rows]
    before = np.roll(values, 1)
    before[starts[edges[:-1]]] = 0
    profits = values - before
    profits[starts] += np.bincount(places, lines["cash"], len(events))
    by_day = np.argsort(day, kind="stable")
    held, earned = (Amounts(day, stock, amounts).where(by_day[amounts[by_day] != 0]) for amounts in (values, profits))
    costs = np.bincount(run.log["day"] - run.days.start - 1, costs_of(run), len(run.days) - 1)
    return History(run.days, run.equity, held, earned, costs)


def _by_industry(market: Market, history: History, model: StyleModel, positions: Positions) -> pa.Table:
    """The contributions add up to the total return."""
    days, groups = model.industry_returns.shape
    weight = np.bincount(positions.styles.industries, positions.weight, groups) / days
    day, stock, profits = history.profits.where(history.profits.day > 0)
    profit = np.bincount(model.styles_of(day - 1, stock).industries, profits, groups)
    is_held = (weight != 0) | (profit != 0)
    return table_of(
        industry=industry_names(market).take(np.flatnonzero(is_held)),
        mean_weight_pct=100 * weight[is_held],
        profit=profit[is_held].round(2),
        contribution_pct=100 * profit[is_held] / history.equity[0],
    ).sort_by([("profit", "descending")])


def _daily_exposures(model: StyleModel, positions: Positions) -> np.ndarray:
    """Returns, by day, the share invested and the exposure to each style."""
    scores = positions.styles.scores.T * SCORE_UNIT
    columns = [positions.weight, *(positions.weight * scores)]
    return np.stack([np.bincount(positions.day, column, len(model.is_known)) for column in columns], axis=1)


def _exposures(market: Market, history: History, model: StyleModel, positions: Positions) -> pa.Table:
    months = market.panel.days[history.days.start + 1 : history.days.stop].astype("M8[M]")
    starts = np.flatnonzero(np.append(True, months[1:] != months[:-1]))
    counted = np.column_stack([np.ones(len(months)), model.is_known])
    with np.errstate(invalid="ignore"):
        means = np.add.reduceat(_daily_exposures(model, positions), starts) / np.add.reduceat(counted, starts)
    means[:, 0] *= 100
    columns = dict(zip(["invested_pct", *STYLES], means.T.round(9), strict=True))
    return table_of(period=months[starts].astype(str), **columns)


def _by_style(
    market: Market, history: History, model: StyleModel, positions: Positions, comparison: Comparison
) -> pa.Table:
    """The contributions add up to the excess return, or to the total return if there is no benchmark."""
    equity = history.equity
    days = len(history.days) - 1
    # A halted holding earns nothing from the market, its industry or its styles.
    close = history.days.start + positions.day
    is_traded = (market.row_at[close, positions.stock] >= 0) & (market.row_at[close + 1, positions.stock] >= 0)
    is_traded &= model.is_fitted[positions.day]
    traded = positions.where(is_traded)
    exposures = _daily_exposures(model, traded)
    active_weight = exposures[:, 0] - model.benchmark_weight
    active_exposures = exposures[:, 1:] - model.benchmark_exposures

    # Dividends that are left out of the comparison count as the benchmark's too.
    levels = _without_gaps(comparison.benchmark) * equity / comparison.equity
    # The benchmark can differ from the stocks that stand for it, and cash misses the market's move.
    mismatch = (model.benchmark_return - (levels[1:] / levels[:-1] - 1)) * model.is_fitted
    own_industries = model.industry_returns[traded.day, traded.styles.industries]
    own_size_groups = model.size_group_returns[traded.day, traded.styles.size_groups]
    by_style = active_exposures * model.style_returns
    by_style[:, 0] += np.bincount(traded.day, traded.weight * own_size_groups, days) - model.benchmark_size_group_return
    daily = np.column_stack(
        [
            active_weight * model.market_return + mismatch,
            np.bincount(traded.day, traded.weight * own_industries, days) - model.benchmark_industry_return,
            by_style,
            -history.costs / equity[:-1],
        ]
    )
    # What a day gains over the benchmark grows with the benchmark from then on. That makes the days add up.
    worth = equity[:-1] * levels[-1] / levels[1:]
    parts = (worth[:, None] * daily).sum(axis=0)
    excess = equity[-1] - equity[0] * levels[-1] / levels[0]
    parts = np.append(parts, excess - parts.sum()) * comparison.equity[-1] / equity[-1]

    is_known = model.is_known & model.is_fitted[:, None]
    is_shown = np.array([True, model.has_industries.any(), *is_known.any(axis=0), True, True])
    with np.errstate(invalid="ignore"):
        mean_weight = active_weight.sum() / model.is_fitted.sum()
        mean_exposures = active_exposures.sum(axis=0) / is_known.sum(axis=0)
    return table_of(
        source=["market", "industries", *STYLES, "costs", "selection"],
        mean_exposure=np.array([mean_weight, np.nan, *mean_exposures, np.nan, np.nan]).round(9),
        contribution_pct=np.where(is_shown, 100 * parts / equity[0], np.nan).round(9),
    )


def _without_gaps(levels: np.ndarray) -> np.ndarray:
    """A day without a bar keeps the level before it, and the days before the first bar have that bar's."""
    known = np.flatnonzero(~np.isnan(levels))
    if not len(known):
        return np.ones(len(levels))
    latest = np.searchsorted(known, np.arange(len(levels)), "right") - 1
    return np.asarray(levels[known[latest.clip(0)]])
