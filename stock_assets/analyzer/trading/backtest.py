"""Backtests: from a strategy to its equity, trades and refused orders."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from stock_assets.analyzer.panel.instruments import STOCKS
from stock_assets.analyzer.studies.cautions import data_cautions, span_cautions, universe_cautions
from stock_assets.analyzer.studies.context import Findings, StudyContext, table_of
from stock_assets.analyzer.studies.significance import deflated_sharpe
from stock_assets.analyzer.trading.attribution import attribution, history_of
from stock_assets.analyzer.trading.benchmark import Benchmark
from stock_assets.analyzer.trading.cautions import trading_cautions
from stock_assets.analyzer.trading.kernels import state
from stock_assets.analyzer.trading.plans import Plan
from stock_assets.analyzer.trading.simulation import Run, Simulation
from stock_assets.analyzer.trading.statistics import DAYS_A_YEAR, by_period, capacity, drawdowns, statistics
from stock_assets.analyzer.trading.sweep import Spread, Sweep, Variant, alone, best
from stock_assets.analyzer.trading.time_of_day import add_times, lacking_minutes
from stock_assets.config.studies import Strategy
from stock_assets.datasets.batches.columns import floats
from stock_assets.text.caution import VOIDS, Caution
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

_COMPARED = ("total_return_pct", "annual_return_pct", "sharpe", "max_drawdown_pct", "annual_turnover", "trades")
# A strategy is run with its rebalances on so many different days of their period.
_TIMINGS = 5
_DAYS_IN = {"week": 5, "month": 20}
# A variant is judged by its equity on each day, and by its figures.
Score = tuple[list[float], dict[str, float]]


def require_one_strategy(study: Strategy, weights: pa.Table | None) -> None:
    if weights is not None and (study.formulas or study.sweep):
        raise StockAssetsError(Message("Weights are the whole strategy, so they take no formula and no sweep."))
    if weights is not None:
        misplaced = study.uses("at", "symbols", "buffer", "weighting", "max_weight_pct", "max_industry_pct")
        if misplaced:
            raise StockAssetsError(
                Message("Weights are the whole strategy, so `{option}` does not apply.", option=misplaced[0])
            )
    if weights is None and study.rank is None and study.entry is None:
        raise StockAssetsError(Message("A strategy needs `rank`, or `entry` and `exit`, or weights."))


def run(context: StudyContext, study: Strategy, weights: pa.Table | None = None, spread: Spread = alone) -> Findings:
    require_one_strategy(study, weights)
    simulation = Simulation(context, study)
    benchmark = Benchmark(context.market, study)
    if weights is not None:
        return _run_weights(simulation, benchmark, weights)
    sweep = Sweep(context, study, context.days_of(study), spread)
    if study.train and study.test:
        findings = _walk_forward(simulation, benchmark, sweep, study.train, study.test)
    elif study.sweep:
        compared = _compared(simulation, benchmark, sweep)
        findings = best_in_hindsight(sweep.variants, *compared, partial(_run_variant, simulation, benchmark, sweep))
    else:
        findings = _run_variant(simulation, benchmark, sweep, {})
    findings.cautions += span_cautions(
        context, study, sweep.days.start, Message("{slowest!r} has no value before", slowest=sweep.slowest)
    )
    traded = np.sort(context.market.stocks_of(findings.tables["trades"]["symbol"].unique()))
    findings.cautions += sweep.cautions
    findings.cautions += data_cautions(context, sweep.days, sweep.nodes, traded, not study.symbols)
    findings.cautions += universe_cautions(context, sweep.days, traded, not study.symbols)
    return findings


def _run_weights(simulation: Simulation, benchmark: Benchmark, weights: pa.Table) -> Findings:
    from stock_assets.analyzer.trading.weights import weights_plan

    context = simulation.context
    study = simulation.study
    days = context.days(study.start, study.end)
    # If the start falls on a weekend, the decision is made then, and so the first trades are on Monday.
    starts_when_closed = study.start and days.start and study.start < context.date_of(days.start)
    first_day = days.start - 1 if starts_when_closed else days.start
    plan, cautions = weights_plan(context, weights, range(first_day, days.stop))
    days = range(int(plan.rebalances[0]), days.stop)
    findings = _findings(simulation, benchmark, plan, days)
    findings.tables["weights"] = weights
    findings.cautions += span_cautions(context, study, days.start, Message("the weights start then"))
    for name in study.uses("top", "every"):
        findings.cautions.append(Message("Weights are the whole strategy, so `{name}` does not apply.", name=name))
    stocks = np.unique(plan.stock)
    findings.cautions += cautions
    findings.cautions += data_cautions(context, days, stocks=stocks)
    findings.cautions += universe_cautions(context, days, stocks, is_from_market=True)
    return findings


def _run_variant(simulation: Simulation, benchmark: Benchmark, sweep: Sweep, variant: Variant) -> Findings:
    findings = _findings(simulation, benchmark, sweep.plan(variant, sweep.days), sweep.days)
    if simulation.study.details and (delays := _delays(simulation.study.variant(variant))):
        returns = {0: findings.summary["total_return_pct"]}
        for delay in delays:
            # The bounds of an enhancement can conflict on a day that the strategy itself does not use.
            with suppress(StockAssetsError):
                equity = simulation.run(sweep.plan(variant, sweep.days, delay), sweep.days).equity
                returns[delay] = 100 * (equity[-1] / equity[0] - 1)
        findings.summary["worst_timing_return_pct"] = min(returns.values())
        findings.summary["best_timing_return_pct"] = max(returns.values())
        findings.tables["by_timing"] = table_of(days_later=list(returns), total_return_pct=list(returns.values()))
    return findings


def _delays(study: Strategy) -> list[int]:
    """Returns by how many trading days to put off the rebalances, so as to spread them over their period."""
    if study.entry is not None:
        return []
    period = study.every if isinstance(study.every, int) else _DAYS_IN[study.every]
    return sorted({period * step // _TIMINGS for step in range(_TIMINGS)} - {0})


def _compared(simulation: Simulation, benchmark: Benchmark, sweep: Sweep) -> tuple[np.ndarray, pa.Table]:
    """Runs every variant. Returns their equities, and a table of their figures."""

    def run_variant(variant: Variant) -> Score:
        simulation.check(sweep.days)
        return score_of(simulation, benchmark, simulation.run(sweep.plan(variant, sweep.days), sweep.days))

    return tabulated(sweep.variants, sweep.outcomes(run_variant))


def score_of(simulation: Simulation, benchmark: Benchmark, outcome: Run) -> Score:
    figures = statistics(outcome, simulation.tape, benchmark.compare(outcome))
    return outcome.equity.tolist(), {name: figures[name] for name in _COMPARED}


def tabulated(variants: list[Variant], scores: Sequence[Score]) -> tuple[np.ndarray, pa.Table]:
    equities, figures = zip(*scores, strict=True)
    table = table_of(
        **{name: [variant[name] for variant in variants] for name in variants[0]},
        **{name: [figure[name] for figure in figures] for name in _COMPARED},
    )
    return np.array(equities), table


def _walk_forward(simulation: Simulation, benchmark: Benchmark, sweep: Sweep, train: int, test: int) -> Findings:
    equities, variants = _compared(simulation, benchmark, sweep)
    plan, days, folds = sweep.walk_forward(list(equities), train, test)
    findings = _findings(simulation, benchmark, plan, days)
    findings.tables |= {"folds": folds, "sweep": variants}
    return findings


def best_in_hindsight(
    variants: list[Variant], equities: np.ndarray, figures: pa.Table, run_variant: Callable[[Variant], Findings]
) -> Findings:
    ratios = floats(figures["sharpe"]).tolist()
    chosen = variants[best(ratios)]
    luck = _chance_of_luck(equities[best(ratios)], ratios)
    findings = run_variant(chosen)
    findings.summary["chosen"] = ", ".join(f"{name}={value:g}" for name, value in chosen.items())
    findings.summary["deflated_sharpe"] = 1 - luck
    findings.tables["sweep"] = figures
    hindsight = Message("The variant shown was chosen in hindsight, by its Sharpe ratio. Walk forward to test it.")
    findings.cautions.append(Caution(hindsight, VOIDS))
    if luck == luck:
        text = Message(
            "By the deflated Sharpe ratio, the chance that the best of these {count} variants is only luck is "
            "{luck:.0%}. That does not count what you tried before this sweep.",
            count=len(ratios),
            luck=luck,
        )
        findings.cautions.append(Caution(text, luck))
    return findings


def _chance_of_luck(equity: np.ndarray, ratios: list[float]) -> float:
    returns = equity[1:] / equity[:-1] - 1
    daily = np.nan_to_num(ratios) / DAYS_A_YEAR**0.5
    if len(daily) < 2 or not returns.std():
        return np.nan
    scores = (returns - returns.mean()) / returns.std()
    moments = (scores**3).mean(), (scores**4).mean()
    return 1 - deflated_sharpe(daily.max(), daily.var(ddof=1), len(daily), len(returns), *moments)


def _findings(simulation: Simulation, benchmark: Benchmark, plan: Plan, days: range) -> Findings:
    simulation.check(days)
    outcome = simulation.run(plan, days)
    findings = findings_of(simulation, benchmark, plan, outcome)
    if simulation.study.at:
        _add_times(findings, simulation, outcome)
    return findings


def _add_times(findings: Findings, simulation: Simulation, outcome: Run) -> None:
    market = simulation.context.market
    _, times, lacks_minutes = simulation.prices_at_time
    log = {name: column[outcome.log["event"] < state.SUSPENDED] for name, column in outcome.log.items()}
    rows = market.row_at[log["day"], log["stock"]]
    is_fill = log["event"] <= state.SELL
    is_moved = is_fill & lacks_minutes[rows]
    lacking = lacking_minutes(market, log["day"][is_moved], log["stock"][is_moved])
    add_times(findings, times[rows] * is_fill, is_moved, lacking)


def findings_of(simulation: Simulation, benchmark: Benchmark, plan: Plan, outcome: Run) -> Findings:
    context = simulation.context
    study = simulation.study
    market = simulation.context.market
    days = outcome.days
    comparison = benchmark.compare(outcome)
    dates = market.panel.days[days.start : days.stop]
    equity = outcome.equity.round(2) if study.rules else outcome.equity
    shown = replace(comparison, equity=comparison.equity.round(2)) if study.rules else comparison
    tables = {
        "equity": table_of(
            trade_date=dates,
            cash=outcome.daily[:, state.CASH],
            holdings=outcome.daily[:, state.HOLDINGS_VALUE],
            equity=equity,
            benchmark=study.cash * comparison.benchmark / comparison.benchmark[0],
            drawdown_pct=100 * drawdowns(equity),
            positions=outcome.daily[:, state.POSITIONS].astype(int),
            excess_pct=100 * (shown.relative - 1),
            excess_drawdown_pct=100 * drawdowns(shown.relative),
        ),
        **simulation.tables(outcome),
        "by_year": table_of(**by_period(dates, equity, shown, "Y")),
        "by_month": table_of(**by_period(dates, equity, shown, "M")),
    }
    if study.details and market.instrument is STOCKS:
        tables |= attribution(market, history_of(outcome, simulation.tape), benchmark.symbol, comparison)
    summary = {
        "first_day": context.date_of(days[0]),
        "last_day": context.date_of(days[-1]),
        **statistics(outcome, simulation.tape, comparison),
        "capacity": capacity(outcome, simulation.tape, study),
    }
    return Findings(summary, tables, trading_cautions(simulation, plan, outcome, comparison))
