"""A script's orders for the day after a close. Its state is rebuilt by running it up to that close."""

from dataclasses import replace
from datetime import date

import numpy as np
import pyarrow as pa

from stock_assets.analyzer.studies.cautions import data_cautions
from stock_assets.analyzer.studies.context import Findings, StudyContext
from stock_assets.analyzer.trading.account import Account
from stock_assets.analyzer.trading.given_holdings import completed
from stock_assets.analyzer.trading.kernels import state
from stock_assets.analyzer.trading.orders import findings_of
from stock_assets.analyzer.trading.scripts.backtest import cautions_of, first_day_of, output_of
from stock_assets.analyzer.trading.scripts.order import Order
from stock_assets.analyzer.trading.scripts.replay import Replay
from stock_assets.analyzer.trading.scripts.requirements import require_offered
from stock_assets.analyzer.trading.scripts.source import Script
from stock_assets.analyzer.trading.simulation import Run, Simulation
from stock_assets.config.studies import Orders
from stock_assets.market import sessions
from stock_assets.text.caution import VOIDS, Caution
from stock_assets.text.messages import Message


def run(
    context: StudyContext,
    study: Orders,
    script: Script,
    given_holdings: pa.Table | None = None,
    earlier: tuple[date, Account] | None = None,
) -> Findings:
    """With `earlier`, it takes up that account on the way. With neither a first day nor holdings, it starts afresh."""
    require_offered(script)
    simulation = Simulation(context, study)
    day = context.days(study.date, study.date)[0]
    first = _first_day(context, study, day, given_holdings is not None)
    replay = Replay(simulation, script, study.parameters, first)
    since = day
    cautions: list[str] = []
    if earlier:
        since = context.days(None, earlier[0])[-1]
        replay.trade(range(first, since + 1))
        replay.take_over(replace(earlier[1], orders=None), since)
        replay.trade(range(since + 1, day + 1))
    else:
        replay.trade(range(first, day + 1))
        if given_holdings is not None:
            holdings, cautions = completed(context.market, study, None, given_holdings)
            replay.take_over(Account(study.cash, holdings), day)
        elif first <= day:
            text = Message(
                "These orders are for the account that the script has traded since {day}. "
                "For your own, give `holdings`.",
                day=context.date_of(first),
            )
            cautions.append(text)
    orders = replay.rehearse(day + 1)
    book = replay.session.execution.book
    book.counts[state.ORDERED] = len(orders)
    lines = np.array([order.as_line(day) for order in orders]).reshape(-1, len(state.ORDER))
    findings = findings_of(simulation, Run(range(since, day + 1), book._replace(orders=lines), {}), bool(earlier))
    times = pa.array([sessions.clock_time(order.minute) for order in orders], pa.string())
    table = findings.tables["orders"].append_column("time", times)
    if replay.session.costs.fees:
        costs = pa.array([order.expected_cost for order in orders], pa.float64())
        table = table.set_column(table.column_names.index("cost"), "cost", costs)
    findings.tables["orders"] = table
    findings.tables |= output_of(replay.session)
    findings.tables |= {} if given_holdings is None else {"given_holdings": given_holdings}
    findings.cautions[:0] = [*_of_estimates(replay, orders), *cautions, *cautions_of(replay, day + 2 - first)]
    findings.cautions += data_cautions(context, range(day, day + 1), list(replay.session.fundamentals.nodes))
    return findings


def _first_day(context: StudyContext, study: Orders, day: int, has_holdings: bool) -> int:
    starts_later = study.start is not None and study.start > context.date_of(day)
    if study.rebalance or starts_later or not (study.start or has_holdings):
        return day + 1
    return min(first_day_of(context, study), day + 1)


def _of_estimates(replay: Replay, orders: list[Order]) -> list[str]:
    """What a script does in the session can depend on prices that nobody has yet."""
    session = replay.session
    calls = [minute for minute, _ in session.schedule.calls_on(session.clock.today) if minute <= sessions.CLOSE]
    last_call = max(calls, default=0)
    cautions: list[str] = []
    if last_call > sessions.OPEN:
        text = Message(
            "The script acts as late as {time}, on prices that are not known yet. These are its orders if every price "
            "stays at its last close.",
            time=sessions.clock_time(last_call),
        )
        cautions.append(Caution(text, VOIDS))
    elif last_call >= sessions.AUCTION and session.study.sizing == "open" and (orders or replay.has_read_the_unknown):
        text = Message(
            "The last closes stand in for the opening prices, which the backtest sees. With `--sizing close` it "
            "does not, and then its orders are exactly these."
        )
        cautions.append(text)
    return cautions
