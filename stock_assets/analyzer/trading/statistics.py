"""The performance statistics of a backtest."""

import numpy as np

from stock_assets.analyzer.trading.benchmark import Comparison
from stock_assets.analyzer.trading.kernels.state import (
    BUY,
    CAPPED,
    SELL,
    STOP_LOSS,
    SUSPENDED,
    TAKE_PROFIT,
    TRAILING_STOP,
    Tape,
)
from stock_assets.analyzer.trading.simulation import Run
from stock_assets.config.studies import Strategy

DAYS_A_YEAR = 242
# A shorter run says nothing of a year's return. A calendar year can have a few days less than the usual number.
LEAST_DAYS_TO_ANNUALISE = 235
_OF_EXCESS = ("annual_excess_pct", "excess_drawdown_pct", "tracking_error_pct")
_COSTS = ("commission", "stamp_duty", "transfer_fee", "tax", "slippage")


def _returns(values: np.ndarray) -> np.ndarray:
    return np.asarray(values[1:] / values[:-1] - 1)


def _deviation(returns: np.ndarray) -> float:
    return float(returns.std(ddof=1) * DAYS_A_YEAR**0.5) if len(returns) > 1 else np.nan


def _ratio(a: float, b: float) -> float:
    return float(a / b) if b > 1e-12 else np.nan


def sharpe(equity: np.ndarray, risk_free: np.ndarray) -> float:
    """`risk_free` has the yearly rate of each of the equity's days."""
    returns = _returns(equity)
    return _ratio(returns.mean() * DAYS_A_YEAR - risk_free[1:].mean(), _deviation(returns))


def annualised(growth: float, days: int) -> float:
    return growth ** (1 / (days / DAYS_A_YEAR)) - 1 if days >= LEAST_DAYS_TO_ANNUALISE else np.nan


def drawdowns(equity: np.ndarray) -> np.ndarray:
    return np.asarray(1 - equity / np.fmax.accumulate(equity))


def _round_trips(run: Run) -> np.ndarray:
    """Returns the profit of each closed holding, from its first purchase to its last sale."""
    lines = np.flatnonzero(run.log["event"] < SUSPENDED)
    lines = lines[np.argsort(run.log["stock"][lines].astype(np.uint16), kind="stable")]
    is_closed = run.log["position"][lines] == 0
    ends = is_closed | (np.diff(run.log["stock"][lines], append=-1) != 0)
    return np.asarray(np.bincount(np.cumsum(ends) - ends, run.log["cash"][lines])[is_closed[ends]])


def costs_of(run: Run) -> np.ndarray:
    """Returns the fees, tax and slippage of each line of the log."""
    return np.asarray(sum(run.log[name] for name in _COSTS))


def return_statistics(equity: np.ndarray, risk_free: np.ndarray, comparison: Comparison) -> dict[str, float]:
    """Returns the figures that follow from the equity alone."""
    benchmark = comparison.benchmark
    days = len(equity) - 1
    growth = equity[-1] / equity[0]
    annual = annualised(growth, days)
    drawdown = drawdowns(equity).max()

    has_bars = ~np.isnan(_returns(benchmark))
    ours = _returns(comparison.equity)[has_bars]
    theirs = _returns(benchmark)[has_bars]
    has_index = len(theirs) > 1
    index_growth = benchmark[-1] / benchmark[0]
    tracking_error = _deviation(ours - theirs)
    return {
        "final_equity": round(equity[-1], 2),
        "total_return_pct": 100 * (growth - 1),
        "annual_return_pct": 100 * annual,
        "volatility_pct": 100 * _deviation(_returns(equity)),
        "sharpe": sharpe(equity, risk_free),
        "max_drawdown_pct": 100 * drawdown,
        "calmar": _ratio(annual, drawdown),
        "benchmark_return_pct": 100 * (index_growth - 1),
        "excess_return_pct": 100 * (comparison.equity[-1] / equity[0] - index_growth),
        "beta": _ratio(np.cov(ours, theirs)[0, 1], theirs.var(ddof=1)) if has_index else np.nan,
        "information_ratio": _ratio((ours - theirs).mean() * DAYS_A_YEAR, tracking_error) if has_index else np.nan,
        "annual_excess_pct": 100 * annualised(comparison.relative[-1], days) if has_index else np.nan,
        "excess_drawdown_pct": 100 * np.fmax.reduce(drawdowns(comparison.relative)) if has_index else np.nan,
        "tracking_error_pct": 100 * tracking_error,
        "benchmark_dividend_days_pct": 100 * comparison.share_with_dividends if has_index else np.nan,
    }


