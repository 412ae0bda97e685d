"""What a strategy trades on the day after a close, for an account as it then stands."""

from collections import Counter
from datetime import date

import numpy as np
import pyarrow as pa

from stock_assets.analyzer.panel.next_limits import next_limits
from stock_assets.analyzer.studies.cautions import data_cautions
from stock_assets.analyzer.studies.context import Findings, StudyContext, table_of
from stock_assets.analyzer.trading.account import Account, lots_of, orders_of
from stock_assets.analyzer.trading.backtest import require_one_strategy
from stock_assets.analyzer.trading.cautions import of_choices
from stock_assets.analyzer.trading.given_holdings import completed
from stock_assets.analyzer.trading.kernels import state
from stock_assets.analyzer.trading.kernels.settling import expected_fees
from stock_assets.analyzer.trading.simulation import Run, Simulation, broker_of
from stock_assets.analyzer.trading.trader import Trader
from stock_assets.config.studies import Orders
from stock_assets.datasets.batches.columns import decoded, floats
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

_LEFT_OUT = {
    state.BELOW_LOT: Message("their share of the money is less than one lot"),
    state.NO_CASH: Message("the cash does not cover all their shares"),
    state.ST_CAP: Message("the exchange caps a day's purchases of an ST stock"),
    state.SUSPENDED: Message("they have no price"),
}


def run(
    context: StudyContext,
    study: Orders,
    given_holdings: pa.Table | None = None,
    weights: pa.Table | None = None,
    earlier: tuple[date, Account] | None = None,
) -> Findings:
    """With `earlier`, it takes up that account and fills its orders first. With no holdings at all, it rebalances."""
    require_one_strategy(study, weights)
    day = context.days(study.date, study.date)[0]
    cautions: list[str] = []
    trader = Trader(context, study) if weights is None else None
    account = Account(study.cash)
    days = range(day, day + 1)
    if earlier:
        account = earlier[1]
        days = range(context.days(None, earlier[0])[-1], day + 1)
    elif given_holdings is not None:
        holdings, cautions = completed(context.market, study, trader, given_holdings)
        account = Account(study.cash, holdings)
    rebalances = study.rebalance or account.holdings is None
    if trader is None:
        simulation, outcome = _follow(context, study, weights, account, day, rebalances)
        cautions += data_cautions(context, days)
    else:
        if not trader.can_value(account):
            raise StockAssetsError(
                Message(
                    "The account has securities that are not among the stored {instrument}.",
                    instrument=context.market.instrument.plural,
                )
            )
        cautions += _of_signals(context, trader, day, rebalances, earlier is None)
        simulation = trader.simulation
        outcome = trader.run(account, days, rebalances)
    findings = findings_of(simulation, outcome, bool(earlier))
    inputs = {"given_holdings": given_holdings, "weights": weights}
    findings.tables |= {name: table for name, table in inputs.items() if table is not None}
    findings.cautions[:0] = cautions
    return findings


def findings_of(simulation: Simulation, outcome: Run, has_traded: bool) -> Findings:
    """Returns the orders after the run's last day. With `has_traded`, the run's fills are a part of the result."""
    context = simulation.context
    day = outcome.days[-1]
    orders = detailed(simulation, day, outcome.last_orders[outcome.last_orders[:, state.REFUSAL] == 0])
    tables = simulation.tables(outcome)
    sides = Counter(orders["side"].to_pylist())
    summary = {
        "day": context.date_of(day),
        "trade_date": context.calendar.shift(context.date_of(day), 1),
        "cash": outcome.daily[-1, 0],
        "equity": round(outcome.equity[-1], 2),
        "sales": sides["sell"],
        "purchases": sides["buy"],
    }
    result_tables = {"orders": orders, "holdings": tables["holdings"]}
    if has_traded:
        result_tables |= {
            "trades": tables["trades"],
            "refused": tables["refused"],
            "lots": lots_of(context.market, outcome.book),
        }
    return Findings(
        summary,
        result_tables,
        [
            *_of_orders(simulation, outcome, orders),
            *_of_left_out(context, outcome),
            *of_choices(simulation, outcome),
        ],
    )


def _follow(
    context: StudyContext, study: Orders, weights: pa.Table, account: Account, day: int, rebalances: bool
) -> tuple[Simulation, Run]:
    from stock_assets.analyzer.trading.weights import plan_of_day

    simulation = Simulation(context, study)
    return simulation, simulation.run(plan_of_day(context, weights, day, rebalances), range(day, day + 1), account)


