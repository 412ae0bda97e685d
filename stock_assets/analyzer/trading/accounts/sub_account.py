"""A strategy's own cash, holdings and open orders within a real account."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

# This kind of movement puts money or holdings into a sub-account, or takes them out.
FUNDING = "funding"


class Purchase(NamedTuple):
    day: date
    held_before: float
    shares: float
    price: float


@dataclass
class Holding:
    shares: float = 0
    entry_date: date | None = None
    purchases: list[Purchase] = field(default_factory=list)


@dataclass
class Order:
    symbol: str
    side: str
    # This many are still to be filled.
    shares: float
    netted: float
    type: str
    price: float
    reason: str
    decided: date
    missed_since: date | None


class Movement(NamedTuple):
    day: date
    symbol: str | None
    kind: str
    shares: float
    cash: float
    fees: float = 0
    # This is the type of the order that a trade filled. It is None if nobody ordered the trade.
    order_type: str | None = None
    # The backtest takes such an order to fill at this price, before slippage.
    quote: float = math.nan


@dataclass
class SubAccount:
    strategy: str
    first_day: date | None = None
    last_decided: date | None = None
    # It is None if the strategy has the whole account.
    money: float | None = 0
    first_equity: float = 0
    # This includes what it is owed, as from a repo.
    cash: float = 0
    holdings: dict[str, Holding] = field(default_factory=dict)
    orders: list[Order] = field(default_factory=list)
    movements: list[Movement] = field(default_factory=list)
    # It was asked for its orders on the eve of each of these.
    days_with_orders: set[date] = field(default_factory=set)
    # These are the shares that stood ordered, by day, symbol and side.
    listed: dict[tuple[date, str, str], float] = field(default_factory=lambda: defaultdict(float))

    def shares_of(self, symbol: str) -> float:
        return self.holdings[symbol].shares if symbol in self.holdings else 0

    def slippage_paid_pct(self) -> float | None:
        """Returns how much worse its orders were filled than at the prices that a backtest starts from."""
        fills = [movement for movement in self.movements if not math.isnan(movement.quote)]
        lost = sum(-fill.cash - fill.fees - fill.shares * fill.quote for fill in fills)
        traded = sum(abs(fill.shares) * fill.quote for fill in fills)
        return round(100 * lost / traded, 4) + 0.0 if traded else None

    def enter(self, movement: Movement, entry_date: date | None = None, price: float = math.nan) -> None:
        self.movements.append(movement)
        self.cash = round(self.cash + movement.cash, 2)
        if not movement.shares or movement.symbol is None:
            return
        holding = self.holdings.setdefault(movement.symbol, Holding(entry_date=entry_date))
        if movement.shares > 0 and movement.kind != "bonus":
            holding.purchases.append(Purchase(movement.day, holding.shares, movement.shares, price))
        holding.shares += movement.shares
        if not holding.shares:
            del self.holdings[movement.symbol]
