"""An order of a script and its fills, with the attributes that JoinQuant gives them."""

from dataclasses import dataclass, field
from datetime import date, datetime
from enum import Enum

import numpy as np

from stock_assets.analyzer.trading.kernels import state
from stock_assets.market import sessions


class OrderStatus(Enum):
    open = 0
    # JoinQuant's `filled` means partly filled, and `held` wholly.
    filled = 1
    canceled = 2
    rejected = 3
    held = 4
    new = 8

    def __str__(self) -> str:
        return self.name


@dataclass(eq=False)
class Order:
    order_id: int
    security: str
    is_buy: bool
    amount: int
    add_time: datetime
    stock: int = field(repr=False)
    # It is for the whole holding, whatever an ex-date makes of that.
    sells_all: bool = field(repr=False)
    # This is the price of a limit order or the trigger of a stop order, and NaN for a market order.
    own_price: float = field(repr=False)
    kind: int = field(repr=False)
    # It rests on nothing later than this day's close, unless it is sent after that day's open.
    decided: date = field(repr=False)
    status: OrderStatus = OrderStatus.new
    filled: int = 0
    price: float = 0.0
    avg_cost: float = 0.0
    commission: float = 0.0
    side: str = "long"
    # While it waits, it has been matched up to this minute of the day, and it holds this much cash.
    matched_until: int = field(default=0, repr=False)
    locked_cash: float = field(default=0.0, repr=False)
    # This is what it cost when it was rehearsed, if it was filled then.
    expected_cost: float | None = field(default=None, repr=False)
    is_withdrawn: bool = field(default=False, repr=False)

    @property
    def action(self) -> str:
        return "open" if self.is_buy else "close"

    @property
    def sign(self) -> float:
        return 1.0 if self.is_buy else -1.0

    @property
    def minute(self) -> int:
        """Returns the time at which it goes to the exchange."""
        placed = 60 * self.add_time.hour + self.add_time.minute
        return placed if sessions.OPEN < placed <= sessions.CLOSE else sessions.OPEN

    def as_line(self, day: int) -> np.ndarray:
        """Returns it with the columns of the trading step's orders."""
        return np.array([day, self.stock, self.sign, self.amount, self.kind, self.own_price, state.SCRIPT, 0])


@dataclass(frozen=True)
class Trade:
    time: datetime
    security: str
    amount: int
    price: float
    trade_id: int
    order_id: int
