"""A script's backtest."""

from collections.abc import Iterator
from itertools import product

import numpy as np
import pyarrow as pa

from stock_assets.analyzer.studies.cautions import data_cautions, span_cautions, universe_cautions
from stock_assets.analyzer.studies.context import Findings, StudyContext, table_of
from stock_assets.analyzer.trading.account import named
from stock_assets.analyzer.trading.backtest import best_in_hindsight, findings_of, score_of, tabulated
from stock_assets.analyzer.trading.benchmark import Benchmark
from stock_assets.analyzer.trading.kernels import state
from stock_assets.analyzer.trading.plans import Plan
from stock_assets.analyzer.trading.scripts.order import Order, OrderStatus
from stock_assets.analyzer.trading.scripts.replay import Replay
from stock_assets.analyzer.trading.scripts.requirements import require_offered
from stock_assets.analyzer.trading.scripts.session import Session
from stock_assets.analyzer.trading.scripts.source import Script
from stock_assets.analyzer.trading.simulation import Run, Simulation
from stock_assets.analyzer.trading.sweep import Variant
from stock_assets.analyzer.trading.time_of_day import add_times, lacking_minutes
from stock_assets.config.studies import Strategy
from stock_assets.market.sessions import clock_time
from stock_assets.text.caution import VOIDS, Caution
from stock_assets.text.messages import Message, name_some

# With no first day given, a script starts after the longest of these histories that leaves it days to trade.
_DAYS_OF_HISTORY = (250, 60, 1)
_LEAST_DAYS_TRADED = 20


def first_day_of(context: StudyContext, study: Strategy) -> int:
    """Returns the first day on which a script trades. It needs the close before that."""
    days = context.days_of(study)
    if study.start:
        return max(1, days.start)
    return days.start + next((count for count in _DAYS_OF_HISTORY if count + _LEAST_DAYS_TRADED <= len(days)), 1)


def run(context: StudyContext, study: Strategy, script: Script) -> Findings:
    require_offered(script)
    simulation = Simulation(context, study)
    days = range(first_day_of(context, study) - 1, context.days_of(study).stop)
    simulation.check(days)

    def replayed(variant: Variant) -> tuple[Replay, Run, Benchmark]:
        replay = Replay(simulation, script, study.parameters | variant, days[1])
        replay.trade(days[1:])
        replay.finish()
        simulation.study = study.model_copy(update={"benchmark": study.benchmark or replay.session.benchmark})
        return replay, Run(days, replay.session.execution.book, {}), Benchmark(context.market, simulation.study)

    def run_variant(variant: Variant) -> Findings:
        return _findings(simulation, *replayed(variant))

    if study.sweep:
        variants = [dict(zip(study.sweep, values, strict=True)) for values in product(*study.sweep.values())]
        scores = [score_of(simulation, benchmark, outcome) for _, outcome, benchmark in map(replayed, variants)]
        findings = best_in_hindsight(variants, *tabulated(variants, scores), run_variant)
    else:
        findings = run_variant({})
    findings.cautions += span_cautions(
        context, study, days[1], Message("a script needs the close before its first day")
    )
    return findings


def _findings(simulation: Simulation, replay: Replay, outcome: Run, benchmark: Benchmark) -> Findings:
    context = simulation.context
    market = context.market
    session = replay.session
    findings = findings_of(simulation, benchmark, Plan.empty(), outcome)
    findings.tables["orders"] = _orders(context, replay.orders)
    lines = np.flatnonzero(outcome.log["event"] < state.SUSPENDED).tolist()
    times, is_moved = np.array([session.execution.fill_times.get(line, (0, False)) for line in lines]).reshape(-1, 2).T
    lacking = np.array(replay.lacking_minutes, np.int64).reshape(-1, 2).T
    add_times(findings, times.astype(int), is_moved.astype(bool), lacking_minutes(market, *lacking))
    findings.tables |= output_of(session)
    traded = np.unique(outcome.log["stock"][lines])
    findings.cautions += cautions_of(replay, len(outcome.days) - 1)
    findings.cautions += data_cautions(context, outcome.days, list(session.fundamentals.nodes), traded)
    findings.cautions += universe_cautions(context, outcome.days, traded, session.securities.has_listed_the_market)
    if replay.has_read_the_unknown:
        text = Message("It reads the day's prices by 09:30. With `--sizing close`, the last closes stand in for those.")
        findings.cautions.append(Caution(text, VOIDS / 2))
    return findings


def _orders(context: StudyContext, sent: list[tuple[int, Order]]) -> pa.Table:
    panel = context.market.panel
    orders = [order for _, order in sent]
    lines = np.array([order.as_line(day) for day, order in sent]).reshape(-1, len(state.ORDER)).T
    outcomes = ["filled" if order.status is OrderStatus.held else "cancelled" for order in orders]
    return table_of(
        decided=pa.array([order.decided for order in orders], pa.date32()),
        symbol=pa.array(panel.symbols).take(lines[state.STOCK].astype(int)),
        side=named(("sell", "buy"), lines[state.SIDE] > 0),
        shares=lines[state.SHARES],
        type=named(state.ORDER_TYPES, lines[state.TYPE]),
        price=lines[state.PRICE],
        reason=named(state.REASONS, lines[state.REASON]),
        trade_date=panel.days[lines[state.DAY].astype(int)],
        time=pa.array([clock_time(order.minute) for order in orders], pa.string()),
        filled=np.array([order.filled for order in orders], float),
        state=pa.array(outcomes, pa.string()),
    )


def output_of(session: Session) -> dict[str, pa.Table]:
    """Returns the log, and what the script recorded."""
    times, levels, texts = zip(*session.log, strict=True) if session.log else ((), (), ())
    # A script can print half of a character, which no file can hold.
    printable = [text.encode(errors="replace").decode() for text in texts]
    columns = {"time": pa.array(times, pa.timestamp("ms")), "level": pa.array(levels, pa.string())}
    tables = {"log": pa.table(columns | {"text": pa.array(printable, pa.string())})}
    if session.recorded:
        names = dict.fromkeys(name for values in session.recorded.values() for name in values)
        series = {name: np.array([values.get(name, np.nan) for values in session.recorded.values()]) for name in names}
        tables["recorded"] = table_of(**series | {"trade_date": pa.array(list(session.recorded))})
    return tables


def cautions_of(replay: Replay, days: int) -> Iterator[str]:
    session = replay.session
    yield from session.cautions
    if session.securities.absent:
        symbols = name_some(sorted(session.securities.absent))
        yield Message("The store has no bars of these, so they were taken as not listed: {symbols}.", symbols=symbols)
    if session.schedule.is_by_minute and not session.study.frequency:
        yield Message("It reads the time of day on each bar, so it was run by the minute. `--frequency` sets that.")
    short_days = len(session.daily.short_days)
    if short_days:
        text = Message(
            "On {count:,} days it asked for more history than is stored, and got less. Start later, with `--from`.",
            count=short_days,
        )
        yield Caution(text, short_days / days)
    for name, share in session.fundamentals.unknown_shares.items():
        yield Caution(
            Message("{name} was unknown for up to {share:.0%} of the stocks.", name=name, share=share), share / 2
        )
    if session.costs.fees and session.study.uses("commission_pct", "min_commission"):
        yield Message("The script sets its own commission, which takes the place of the option's.")
    if session.costs.slippages and session.study.uses("slippage_pct"):
        yield Message("The script sets its own slippage, which takes the place of the option's.")
