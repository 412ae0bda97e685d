"""Giving an account's fills to the strategies that ordered them. Each strategy then has a sub-account."""

import math
from collections import defaultdict
from datetime import date
from itertools import takewhile
from typing import Any

import pandas as pd

from stock_assets.analyzer.panel.tail import Query
from stock_assets.analyzer.trading.accounts.ledger import DISTRIBUTIONS, TRANSFERS, Ledger
from stock_assets.analyzer.trading.accounts.order_bars import bars_of_orders, is_reached
from stock_assets.analyzer.trading.accounts.sub_account import FUNDING, Movement, Order, SubAccount
from stock_assets.analyzer.trading.accounts.trades import entry_date_of
from stock_assets.analyzer.trading.kernels.state import AT_THE_MARKET
from stock_assets.datasets.accounts import TRADES


class Allocation:
    """Goes through a ledger's days. What no strategy ordered stays in `others`, unless one has the whole account."""

    def __init__(self, ledger: Ledger, query: Query) -> None:
        self.ledger = ledger
        self.others = SubAccount("")
        self.strategies: dict[str, SubAccount] = {}
        self._stocks = {symbol: stock for stock, symbol in enumerate(ledger.symbols)}
        self._bars = bars_of_orders(ledger.records, query, ledger.date_of(-1))
        self._last_sales: dict[str, tuple[date, dict[str, float]]] = {}
        # The user has sold these shares of the strategies today, by strategy and symbol.
        self._sold_unordered: dict[tuple[str, str], float] = defaultdict(float)
        self._day = ledger.date_of(0)
        self._place = 0
        lines = _rows_by(ledger.lines, "day")
        evenings = _rows_by(ledger.records.orders, "trade_date")
        splits = _rows_by(ledger.ex_dates[ledger.ex_dates["ratio"] != 1], "ex_date")
        for place, day in enumerate(ledger.days.tolist()):
            self._place = place
            self._day = day
            self._go_through(lines[self._place], splits[self._day])
            if evenings[self._day]:
                self._take_orders(evenings[self._day])

    @property
    def _owner(self) -> SubAccount:
        return next((sub for sub in self.strategies.values() if sub.money is None), self.others)

    @property
    def _everyone(self) -> list[SubAccount]:
        return [self.others, *self.strategies.values()]

    def price_of(self, symbol: str) -> float:
        return float(self.ledger.prices[self._place, self._stocks[symbol]])

    def shares_of(self, symbol: str) -> float:
        return sum(self._holders_of(symbol).values())

    def equity_of(self, sub: SubAccount) -> float:
        return round(sub.cash + sum(held.shares * self.price_of(symbol) for symbol, held in sub.holdings.items()), 2)

    def fund(self, moneys: dict[str, float | None], taking_over: str | None) -> None:
        """Gives each strategy its part of the money. One that is no longer named gives everything back.

        A strategy that takes over gets the holdings of those or, if they had none, the holdings that no strategy has.
        """
        released = SubAccount("")
        for name in [name for name in self.strategies if name not in moneys]:
            self._hand_over(self.strategies.pop(name), released, with_cash=True)
        for name, money in moneys.items():
            sub = self.strategies.setdefault(name, SubAccount(name, self._day))
            if money is None:
                self._hand_over(released, sub, with_cash=True)
                self._hand_over(self.others, sub, with_cash=True)
            else:
                self._pay(self.others, sub, money - (self.equity_of(sub) if sub.money is None else sub.money))
            sub.money = money
            if sub.first_day == self._day:
                sub.first_equity = self.equity_of(sub)
        if taking_over:
            sub = self.strategies[taking_over]
            before = self.equity_of(sub)
            self._hand_over(released if released.holdings else self.others, sub, with_cash=False)
            self._pay(sub, self.others, self.equity_of(sub) - before)
        self._hand_over(released, self.others, with_cash=True)

    def _pay(self, payer: SubAccount, payee: SubAccount, cash: float) -> None:
        if round(cash, 2):
            payer.enter(Movement(self._day, None, FUNDING, 0, -round(cash, 2)))
            payee.enter(Movement(self._day, None, FUNDING, 0, round(cash, 2)))

    def _hand_over(self, giver: SubAccount, taker: SubAccount, with_cash: bool) -> None:
        for symbol, holding in list(giver.holdings.items()):
            is_new = symbol not in taker.holdings
            shares = holding.shares
            taker.enter(Movement(self._day, symbol, FUNDING, shares, 0), holding.entry_date, self.price_of(symbol))
            if is_new:
                taker.holdings[symbol].purchases = holding.purchases
            giver.enter(Movement(self._day, symbol, FUNDING, -shares, 0))
        if with_cash:
            self._pay(giver, taker, giver.cash)

    def _take_orders(self, rows: list[Any]) -> None:
        heads = [row for row in rows if row.line == 0]
        moneys = {row.strategy: None if pd.isna(row.money) else row.money for row in heads}
        self.fund(moneys, next((row.strategy for row in heads if row.takes_over), None))
        for sub in self.strategies.values():
            sub.last_decided = self._day
            sub.orders = [_order_of(row) for row in rows if row.line and row.strategy == sub.strategy]

    def _go_through(self, lines: list[Any], splits: list[Any]) -> None:
        for split in splits:
            for order in (order for sub in self.strategies.values() for order in sub.orders):
                if order.symbol == split.symbol:
                    order.shares = math.floor(order.shares * split.ratio + 1e-6)
                    order.netted = math.floor(order.netted * split.ratio + 1e-6)
                    order.price /= split.ratio
        for line in (line for line in lines if line.kind in DISTRIBUTIONS):
            self._share_out(line, self._holders_of(line.symbol))
        for sub in self.strategies.values():
            if sub.last_decided == self.ledger.date_of(self._place - 1):
                sub.days_with_orders.add(self._day)
            for order in sub.orders:
                sub.listed[self._day, order.symbol, order.side] += order.shares
        self._cross()
        self._sold_unordered.clear()
        for line in (line for line in lines if line.kind not in DISTRIBUTIONS):
            if line.kind in TRADES:
                self._trade(line)
            elif line.kind == "dividend_tax" and line.symbol in self._last_sales:
                self._share_out(line, self._last_sales[line.symbol][1])
            else:
                self._share_out(line, self._holders_of(line.symbol) if line.shares < 0 else {})
        for sub in self.strategies.values():
            if self._day in sub.days_with_orders:
                self._cut_to_the_cash(sub)

    def _cut_to_the_cash(self, sub: SubAccount) -> None:
        """A backtest cuts a purchase that has become too dear, so what the cash did not cover was not missed."""
        today = takewhile(lambda movement: movement.day == self._day, reversed(sub.movements))
        later_sales = (move for move in today if move.kind == "sell" and move.order_type not in AT_THE_MARKET)
        cash = sub.cash - sum(sale.cash for sale in later_sales)
        for order in sorted(sub.orders, key=lambda order: order.side == "buy"):
            quote = self._quote(order.symbol, order.type)
            if math.isnan(quote):
                continue
            if order.side == "buy":
                order.shares = min(order.shares, max(0, cash) // quote)
            cash += order.shares * quote * (1 if order.side == "sell" else -1)

    def _holders_of(self, symbol: str) -> dict[str, float]:
        return {sub.strategy: sub.shares_of(symbol) for sub in self._everyone}

    def _quote(self, symbol: str, order_type: str) -> float:
        bar = self._bars.get((symbol, self._day))
        return float(getattr(bar, order_type)) if bar and order_type in AT_THE_MARKET else math.nan

    def _cross(self) -> None:
        """Netted orders change hands between strategies at the day's own price, with no fees."""
        for sub in self.strategies.values():
            for order in sub.orders:
                quote = self._quote(order.symbol, order.type)
                if order.netted and quote == quote:
                    shares = order.netted if order.side == "buy" else -order.netted
                    cash = round(-shares * quote, 2)
                    movement = Movement(self._day, order.symbol, order.side, shares, cash, 0, order.type)
                    sub.enter(movement, self._day, quote)
                    # A fraction of a fen can be left between several buyers and sellers.
                    self.others.cash -= cash
                    order.shares -= order.netted
                order.netted = 0

    def _trade(self, line: Any) -> None:
        takers: list[tuple[SubAccount, float, str | None]] = []
        left = abs(line.shares)
        available = {sub.strategy: sub.shares_of(line.symbol) if line.shares < 0 else left for sub in self._everyone}

        def give(sub: SubAccount, wanted: float, order_type: str | None) -> float:
            nonlocal left
            shares = max(0, min(left, wanted, available[sub.strategy]))
            if shares:
                takers.append((sub, shares, order_type))
                available[sub.strategy] -= shares
                left -= shares
            return shares

        for sub, order in self._orders_filled_by(line):
            order.shares -= give(sub, order.shares, order.type)
        if line.shares < 0:
            for sub in self._everyone:
                self._sold_unordered[sub.strategy, line.symbol] += give(sub, left, None)
        else:
            # What the user sells and buys back within a day goes back to its strategy first.
            for sub in self.strategies.values():
                key = sub.strategy, line.symbol
                self._sold_unordered[key] -= give(sub, self._sold_unordered[key], None)
        if left:
            takers.append((self._owner, left, None))

        parts = _split_to_the_fen([line.cash, line.fees], [shares for _, shares, _ in takers])
        for (sub, shares, order_type), (cash, fees) in zip(takers, parts, strict=True):
            quote = self._quote(line.symbol, order_type or "")
            signed = math.copysign(shares, line.shares)
            movement = Movement(self._day, line.symbol, line.kind, signed, cash, fees, order_type, quote)
            sub.enter(movement, self._day, line.price)
            if line.shares < 0:
                self._note_sale(sub, line.symbol, shares)

    def _orders_filled_by(self, line: Any) -> list[tuple[SubAccount, Order]]:
        """Returns the orders that a fill can be for: those at the market, and then the nearest in price."""
        bar = self._bars.get((line.symbol, self._day))
        low = min(line.price, bar.low) if bar else line.price
        high = max(line.price, bar.high) if bar else line.price
        orders = [
            (sub, order)
            for sub in self.strategies.values()
            for order in sub.orders
            if (order.symbol, order.side) == (line.symbol, line.kind) and is_reached(order, low, high)
        ]
        return sorted(orders, key=lambda pair: abs(pair[1].price - line.price) if pair[1].price > 0 else -1)

    def _note_sale(self, sub: SubAccount, symbol: str, shares: float) -> None:
        """The tax on a dividend comes after the sale, and is the seller's."""
        day, sold = self._last_sales.get(symbol, (None, {}))
        sold = sold if day == self._day else {}
        self._last_sales[symbol] = self._day, sold | {sub.strategy: sold.get(sub.strategy, 0) + shares}

    def _share_out(self, line: Any, weights: dict[str, float]) -> None:
        """Splits a line among the sub-accounts by these weights. With none, it is the owner's."""
        takers = [sub for sub in self._everyone if weights.get(sub.strategy, 0) > 0] or [self._owner]
        sizes = [weights.get(sub.strategy) or 1 for sub in takers]
        kind = FUNDING if line.kind in TRANSFERS else line.kind
        symbol = line.symbol if line.stock >= 0 else None
        worth = line.cash + line.owed
        price = line.entry_price if line.entry_price > 0 else abs((worth - line.flow) / (line.shares or 1))
        parts = _split_to_the_fen([worth, line.fees], sizes)
        for sub, shares, (cash, fees) in zip(takers, _split(line.shares, sizes, 0), parts, strict=True):
            sub.enter(Movement(self._day, symbol, kind, shares, cash, fees), entry_date_of(line), price)


def _split(total: float, sizes: list[float], decimals: int) -> list[float]:
    """The last part takes what rounding leaves."""
    parts = [round(total * size / sum(sizes), decimals) for size in sizes[:-1]]
    return [*parts, round(total - sum(parts), 2)]


def _split_to_the_fen(amounts: list[float], sizes: list[float]) -> list[tuple[float, ...]]:
    return list(zip(*(_split(amount, sizes, 2) for amount in amounts), strict=True))


def _rows_by(table: pd.DataFrame, column: str) -> dict[Any, list[Any]]:
    rows = defaultdict(list)
    for row in table.itertuples():
        rows[getattr(row, column)].append(row)
    return rows


def _order_of(row: Any) -> Order:
    since = None if pd.isna(row.missed_since) else row.missed_since
    return Order(row.symbol, row.side, row.shares, row.netted, row.type, row.price, row.reason, row.trade_date, since)
