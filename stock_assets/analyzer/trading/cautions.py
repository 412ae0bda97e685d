"""Cautions about what a backtest traded and held."""

from collections.abc import Iterator

import numpy as np

from stock_assets.analyzer.panel.dated import keys_of
from stock_assets.analyzer.panel.listing import beyond_limit, is_delisting, listings
from stock_assets.analyzer.studies.cautions import describe_bars
from stock_assets.analyzer.trading.account import lots_of
from stock_assets.analyzer.trading.benchmark import Comparison
from stock_assets.analyzer.trading.kernels.state import BELOW_LOT, BUY, CAPPED, DELISTED, DIVIDEND, SELL, SUSPENDED
from stock_assets.analyzer.trading.plans import Plan
from stock_assets.analyzer.trading.simulation import Run, Simulation
from stock_assets.market.calendar import describe_days
from stock_assets.text.caution import VOIDS, Caution
from stock_assets.text.messages import Message, joined

_LONG_SUSPENSION = 20
# An inferred ex-date keeps the holding's value, so only its tax is in doubt.
_DOUBTFUL_PART = 0.2
# At `capacity`, this share of the orders reaches the volume cap.
_FEW_ORDERS = 0.05


def trading_cautions(simulation: Simulation, plan: Plan, outcome: Run, comparison: Comparison) -> list[str]:
    return [
        *_of_delistings(simulation, outcome),
        *_of_payouts(simulation, outcome),
        *_of_holdings(simulation, outcome),
        *_of_benchmark(simulation, comparison.benchmark),
        *_of_orders(simulation, plan, outcome),
        *_of_assumptions(simulation, outcome),
        *_of_bonds(simulation, outcome),
        *_of_money_funds(simulation, outcome),
        *_of_tax(simulation, outcome),
        *of_choices(simulation, outcome),
    ]


def _share_of_equity(outcome: Run, amounts: np.ndarray, days: np.ndarray) -> float:
    """Adds up amounts, each as a share of the equity at the close before its day."""
    return float((np.abs(amounts) / outcome.equity[days - 1 - outcome.days.start]).sum())


def _of_delistings(simulation: Simulation, outcome: Run) -> Iterator[str]:
    market = simulation.context.market
    log = outcome.log
    cash = simulation.study.cash
    bought = np.flatnonzero(log["event"] == BUY)
    status = is_delisting(market, market.row_at[log["day"][bought], log["stock"][bought]])
    is_in_list = np.isin(log["stock"][bought], market.stocks_of(market.stock_list["symbol"]))
    is_in_list &= market.is_of_kind("stocks")[log["stock"][bought]]
    for late, when in (
        (bought[status == 1], Message("were")),
        (bought[np.isnan(status) & is_in_list], Message("may have been")),
    ):
        if len(late):
            stocks = np.unique(log["stock"][late])
            profit = log["cash"][np.isin(log["stock"], stocks)].sum()
            profit += outcome.values[stocks].sum()
            yield Caution(
                Message(
                    "{count:,} purchases {when} of {stocks:,} stocks in their delisting period, and took "
                    "{cash:.1%} of all that was spent. Those stocks made {profit:+.1%} of the starting cash. NOT "
                    "IS_DELISTING leaves such purchases out.",
                    count=len(late),
                    when=when,
                    stocks=len(stocks),
                    cash=log["cash"][late].sum() / log["cash"][bought].sum(),
                    profit=profit / cash,
                ),
                profit / cash,
            )
    for symbol in sorted(simulation.study.mergers.keys() - set(market.panel.symbols)):
        yield Message("The store has no bars of {symbol}, so its merger changes nothing.", symbol=symbol)


def _of_payouts(simulation: Simulation, outcome: Run) -> Iterator[str]:
    market = simulation.context.market
    log = outcome.log
    study = simulation.study
    is_delisted = (log["event"] == DELISTED) & market.is_of_kind("stocks")[log["stock"]]
    is_forced = simulation.tape.is_forced_off[log["stock"]]
    forced = is_delisted & is_forced
    taken_over = is_delisted & ~is_forced
    for lines, text in (
        (
            forced,
            Message(
                "{forced:,} holdings were forced off the exchange, at {recovery_pct:g}% of their last close.",
                forced=forced.sum(),
                recovery_pct=study.recovery_pct,
            ),
        ),
        (
            taken_over,
            Message(
                "{taken_over:,} delisted holdings look taken over, and were paid out at their last close.",
                taken_over=taken_over.sum(),
            ),
        ),
    ):
        if not lines.any():
            continue
        days = log["day"][lines]
        stocks = log["stock"][lines]
        last_rows = [market.row_at[:day, stock].max() for day, stock in zip(days, stocks, strict=True)]
        worth = -log["shares"][lines] * simulation.tape.close[last_rows]
        yield Caution(
            Message(
                "{text} At that close they were worth CNY {worth:,.0f}, or {share:.1%} of the starting cash.",
                text=text,
                worth=worth.sum(),
                share=worth.sum() / study.cash,
            ),
            _share_of_equity(outcome, worth, days),
        )


