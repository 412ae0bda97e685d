"""Running a script through the days."""

import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import date, datetime, time
from typing import Any

import numpy as np

from stock_assets.analyzer.trading.account import Account, new_book
from stock_assets.analyzer.trading.scripts.clock import Clock
from stock_assets.analyzer.trading.scripts.costs import Costs
from stock_assets.analyzer.trading.scripts.daily_history import DailyHistory
from stock_assets.analyzer.trading.scripts.errors import Stop, raise_if_stopped
from stock_assets.analyzer.trading.scripts.execution import Execution
from stock_assets.analyzer.trading.scripts.fundamentals import Fundamentals
from stock_assets.analyzer.trading.scripts.joinquant.current_data import LastBars
from stock_assets.analyzer.trading.scripts.joinquant.portfolio import Context
from stock_assets.analyzer.trading.scripts.namespace import load
from stock_assets.analyzer.trading.scripts.order import Order
from stock_assets.analyzer.trading.scripts.quotes import Quotes
from stock_assets.analyzer.trading.scripts.reach import is_for_minutes
from stock_assets.analyzer.trading.scripts.recent_bars import RecentBars
from stock_assets.analyzer.trading.scripts.rehearsal import orders_to_send, rehearsal_of
from stock_assets.analyzer.trading.scripts.schedule import AFTER_CLOSE, BEFORE_OPEN, Call, Schedule
from stock_assets.analyzer.trading.scripts.securities import Securities
from stock_assets.analyzer.trading.scripts.session import Session, in_session
from stock_assets.analyzer.trading.scripts.source import Script
from stock_assets.analyzer.trading.simulation import Simulation, broker_of
from stock_assets.market import sessions
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

Calls = list[tuple[int, Call]]