def statistics(run: Run, tape: Tape, comparison: Comparison) -> dict[str, float]:
    log = run.log
    years = (len(run.days) - 1) / DAYS_A_YEAR
    is_trade = log["event"] <= SELL
    equity_of_line = run.equity[log["day"] - run.days.start]
    trips = _round_trips(run)
    of_returns = return_statistics(run.equity, tape.risk_free[run.days.start : run.days.stop], comparison)
    # The summary's figures are printed in this order.
    of_excess = {name: of_returns.pop(name) for name in _OF_EXCESS}
    dividend_days = of_returns.pop("benchmark_dividend_days_pct")
    return {
        **of_returns,
        "annual_turnover": (np.abs(log["cash"]) / equity_of_line)[is_trade].sum() / 2 / years,
        "fees": round(sum(log[name].sum() for name in ("commission", "stamp_duty", "transfer_fee", "tax")), 2),
        "win_rate_pct": 100 * _ratio((trips > 0).sum(), len(trips)),
        "trades": int(is_trade.sum()),
        "refused": int((log["event"] >= SUSPENDED).sum()),
        **of_excess,
        "slippage": round(log["slippage"].sum(), 2),
        "annual_cost_pct": 100 * (costs_of(run) / equity_of_line).sum() / years,
        "assumed": int(log["is_assumed"].sum()),
        "benchmark_dividend_days_pct": dividend_days,
    }


def capacity(run: Run, tape: Tape, study: Strategy) -> float:
    """Returns the equity at which one order in twenty would reach the volume cap for its time of day."""
    log = run.log
    lines = np.flatnonzero((log["event"] <= SELL) | (log["event"] == CAPPED))
    if not len(lines) or not len(tape.volume):
        return np.nan
    day = log["day"][lines]
    stock = log["stock"][lines]
    starts = np.flatnonzero(np.diff(day, prepend=-1) | np.diff(stock, prepend=-1))
    wanted = np.add.reduceat(np.abs(log["shares"][lines]), starts)
    day = day[starts]
    stock = stock[starts]
    firsts = lines[starts]

    is_purchase = np.where(log["event"][firsts] == CAPPED, log["position"][firsts] > 0, log["event"][firsts] == BUY)
    is_stop = np.isin(log["reason"][firsts], (STOP_LOSS, TRAILING_STOP, TAKE_PROFIT))
    waits_for_a_price = np.where(is_purchase, bool(study.uses("buy_limit", "buy_trigger")), is_stop)
    caps = np.where(waits_for_a_price, study.day_cap_pct, study.fill_cap_pct) / 100
    room = caps * tape.volume[tape.row_at[day, stock]] / wanted
    return float(np.round(np.quantile(run.equity[day - 1 - run.days.start] * room, 0.05)))


def by_period(days: np.ndarray, equity: np.ndarray, comparison: Comparison, unit: str) -> dict[str, np.ndarray]:
    """Returns the returns of each year or month, for the unit Y or M. The first and the last can be parts of one."""
    periods = days[1:].astype(f"M8[{unit}]")
    ends = 1 + np.flatnonzero(np.append(periods[1:] != periods[:-1], True))

    def returns_pct(levels: np.ndarray) -> np.ndarray:
        return 100 * _returns(levels[np.append(0, ends)])

    return {
        "period": periods[ends - 1].astype(str),
        "return_pct": returns_pct(equity),
        "benchmark_pct": returns_pct(comparison.benchmark),
        "excess_pct": returns_pct(comparison.equity) - returns_pct(comparison.benchmark),
    }