def _of_signals(context: StudyContext, trader: Trader, day: int, rebalances: bool, must_decide: bool) -> list[str]:
    """A paper account goes on through a day with no values, as a backtest does. A user is told to mend it."""
    study = trader.study
    cautions: list[str] = []
    is_due = rebalances or day in trader.rebalances or study.entry is not None
    daily = [text for text in trader.signals.unknown_on(day) if is_due or text in (study.exit, study.invested)]
    if daily:
        cautions.append(
            Message(
                "{daily!r} has no value on {day}, so the strategy cannot decide.",
                daily=daily[0],
                day=context.date_of(day),
            )
        )
        if must_decide:
            raise StockAssetsError(Message("{problem} See `stock-assets status`.", problem=cautions[0]))
    if is_due and must_decide:
        cautions += trader.signals.require_known(range(day, day + 1))
    if not is_due and must_decide:
        last = context.date_of(trader.rebalances[trader.rebalances < day][-1])
        every = (
            Message("{every} trading days", every=study.every) if isinstance(study.every, int) else Message(study.every)
        )
        cautions.append(
            Message(
                "It rebalances every {every}, and last did so after {last}. `--rebalance` does it now.",
                every=every,
                last=last,
            )
        )
    return (
        cautions
        + trader.signals.cautions
        + data_cautions(context, range(day, day + 1), list(trader.signals.nodes.values()))
    )


def _of_orders(simulation: Simulation, outcome: Run, orders: pa.Table) -> list[str]:
    market = simulation.context.market
    study = simulation.study
    day = outcome.days[-1]
    watched = np.union1d(np.flatnonzero(outcome.values), market.stocks_of(pa.array(study.symbols or [], pa.string())))
    watched = watched[(watched >= 0) & (market.row_at[day, watched] < 0)].astype(int)
    shares, price, close, down, up = (
        floats(orders[name]) for name in ("shares", "price", "close", "down_limit", "up_limit")
    )
    rows = market.row_at[day, market.stocks_of(orders["symbol"])]
    is_sale = np.asarray(orders["side"]) == "sell"
    is_trigger = np.asarray(orders["type"]) == "trigger"
    is_large = shares > floats(orders["max_order"])
    caps = np.where(np.isnan(price), study.fill_cap_pct, study.day_cap_pct)
    is_heavy = (rows >= 0) & (shares > market.field("VOLUME")[rows] * caps / 100)
    symbols_by_reason = {
        Message("These have no bar on the day, so they are taken as halted and cannot be chosen"): np.take(
            market.panel.symbols, watched
        ).tolist(),
        **{
            text: list(dict.fromkeys(orders["symbol"].filter(is_so).to_pylist()))
            for text, is_so in {
                Message(
                    "These stops are above the last close, and will sell at once unless the entry price is wrong"
                ): is_sale & is_trigger & (price > close),
                Message(
                    "These orders are larger than the exchange takes, so send them in parts of `max_order`"
                ): is_large,
                Message("These orders take more than `volume_cap_pct` of the last day's volume"): is_heavy,
                Message("These limit prices are outside the next day's limits"): ~is_sale
                & ~is_trigger
                & ((price > up) | (price < down)),
            }.items()
        },
    }
    return [
        Message("{text}: {symbols}.", text=text, symbols=", ".join(symbols[:20]))
        for text, symbols in symbols_by_reason.items()
        if symbols
    ]


def _of_left_out(context: StudyContext, outcome: Run) -> list[str]:
    lines = outcome.last_orders
    symbols = np.array(context.market.panel.symbols)
    left_out = {
        why: symbols[lines[lines[:, state.REFUSAL] == code, state.STOCK].astype(int)] for code, why in _LEFT_OUT.items()
    }
    return [
        Message(
            "{count:,} purchases are cut or left out, because {why}: {names}.",
            count=len(names),
            why=why,
            names=", ".join(names[:10]),
        )
        for why, names in left_out.items()
        if len(names)
    ]


def detailed(simulation: Simulation, day: int, lines: np.ndarray) -> pa.Table:
    """An order with no price of its own is valued at the last close."""
    context = simulation.context
    market = simulation.context.market
    orders = decoded(orders_of(market, lines))
    stocks = lines[:, state.STOCK].astype(np.int64)
    rows = market.row_at[: day + 1, stocks].max(axis=0)
    close = market.field("CLOSE")[rows]
    up, down = next_limits(market, rows)
    quotes = np.where(np.isnan(lines[:, state.PRICE]), close, lines[:, state.PRICE])
    terms = simulation.tape.next_terms[day, market.boards[stocks]]
    return table_of(
        symbol=orders["symbol"],
        name=context.names(orders["symbol"], day),
        **{name: orders[name] for name in ("side", "shares", "type", "price", "reason")},
        close=close,
        down_limit=down,
        up_limit=up,
        amount=(lines[:, state.SHARES] * quotes).round(2),
        cost=expected_fees(lines[:, state.SIDE] * lines[:, state.SHARES], quotes, broker_of(simulation.study), terms),
        max_order=terms[:, state.MAX_ORDER],
    )