class Replay:
    """One run of a script, which starts with its account as it stood at the close before its first day."""

    def __init__(self, simulation: Simulation, script: Script, parameters: Mapping[str, float], first: int) -> None:
        context = simulation.context
        study = simulation.study
        market = context.market
        self._simulation = simulation
        self._script = script
        self._parameters = parameters
        self._context = Context()
        self._names: dict[str, Any] | None = None
        self._clock = clock = Clock(market, first, self._date_of(first))
        securities = Securities(market)
        daily = DailyHistory(clock, simulation.tape, securities)
        costs = Costs()
        is_by_minute = study.frequency == "minute" if study.frequency else is_for_minutes(script.parse()[0])
        self.session = Session(
            study,
            clock,
            securities,
            daily,
            RecentBars(clock, securities, daily),
            Fundamentals(context, clock, securities),
            Schedule(context.calendar, clock.today, is_by_minute),
            costs,
            Execution(
                clock, simulation.tape, broker_of(study), new_book(market, Account(study.cash), first - 1, 0), costs
            ),
        )
        # These are the orders of the days so far, under the day on which each was sent.
        self.orders: list[tuple[int, Order]] = []
        self.lacking_minutes: list[tuple[int, int]] = []
        self.has_read_the_unknown = False

    def _date_of(self, day: int) -> date:
        market = self._simulation.context.market
        trade_date: date = (market.panel.days[day] if day < len(market.panel.days) else market.next_days[-1]).item()
        return trade_date

    def take_over(self, account: Account, day: int) -> None:
        """Puts another account, as it stood at a day's close, in place of the script's own."""
        execution = self.session.execution
        market = self._clock.market
        execution.book = new_book(market, account.with_lots() if execution.broker.taxes_on_sale else account, day, 0)
        execution.fill_times.clear()
        if account.holdings is not None:
            held = market.stocks_of(account.holdings["symbol"]).tolist()
            for stock, entered in zip(held, account.holdings["entry_date"].to_pylist(), strict=True):
                execution.opened.setdefault(stock, datetime.combine(entered or self._date_of(day), time(9, 30)))
            # A file need not say what was paid.
            unpriced = np.isnan(execution.book.entry_price)
            execution.book.entry_price[unpriced] = execution.book.price[unpriced]
        execution.note_holdings()

    def trade(self, days: range) -> None:
        with self._running():
            for day in days:
                if day == days.start or self._date_of(day).month != self._date_of(day - 1).month:
                    self._simulation.context.say(Message("Running the script on {day}", day=self._date_of(day)))
                self._trade_day(day)

    def finish(self) -> None:
        with self._running():
            self._call((self._names or {}).get("on_strategy_end"))

    def rehearse(self, day: int) -> list[Order]:
        """Returns the orders that it would send on a day, going by the evening before."""
        with self._running():
            return self._rehearsed(day, sessions.CLOSE)[0]

    def _begin(self, day: int, is_rehearsal: bool) -> Quotes:
        clock = self._clock
        clock.day = day
        clock.today = self._date_of(day)
        clock.minute = 0
        clock.is_rehearsal = is_rehearsal
        self.session.recent.quotes = Quotes(clock, self._simulation.tape, self.session.securities)
        return self.session.recent.quotes

    def _rehearsed(self, day: int, until: int) -> tuple[list[Order], Calls]:
        """Makes the calls up to a time of day on the evening before. Returns their orders, and the later calls."""
        session = self.session
        real = session.execution
        quotes = self._begin(day, is_rehearsal=True)
        session.execution = rehearsal_of(real, self._clock, quotes, session.costs)
        later = self._through_the_session(self._calls(), until)
        self.has_read_the_unknown |= quotes.reads_the_unknown
        orders = orders_to_send(session.execution)
        session.execution = real
        return orders, later

    def _trade_day(self, day: int) -> None:
        execution = self.session.execution
        calls = None
        if self.session.study.sizing == "close":
            execution.waiting, calls = self._rehearsed(day, sessions.OPEN)
        quotes = self._begin(day, is_rehearsal=False)
        execution.start_day(day, quotes)
        after_close = self._through_the_session(self._calls() if calls is None else calls, sessions.CLOSE)
        execution.end_day()
        self.orders += [(day, order) for order in execution.orders]
        self.lacking_minutes += [(day, stock) for stock in quotes.lacking_minutes]
        for self._clock.minute, function in after_close:
            self._call(function)

    def _through_the_session(self, calls: Calls, until: int) -> Calls:
        """Makes the calls up to a time, and lets the orders meet the market until then. Returns the later calls."""
        for minute, function in calls:
            if minute <= until:
                self._pass_time(minute)
                self._call(function)
        self._pass_time(until)
        return [call for call in calls if call[0] > until]

    def _pass_time(self, minute: int) -> None:
        clock = self._clock
        execution = self.session.execution
        if clock.minute < sessions.OPEN <= minute:
            clock.minute = sessions.OPEN
            execution.match_waiting()
        clock.minute = minute
        if minute > sessions.OPEN and execution.waiting:
            execution.match_waiting()

    def _calls(self) -> Calls:
        if self._names is None:
            self._start()
        return self.session.schedule.calls_on(self._clock.today)

    def _start(self) -> None:
        names = self._names = load(self._script, self._parameters)
        raise_if_stopped()
        # Some scripts schedule only in `after_code_changed`, which JoinQuant calls as a backtest starts.
        for hook in ("initialize", "after_code_changed", "process_initialize"):
            self._call(names.get(hook))
        schedule = self.session.schedule
        for hook, minute in (("before_trading_start", BEFORE_OPEN), ("after_trading_end", AFTER_CLOSE)):
            if hook in names:
                schedule.add(names[hook], sessions.clock_time(minute), "hook")
        if "handle_data" in names:
            schedule.add(lambda context: names["handle_data"](context, LastBars()), "every_bar", "hook")

    def _call(self, function: Callable[[Context], object] | None) -> None:
        if function:
            function(self._context)
            raise_if_stopped()

    @contextmanager
    def _running(self) -> Iterator[None]:
        """Turns whatever ends the script into an error that has its line and the simulated time."""
        try:
            with in_session(self.session):
                try:
                    yield
                finally:
                    raise_if_stopped()
        except Stop as stop:
            raise self._error(stop.frames, stop.reason) from None
        except (Exception, SystemExit) as error:
            frames = traceback.extract_tb(error.__traceback__)
            is_the_scripts = any(frame.filename == self._script.path for frame in frames)
            if isinstance(error, StockAssetsError) and not is_the_scripts:
                raise
            reason = Message("{name}: {error}", name=type(error).__name__, error=error)
            raise self._error(frames, reason) from error

    def _error(self, frames: traceback.StackSummary, reason: str) -> StockAssetsError:
        lines = [frame.lineno for frame in frames if frame.filename == self._script.path]
        when = Message(", at {moment:%Y-%m-%d %H:%M}", moment=self._clock.now)
        return self._script.error_at(lines[-1] if lines else None, reason, when)
