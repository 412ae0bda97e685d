"""The simulation, which runs plans over one loaded market."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import pyarrow as pa

from stock_assets.analyzer.panel.dated import in_force, keys_of
from stock_assets.analyzer.studies.context import StudyContext, table_of
from stock_assets.analyzer.trading.account import Account, holdings_of, named, new_book, orders_of
from stock_assets.analyzer.trading.kernels import state
from stock_assets.analyzer.trading.kernels.state import Book, Broker, Decisions
from stock_assets.analyzer.trading.kernels.step import advance, close_day, decide_and_fill, open_day
from stock_assets.analyzer.trading.minute_bars import CLOSE, NO_MINUTES, days_with_minutes, minute_bars_of
from stock_assets.analyzer.trading.plans import Plan
from stock_assets.analyzer.trading.tape import of_one_type, tape_of
from stock_assets.analyzer.trading.time_of_day import bars_at
from stock_assets.config.studies import Strategy
from stock_assets.market.sessions import minute_of
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

# Memory that is never written costs nothing, so the book starts with room for most runs.
_FIRST_LINES = 1000
_LINES_A_DAY = 200


@dataclass(frozen=True)
class Run:
    days: range
    book: Book
    # These are about how the portfolio was chosen, by day.
    notes: dict[int, str]

    @cached_property
    def log(self) -> dict[str, np.ndarray]:
        log = dict(zip(state.LOG, self.book.log[: self.book.counts[state.LOGGED]].T, strict=True))
        return log | {name: log[name].astype(np.int64) for name in ("day", "stock", "event")}

    @property
    def daily(self) -> np.ndarray:
        return self.book.daily[self.days.start : self.days.stop]

    @property
    def equity(self) -> np.ndarray:
        return np.asarray(self.daily[:, state.CASH] + self.daily[:, state.HOLDINGS_VALUE])

    @property
    def values(self) -> np.ndarray:
        """Returns the value of each stock's holding at the end."""
        return np.nan_to_num(self.book.shares * self.book.price)

    def held_before(self, stocks: np.ndarray, days: np.ndarray) -> np.ndarray:
        """Returns the shares of each stock that were held at the close before its day. After the run there are none."""
        log = self.log
        events = np.flatnonzero(log["event"] < state.SUSPENDED)
        events = events[np.argsort(log["stock"][events], kind="stable")]
        last = in_force(keys_of(log["stock"][events], log["day"][events]), keys_of(stocks, np.maximum(0, days - 1)))
        return np.asarray(np.append(log["position"][events], 0)[last] * (days < self.days.stop))

    @property
    def last_orders(self) -> np.ndarray:
        return self.book.orders[self.book.counts[state.PENDING] : self.book.counts[state.ORDERED]]


def broker_of(study: Strategy) -> Broker:
    fill = state.AT_CLOSE if study.at else state.ORDER_TYPES.index(study.fill)
    # A decision at a close is for the day after, and one within the session is for the same day.
    hold_days = study.hold_days + bool(study.at) if study.hold_days else 0
    buy_type = fill
    if study.buy_limit:
        buy_type = state.LIMIT
    elif study.buy_trigger:
        buy_type = state.TRIGGER
    return Broker(
        has_rules=study.rules,
        commission=study.commission_pct / 100,
        min_commission=float(study.min_commission),
        slippage=study.slippage_pct / 100,
        fill_cap=study.fill_cap_pct / 100,
        day_cap=study.day_cap_pct / 100,
        min_trade=float(study.min_trade if study.rules else 0),
        dividend_tax=(study.flat_tax_pct or 0) / 100,
        taxes_on_sale=study.rules and study.flat_tax_pct is None,
        recovery=study.recovery_pct / 100,
        fill=fill,
        buy_type=buy_type,
        sizes_at_open=study.sizing == "open",
        stop_loss=(study.stop_loss_pct or 0) / 100,
        take_profit=(study.take_profit_pct or 0) / 100,
        trailing_stop=(study.trailing_stop_pct or 0) / 100,
        hold_days=hold_days,
    )