def _of_holdings(simulation: Simulation, outcome: Run) -> Iterator[str]:
    market = simulation.context.market
    ex_dates = simulation.ex_dates
    inferred, effect = _held_through(simulation, outcome, ex_dates.rows[ex_dates.is_inferred], simulation.tape.step)
    if len(inferred):
        yield Caution(
            Message(
                "{count:,} ex-dates of holdings have no corporate action stored, so their cash or shares are inferred "
                "from the price.",
                count=len(inferred),
            ),
            effect * _DOUBTFUL_PART,
        )
    disputed, effect = _held_through(simulation, outcome, ex_dates.rows[ex_dates.is_disputed], simulation.tape.step)
    if len(disputed):
        yield Caution(
            Message(
                "On {count:,} ex-dates of holdings, the corporate action is disputed or disagrees with the exchange's "
                "reference price, so the price was followed: {bars}.",
                count=len(disputed),
                bars=describe_bars(market, disputed),
            ),
            effect,
        )
    beyond, effect = _held_through(simulation, outcome, beyond_limit(market))
    if len(beyond):
        yield Caution(
            Message(
                "It held {count:,} stocks when they closed beyond their limit, and took the whole move as a loss or a "
                "gain: {bars}.",
                count=len(beyond),
                bars=describe_bars(market, beyond),
            ),
            effect,
        )
    recent = market.row_at[max(0, outcome.days.stop - _LONG_SUSPENSION) : outcome.days.stop]
    is_halted = (recent < 0).all(axis=0) & (outcome.values > 0)
    if is_halted.any():
        share = outcome.values[is_halted].sum() / outcome.equity[-1]
        yield Caution(
            Message(
                "{count:,} holdings have not traded in the last {long_suspension} days, and are valued at their "
                "last close. They are {share:.1%} of the final equity.",
                count=is_halted.sum(),
                long_suspension=_LONG_SUSPENSION,
                share=share,
            ),
            share,
        )


def _held_through(
    simulation: Simulation, outcome: Run, rows: np.ndarray, steps: np.ndarray | None = None
) -> tuple[np.ndarray, float]:
    """Returns those of the bars whose stock was held at the close before, and what that moved, as a share of equity.

    The move is the ex-date's if `steps` are given, and otherwise the price's.
    """
    panel = simulation.context.market.panel
    close = simulation.tape.close
    shares = outcome.held_before(panel.stock[rows], panel.day[rows])
    rows = rows[shares > 0]
    shares = shares[shares > 0]
    after = close[rows] if steps is None else close[rows - 1] / steps[rows]
    return rows, _share_of_equity(outcome, shares * (after - close[rows - 1]), panel.day[rows])


def _of_benchmark(simulation: Simulation, index: np.ndarray) -> Iterator[str]:
    benchmark = simulation.study.index or simulation.context.market.benchmark
    lacking = np.isnan(index).sum()
    if lacking == len(index):
        yield Message(
            "The store has no bar of the benchmark, {benchmark}, on these days. Import or collect its bars.",
            benchmark=benchmark,
        )
    elif lacking:
        yield (
            Message(
                "{lacking:,} days have no bar of the benchmark, {benchmark}. Beta and the information ratio leave "
                "them out.",
                lacking=lacking,
                benchmark=benchmark,
            )
        )


def _share_of_orders(outcome: Run, lines: np.ndarray) -> float:
    """Returns the share of the orders that these lines of the log are about."""
    log = outcome.log
    orders = keys_of(log["stock"], log["day"])
    is_order = (log["event"] <= SELL) | (log["event"] >= SUSPENDED)
    return len(np.unique(orders[lines])) / len(np.unique(orders[is_order]))


