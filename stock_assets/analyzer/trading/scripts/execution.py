"""Carrying a script's orders through the trading step, and keeping those that wait."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

import numpy as np

from stock_assets.analyzer.trading.kernels import intraday, state, step
from stock_assets.analyzer.trading.kernels.state import Book, Broker, Tape
from stock_assets.analyzer.trading.scripts.clock import Clock
from stock_assets.analyzer.trading.scripts.costs import Costs, OrderCost, with_taxes
from stock_assets.analyzer.trading.scripts.order import Order, OrderStatus, Trade
from stock_assets.analyzer.trading.scripts.quotes import Quotes
from stock_assets.analyzer.trading.tape import of_one_type
from stock_assets.market import sessions

# One order is sent in as many parts as the exchange needs, and each takes a line of the log.
_SPARE_LINES = 10_000
_FEES = slice(state.LOG.index("commission"), state.LOG.index("tax"))
_LOG_SHARES = state.LOG.index("shares")
_LOG_PRICE = state.LOG.index("price")


class Execution:
    """An account, and the orders of the day on which it stands."""

    quotes: Quotes

    def __init__(self, clock: Clock, tape: Tape, broker: Broker, book: Book, costs: Costs) -> None:
        self._clock = clock
        self._symbols = clock.market.panel.symbols
        self._costs = costs
        self._taxed_tapes: dict[OrderCost, Tape] = {}
        self.tape = tape
        self.broker = broker
        self.book = book
        # This is the day's place in the tape.
        self.day = 0
        self.waiting: list[Order] = []
        self.orders: list[Order] = []
        self.trades: list[Trade] = []
        # These have each holding's first and last trade, in the order in which they were first bought.
        self.opened: dict[int, datetime] = {}
        self.last_traded: dict[int, datetime] = {}
        # This has the profit of each holding's sales since it was opened.
        self.realized: dict[int, float] = {}
        # This has, for each line of the log that is a fill, the time of its price and whether that was moved.
        self.fill_times: dict[int, tuple[int, bool]] = {}
        self._traded_today = Counter[int]()

    def start_day(self, day: int, quotes: Quotes) -> None:
        self.day = day
        self.quotes = quotes
        self.orders = list(self.waiting)
        self.trades = []
        self._traded_today.clear()
        self._make_room()
        step.open_day(self.tape, self.broker, self.book, day)
        self.note_holdings()
        for order in self.waiting:
            shares, order.own_price = step.adjusted_overnight(self.tape, self.broker, day, order.as_line(day))
            order.amount = int(self.book.shares[order.stock] if order.sells_all else shares)

    def note_holdings(self) -> None:
        """Follows the changes that no order made, such as a delisting."""
        shares = self.book.shares
        listed = self.book.held[: self.book.counts[state.HELD]].tolist()
        now = self._clock.now
        self.opened = {stock: self.opened.get(stock, now) for stock in (*self.opened, *listed) if shares[stock]}

    def end_day(self) -> None:
        """An order that still waits for its price lapses."""
        self.match_waiting()
        for order in list(self.waiting):
            self._withdraw(order, OrderStatus.canceled)
            self.refuse(order.stock, state.NOT_REACHED, order.sign, order.amount)
        step.close_day(self.tape, self.broker, self.book, self.day)

    @property
    def locked_cash(self) -> float:
        return sum(order.locked_cash for order in self.waiting)

    def locked_shares(self, stock: int) -> int:
        return sum(order.amount for order in self.waiting if order.stock == stock and not order.is_buy)

    def sellable_shares(self, stock: int) -> int:
        unsettled = 0 if self.tape.is_same_day[stock] else self.book.bought_today[stock]
        return int(self.book.shares[stock] - unsettled) - self.locked_shares(stock)

    def in_lots(self, stock: int, shares: float) -> int:
        return int(step.whole_lots(float(shares), self.tape.terms[self.day, self.tape.boards[stock]]))

    def refuse(self, stock: int, refusal: int, sign: float, shares: float) -> None:
        self._make_room()
        step.log_refusal(self.book, self.day, stock, refusal, sign, float(shares))

    def place(self, order: Order) -> bool:
        """Sends the order, or keeps it for the open. Returns False if the cash pays for none of it."""
        is_in_session = sessions.OPEN <= self._clock.minute <= sessions.CLOSE
        if order.is_buy and not self._cut_to_cash(order):
            return False
        self.orders.append(order)
        self.waiting.append(order)
        if is_in_session:
            self._send(order)
        return True

    def cancel(self, order: Order) -> None:
        if order in self.waiting:
            order.is_withdrawn = True
            self._withdraw(order, OrderStatus.canceled)

    def match_waiting(self) -> None:
        """Sends the orders that were kept for the open, and matches the others against the time that has passed."""
        for order in list(self.waiting):
            if order.status is OrderStatus.new:
                self._send(order)
                continue
            path, ends = self.quotes.path_since(order.stock, order.matched_until)
            if len(path):
                self._match_along(order, path, ends)

    def _cut_to_cash(self, order: Order) -> bool:
        price = order.own_price if order.own_price > 0 else self.quotes.price(order.stock)
        tape, broker = self._terms_for(order, price)
        paid = price
        if order.kind != state.LIMIT and broker.slippage:
            paid = min(price * (1 + broker.slippage), self._upper_limit(order))
        terms = tape.terms[self.day, tape.boards[order.stock]]
        cash = float(self.book.cash[0]) - self.locked_cash
        shares, order.locked_cash = step.affordable_shares(cash, float(order.amount), paid, broker, terms)
        if shares < order.amount:
            self.refuse(order.stock, state.NO_CASH, 1.0, order.amount - shares)
        order.amount = int(shares)
        return shares > 0

    def _upper_limit(self, order: Order) -> float:
        is_known = not self._clock.is_rehearsal and self._clock.minute <= sessions.CLOSE
        return float(self.quotes.limits[0, order.stock]) if is_known else np.inf

    def _send(self, order: Order) -> None:
        order.status = OrderStatus.open
        order.matched_until = self.quotes.time_of_fill(order.stock)
        price = self.quotes.price(order.stock)
        if order.kind in (state.LIMIT, state.TRIGGER) and not self.quotes.is_paused[order.stock]:
            self._match(order, np.full((1, 4), price), order.matched_until)
            return
        if not order.is_buy:
            order.amount = min(order.amount, int(self.book.shares[order.stock]))
        tape, broker = self._terms_for(order, price)
        with self._filling(order, order.matched_until):
            step.send_market_order(
                tape, broker, self.book, self.day, order.stock, order.sign, float(order.amount), price
            )
        self._finish(order)

    def _match_along(self, order: Order, path: np.ndarray, ends: np.ndarray) -> None:
        """A bar that opens beyond a limit order's price has traded through it, so the order gets its own price."""
        reaches = path[:, intraday.LOW] if order.is_buy == (order.kind == state.LIMIT) else path[:, intraday.HIGH]
        direction = order.sign if order.kind == state.LIMIT else -order.sign
        for place in np.flatnonzero(direction * (order.own_price - reaches) >= -state.SAME).tolist():
            bar = path[place : place + 1].copy()
            if order.kind == state.LIMIT:
                bar[0, intraday.OPEN] = order.sign * max(
                    order.sign * bar[0, intraday.OPEN], order.sign * order.own_price + 1e-4
                )
            if self._match(order, bar, int(ends[place])):
                self.quotes.note_time(int(ends[place]))
                return
        order.matched_until = int(ends[-1])

    def _match(self, order: Order, bar: np.ndarray, time: int) -> bool:
        tape, broker = self._terms_for(order, order.own_price)
        ends_at_close = time == sessions.CLOSE and order.matched_until < time
        with self._filling(order, time):
            line = order.as_line(self.day)
            outcome = step.match_waiting_order(tape, broker, self.book, self.day, line, bar, ends_at_close)
        if outcome == intraday.FILLED:
            self._finish(order)
        return bool(outcome == intraday.FILLED)

    def _terms_for(self, order: Order, price: float) -> tuple[Tape, Broker]:
        """Returns the tape and the broker with this order's costs, and what is left of the day's volume cap."""
        stock = order.stock
        symbol = self._symbols[stock]
        tape = self.tape
        tick = tape.terms[self.day, tape.boards[stock], state.TICK]
        broker = self._costs.broker_for(self.broker, symbol, order.is_buy, price, tick)
        is_in_auction = order.minute in (sessions.OPEN, sessions.CLOSE) and np.isnan(order.own_price)
        cap = min(self._costs.volume_ratio, broker.fill_cap if is_in_auction else broker.day_cap)
        if self._traded_today[stock]:
            cap = max(0, cap - self._traded_today[stock] / tape.volume[tape.row_at[self.day, stock]])
        fill = state.AT_OPEN if order.matched_until <= sessions.OPEN else state.AT_CLOSE
        fees = self._costs.fees_of(symbol)
        if fees:
            if fees not in self._taxed_tapes:
                self._taxed_tapes[fees] = tape._replace(terms=of_one_type(with_taxes(tape.terms, fees)))
            tape = self._taxed_tapes[fees]
        return tape, broker._replace(fill=fill, fill_cap=float(cap), day_cap=float(cap))

    @contextmanager
    def _filling(self, order: Order, time: int) -> Iterator[None]:
        """Keeps the other orders' cash from this one, and afterwards notes its fills."""
        self._make_room()
        book = self.book
        first = int(book.counts[state.LOGGED])
        order.avg_cost = float(book.entry_price[order.stock])
        locked = self.locked_cash - order.locked_cash if order.is_buy and time > sessions.OPEN else 0
        book.cash[0] -= locked
        yield
        book.cash[0] = round(book.cash[0] + locked, 2)
        for line in range(first, int(book.counts[state.LOGGED])):
            if book.log[line, state.LOG_EVENT] <= state.SELL:
                self._note_fill(order, line, time)

    def _note_fill(self, order: Order, line: int, time: int) -> None:
        logged = self.book.log[line].tolist()
        shares = int(abs(logged[_LOG_SHARES]))
        stock = order.stock
        now = self._clock.now
        order.filled += shares
        order.price = logged[_LOG_PRICE]
        order.commission += sum(logged[_FEES])
        if order.is_buy:
            order.avg_cost = order.price
        else:
            self.realized[stock] = self.realized.get(stock, 0) + shares * (order.price - order.avg_cost)
        self.trades.append(Trade(now, order.security, shares, order.price, line, order.order_id))
        is_moved = order.minute != sessions.OPEN and (
            stock in self.quotes.lacking_minutes or self.quotes.is_moved(stock, time)
        )
        self.fill_times[line] = time, is_moved
        self._traded_today[stock] += shares
        self.last_traded[stock] = now
        if self.book.shares[stock]:
            self.opened.setdefault(stock, now)
        else:
            self.opened.pop(stock, None)
            self.realized.pop(stock, None)

    def _finish(self, order: Order) -> None:
        self._withdraw(order, OrderStatus.held if order.filled == order.amount else OrderStatus.canceled)

    def _withdraw(self, order: Order, status: OrderStatus) -> None:
        order.status = status
        order.locked_cash = 0.0
        self.waiting.remove(order)

    def _make_room(self) -> None:
        book = self.book
        if max(book.counts[state.LOGGED], book.counts[state.LOTS]) + _SPARE_LINES > len(book.log):
            added = ((0, len(book.log) + _SPARE_LINES), (0, 0))
            self.book = book._replace(log=np.pad(book.log, added), lots=np.pad(book.lots, added))