class Simulation:
    def __init__(self, context: StudyContext, study: Strategy) -> None:
        self.context = context
        self.study = study
        self.tape, self.ex_dates = tape_of(context, study)

    def check(self, days: range) -> None:
        context = self.context
        if len(days) < 2:
            raise StockAssetsError(
                Message(
                    "The first signal comes on {day}, and no day follows to trade on.",
                    day=context.date_of(days.start),
                )
            )
        holes = context.long_holes(days)
        if len(holes):
            before = context.date_of(holes[-1])
            after = context.date_of(holes[-1] + 1)
            raise StockAssetsError(
                Message(
                    "The store has no bars between {before} and {after}. Keep to one side of that.",
                    before=before,
                    after=after,
                )
            )
        if self.study.rules and np.isnan(self.tape.terms[days[1], self.tape.boards, : state.WITHHELD]).any():
            raise StockAssetsError(
                Message(
                    "The rulebook does not know the fees of {day}. Start in 2002 or later.",
                    day=context.date_of(days[1]),
                )
            )

    def run(self, plan: Plan, days: range, account: Account | None = None) -> Run:
        """Runs the plan from the account as it is at the first day's close. It decides at the last close too."""
        account = account or Account(self.study.cash)
        lines = _FIRST_LINES + _LINES_A_DAY * len(days) + 3 * len(plan.day)
        if self.study.flat_tax_pct is None:
            account = account.with_lots()
        while True:
            run = Run(days, new_book(self.context.market, account, days.start, lines), {})
            if self.study.at:
                self._carry_out_within_days(plan, run)
            else:
                self._carry_out(plan, run)
            needed = int(run.book.counts[: state.HELD].max())
            if needed <= len(run.book.log):
                return run
            lines = 2 * needed

    def _carry_out(self, plan: Plan, run: Run) -> None:
        """The step runs by itself for as long as it can, and stops before each decision that needs more than it has."""
        market = self.context.market
        days = run.days
        book = run.book
        decisions = plan.decisions(market.panel)
        broker = broker_of(self.study)
        has_minutes = self.study.rules and self.study.trades_within_days and len(days) > 1
        eves = {day - 1 for day in days_with_minutes(market) if day in days[1:]} if has_minutes else set()
        single = {*eves, *plan.choosers}
        breaks = {*single, *(day + 1 for day in single), *plan.exit_rules, *plan.variants}
        for first, stop in pairwise(sorted({days.start, days.stop, *(day for day in breaks if day in days)})):
            broker = broker_of(plan.variants[first]) if first in plan.variants else broker
            today = (
                decisions if book.counts[state.DECIDED] == first else self._from_holdings(plan, decisions, run, first)
            )
            minutes = NO_MINUTES
            if first in eves:
                wanted = today.stocks[today.offsets[first] : today.offsets[first + 1]]
                ordered = run.last_orders[:, state.STOCK].astype(np.int64)
                stocks = np.unique(np.concatenate([book.held[: book.counts[state.HELD]], wanted, ordered]))
                minutes = minute_bars_of(market, first + 1, stocks).paths
            advance(self.tape, broker, today, minutes, book, first, stop, days.stop)

    @cached_property
    def prices_at_time(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Returns each bar's price when the strategy decides, that price's time, and whether minute bars lack."""
        market = self.context.market
        prices = self.tape.close.copy()
        times = np.zeros(len(prices), np.int16)
        lacks_minutes = np.zeros(len(prices), bool)
        for day in self.context.days(self.study.start, self.study.last_day):
            so_far = bars_at(market, day, minute_of(self.study.at or "") or 0)
            stocks = np.flatnonzero(market.row_at[day] >= 0)
            rows = market.row_at[day, stocks]
            prices[rows] = so_far.bars[stocks, CLOSE]
            times[rows] = so_far.times[stocks]
            lacks_minutes[rows] = so_far.lacks_minutes[stocks]
        return of_one_type(prices), times, lacks_minutes

    def _carry_out_within_days(self, plan: Plan, run: Run) -> None:
        book = run.book
        tape = self.tape
        so_far = tape._replace(close=self.prices_at_time[0], next_terms=tape.terms)
        decisions = plan.decisions(self.context.market.panel)
        broker = broker_of(self.study)
        for day in run.days:
            broker = broker_of(plan.variants[day]) if day in plan.variants else broker
            if day == run.days.start:
                continue
            open_day(tape, broker, book, day)
            held = book.held[: book.counts[state.HELD]]
            held = held[tape.row_at[day, held] >= 0]
            book.price[held] = so_far.close[tape.row_at[day, held]]
            decide_and_fill(tape, so_far, broker, self._from_holdings(plan, decisions, run, day), book, day)
            close_day(tape, broker, book, day)

    def _from_holdings(self, plan: Plan, decisions: Decisions, run: Run, day: int) -> Decisions:
        """Makes the day's decisions that depend on what is held."""
        market = self.context.market
        book = run.book
        held = book.held[: book.counts[state.HELD]]
        if day in plan.exit_rules:
            held = held[(market.row_at[day, held] >= 0) & (book.leaving[held] <= state.NOT_CHOSEN)]
            rows = market.row_at[day, held]
            level = 1 if self.study.rules else market.factor[rows]
            position = {
                "ENTRY_PRICE": book.entry_price[held] / level,
                "HIGH_SINCE_ENTRY": book.high[held] / level,
                "DAYS_HELD": self.tape.dates[day, state.TRADING_DAYS] - book.entered[held] + 1,
            }
            book.leaving[held[plan.exit_rules[day](rows, position)]] = state.EXIT
        if day not in plan.choosers:
            return decisions
        values = np.where(book.shares > 0, book.shares * book.price, 0)
        chosen = plan.choosers[day](values / max(0.01, round(book.cash[0] + values.sum(), 2)))
        run.notes.update({day: chosen.note} if chosen.note else {})
        return decisions._replace(
            offsets=(np.arange(len(decisions.offsets)) > day) * len(chosen.stocks),
            stocks=chosen.stocks,
            weights=chosen.weights,
            prices=chosen.prices,
            invested=np.ones(len(chosen.stocks)),
        )

    def tables(self, run: Run) -> dict[str, pa.Table]:
        market = self.context.market
        book = run.book
        days = market.panel.days
        symbols = pa.array(market.panel.symbols)
        is_refusal = run.log["event"] >= state.SUSPENDED
        trades, refused = (
            {name: values.take(lines) for name, values in run.log.items()}
            for lines in (np.flatnonzero(~is_refusal), np.flatnonzero(is_refusal))
        )
        return {
            "trades": table_of(
                trade_date=days[trades["day"]],
                symbol=symbols.take(trades["stock"]),
                action=named(state.ACTIONS, trades["event"]),
                **{name: trades[name] for name in (*state.SETTLEMENT, "position")},
                reason=named(state.REASONS, trades["reason"]),
                is_assumed=trades["is_assumed"] == 1,
            ),
            "refused": table_of(
                trade_date=days[refused["day"]],
                symbol=symbols.take(refused["stock"]),
                side=named(("sell", "buy"), refused["position"] > 0),
                shares=refused["shares"],
                reason=named(state.REFUSALS, refused["event"] - state.SUSPENDED),
                is_assumed=refused["is_assumed"] == 1,
            ),
            "holdings": holdings_of(market, book, len(self.tape.high) > 0),
            "orders": orders_of(market, book.orders[: book.counts[state.ORDERED]]),
        }