def _of_orders(simulation: Simulation, plan: Plan, outcome: Run) -> Iterator[str]:
    context = simulation.context
    log = outcome.log
    is_small = log["event"] == BELOW_LOT
    if is_small.any():
        text = Message(
            "{count:,} orders were too small for one lot. Raise `cash`, or hold fewer stocks.",
            count=is_small.sum(),
        )
        yield Caution(text, _share_of_orders(outcome, is_small))
    is_capped = log["event"] == CAPPED
    if is_capped.any():
        share = _share_of_orders(outcome, is_capped)
        if share > _FEW_ORDERS:
            text = Message("{share:.0%} of the orders were cut to the volume cap.", share=share)
            if simulation.study.script or simulation.study.at:
                text = joined(" ", [text, Message("Lower `cash`, or set `--volume-cap-pct`.")])
            else:
                text = joined(" ", [text, Message("Lower `cash`, or trade with `--fill vwap`.")])
            yield Caution(text, share)
    if not (log["event"] < SUSPENDED).any():
        why = Message("every order was refused") if len(log["event"]) else Message("no stock was chosen")
        yield Caution(Message("Nothing was bought: {why}.", why=why), VOIDS)
    is_unlisted = listings(context.market).is_unlisted[context.market.row_at[log["day"], log["stock"]]]
    is_unlisted = is_unlisted & (log["event"] == BUY)
    if is_unlisted.any():
        yield Caution(
            Message(
                "{count:,} purchases were at over-the-counter quotes, before the stock was listed in Beijing.",
                count=is_unlisted.sum(),
            ),
            _share_of_orders(outcome, is_unlisted),
        )
    rebalances = len(plan.rebalances)
    if len(plan.skipped):
        yield Caution(
            Message(
                "Nothing could be ranked on {days}: holdings were kept.",
                days=describe_days(map(context.date_of, plan.skipped), 3),
            ),
            len(plan.skipped) / (len(plan.skipped) + rebalances),
        )
    if len(plan.tied):
        yield Caution(
            Message(
                "On {count:,} of {rebalances:,} rebalances, at least half of the stocks chosen tied with others, and "
                "were picked by their symbols. The rank hardly tells the stocks apart.",
                count=len(plan.tied),
                rebalances=rebalances,
            ),
            len(plan.tied) / rebalances,
        )


def _of_assumptions(simulation: Simulation, outcome: Run) -> Iterator[str]:
    is_assumed = outcome.log["is_assumed"] == 1
    is_fill = outcome.log["event"] < SUSPENDED
    if is_assumed.any() and (simulation.study.trades_within_days or simulation.study.fill != "open"):
        yield Caution(
            Message(
                "For {fills:,} fills and {refusals:,} refusals, the bars cannot tell what came first, or "
                "whether a queue was reached. The worse case was taken, and they are marked `is_assumed`.",
                fills=(is_assumed & is_fill).sum(),
                refusals=(is_assumed & ~is_fill).sum(),
            ),
            _share_of_orders(outcome, is_assumed),
        )


def _of_bonds(simulation: Simulation, outcome: Run) -> Iterator[str]:
    market = simulation.context.market
    log = outcome.log
    is_bond = market.is_of_kind("bonds")[log["stock"]]
    if not simulation.study.rules or not is_bond.any():
        return
    if "bond_calls" not in market.stored:
        yield Message("No calls are stored, so it may have bought or kept bonds whose redemption had been announced.")
    gone = np.count_nonzero(is_bond & (log["event"] == DELISTED))
    if gone:
        yield Message(
            "{gone:,} bonds were held when they stopped trading, and are taken as sold at their last close.", gone=gone
        )
    has_coupons = (is_bond & (log["event"] == DIVIDEND)).any()
    if "bond_terms" not in market.stored and not has_coupons and len(outcome.days) > _LONG_SUSPENSION:
        yield Message("No coupon was counted, so each is a small loss. Import the bonds' terms.")


def _of_money_funds(simulation: Simulation, outcome: Run) -> Iterator[str]:
    log = outcome.log
    study = simulation.study
    income = log["cash"][(log["event"] == DIVIDEND) & simulation.tape.pays_daily[log["stock"]]].sum()
    if income:
        yield Caution(
            Message(
                "Money funds' income of CNY {income:,.0f} is worked out at the risk-free rate, because no table has "
                "their yields.",
                income=income,
            ),
            income / study.cash,
        )


def _of_tax(simulation: Simulation, outcome: Run) -> Iterator[str]:
    lots = lots_of(simulation.context.market, outcome.book)
    today = simulation.tape.dates[outcome.days[-1], 0]
    spans = [today <= lots["month_ends"].to_numpy(), today <= lots["year_ends"].to_numpy()]
    due = np.select(spans, [lots["tax_month"], lots["tax_year"]], lots["tax_longer"]).sum()
    if due:
        yield Caution(
            Message(
                "Selling the last holdings would cost CNY {due:,.2f} in dividend tax, which the equity does not count.",
                due=due,
            ),
            due / outcome.equity[-1],
        )


def of_choices(simulation: Simulation, outcome: Run) -> Iterator[str]:
    """Gives each kind of note once, with the figure of its last day."""
    kinds: dict[str, dict[int, str]] = {}
    for day, notes in outcome.notes.items():
        for note in notes.split(". "):
            kinds.setdefault(note[:20], {})[day] = note
    for notes_by_day in kinds.values():
        last = max(notes_by_day)
        others = len(notes_by_day) - 1
        also = Message(" The like held at {others:,} earlier rebalances.", others=others) if others else ""
        yield Message(
            "{notes_by_day}, on {day}.{also}",
            notes_by_day=notes_by_day[last],
            day=simulation.context.date_of(last),
            also=also,
        )
