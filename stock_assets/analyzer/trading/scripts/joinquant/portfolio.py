"""`context`, with the account and its positions. Each value is read when it is asked for, so it is never stale."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

import numpy as np

from stock_assets.analyzer.trading.scripts.securities import ABSENT
from stock_assets.analyzer.trading.scripts.session import current


@dataclass(frozen=True)
class Position:
    security: str
    _stock: int
    side = "long"
    pindex = 0

    @property
    def _shares(self) -> int:
        return 0 if self._stock == ABSENT else int(current().execution.book.shares[self._stock])

    @property
    def locked_amount(self) -> int:
        return current().execution.locked_shares(self._stock)

    @property
    def total_amount(self) -> int:
        """Returns the shares that are held, less those that an open order is to sell."""
        return self._shares - self.locked_amount

    @property
    def closeable_amount(self) -> int:
        return current().execution.sellable_shares(self._stock) if self._shares else 0

    @property
    def today_amount(self) -> int:
        return int(current().execution.book.bought_today[self._stock]) if self._shares else 0

    @property
    def price(self) -> float:
        price = current().quotes.price(self._stock)
        return price if price == price else 0.0

    @property
    def value(self) -> float:
        return self._shares * self.price if self._shares else 0.0

    @property
    def avg_cost(self) -> float:
        """Returns the mean price paid, adjusted for later ex-dates."""
        return float(current().execution.book.entry_price[self._stock]) if self._shares else 0.0

    @property
    def acc_avg_cost(self) -> float:
        """Returns that less the profit of the sales since it was opened, for each share that is left."""
        return self.avg_cost - current().execution.realized.get(self._stock, 0) / self._shares if self._shares else 0.0

    @property
    def hold_cost(self) -> float:
        return self.avg_cost if self.today_amount == self._shares else float(current().quotes.references[self._stock])

    @property
    def init_time(self) -> datetime | None:
        return current().execution.opened.get(self._stock)

    @property
    def transact_time(self) -> datetime | None:
        return current().execution.last_traded.get(self._stock, self.init_time)

    amount = sellable_amount = closeable_amount
    last_sale_price = price

    def __repr__(self) -> str:
        return f"Position({self.security}, total_amount={self.total_amount}, avg_cost={self.avg_cost:.3f})"


class Positions(Mapping[str, Position]):
    """Scripts trade while they loop over it, so a loop gets a list. What is not held has an empty position."""

    def __getitem__(self, security: str) -> Position:
        return Position(security, current().securities.place_of(security))

    def __contains__(self, security: object) -> bool:
        session = current()
        return isinstance(security, str) and session.securities.place_of(security) in session.execution.opened

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys())

    def __len__(self) -> int:
        return len(current().execution.opened)

    def get(self, security: str, default: Any = None) -> Any:
        return self.copy().get(security, default)

    def keys(self) -> list[str]:  # type: ignore[override]
        codes = current().securities.codes
        return [codes[stock] for stock in current().execution.opened]

    def values(self) -> list[Position]:  # type: ignore[override]
        return [self[security] for security in self]

    def items(self) -> list[tuple[str, Position]]:  # type: ignore[override]
        return [(security, self[security]) for security in self]

    def copy(self) -> dict[str, Position]:
        return dict(self.items())

    def __repr__(self) -> str:
        return repr(self.copy())


class Portfolio:
    type = "stock"
    positions = long_positions = Positions()

    @property
    def short_positions(self) -> dict[str, Position]:
        return {}

    @property
    def locked_cash(self) -> float:
        return current().execution.locked_cash

    @property
    def available_cash(self) -> float:
        return float(current().execution.book.cash[0]) - self.locked_cash

    @property
    def positions_value(self) -> float:
        execution = current().execution
        held = np.fromiter(execution.opened, np.int64)
        return round(float(execution.book.shares[held] @ execution.quotes.prices(held)), 2)

    @property
    def total_value(self) -> float:
        return round(float(current().execution.book.cash[0]) + self.positions_value, 2)

    @property
    def starting_cash(self) -> float:
        return current().study.cash

    @property
    def returns(self) -> float:
        return self.total_value / self.starting_cash - 1

    cash = transferable_cash = available_cash
    portfolio_value = net_value = total_value
    inout_cash = starting_cash

    def __repr__(self) -> str:
        return f"Portfolio(total_value={self.total_value}, available_cash={self.available_cash})"


@dataclass(frozen=True)
class RunParameters:
    start_date: date
    frequency: str
    # A run that is extended must decide as it did before, so it is not told when it ends.
    end_date: date = date(2200, 1, 1)
    type: str = "full_backtest"

    def __getitem__(self, name: str) -> Any:
        return getattr(self, name)


class Context:
    """A script can also keep values of its own on it."""

    portfolio = Portfolio()
    subportfolios = [portfolio]

    @property
    def current_dt(self) -> datetime:
        return current().clock.now

    @property
    def previous_date(self) -> date:
        clock = current().clock
        return clock.market.calendar.shift(clock.today, -1)

    @property
    def universe(self) -> list[str]:
        return current().universe

    @property
    def run_params(self) -> RunParameters:
        schedule = current().schedule
        return RunParameters(schedule.first_day, "minute" if schedule.is_by_minute else "day")
