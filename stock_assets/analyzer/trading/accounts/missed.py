"""Listing again the orders that were missed.

The strategy decides for its account as if they had been filled at the last close. Its new orders are then netted with
them, so whatever it no longer wants drops out, by its own rules.
"""

import copy
from dataclasses import dataclass, field
from datetime import date

import numpy as np
import pyarrow as pa

from stock_assets.analyzer.panel.market import Market
from stock_assets.analyzer.studies.context import table_of
from stock_assets.analyzer.trading.accounts.netting import Line, netted_within
from stock_assets.analyzer.trading.accounts.sub_account import Holding, Movement, Order, SubAccount
from stock_assets.analyzer.trading.accounts.terms import fees_of
from stock_assets.analyzer.trading.given_holdings import highs_since
from stock_assets.analyzer.trading.kernels import state
from stock_assets.analyzer.trading.kernels.step import affordable_shares, whole_lots
from stock_assets.analyzer.trading.orders import detailed
from stock_assets.analyzer.trading.simulation import Simulation, broker_of

# A sale for one of these reasons is of the whole holding, and stands until it is made.
_LEAVING = state.REASONS[state.NOT_CHOSEN : state.SCRIPT]


@dataclass
class CatchUp:
    simulation: Simulation
    real: SubAccount
    # This is the account with the missed orders filled.
    assumed: SubAccount
    lines: list[Line] = field(default_factory=list)
    # These could not be sold, each with the reason for which it is to go.
    leaving: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, simulation: Simulation, sub: SubAccount, cash: float) -> "CatchUp":
        catch_up = cls(simulation, sub, SubAccount(sub.strategy, cash=cash, holdings=copy.deepcopy(sub.holdings)))
        for order in sorted(sub.orders, key=lambda order: order.side == "buy"):
            stock = int(catch_up.market.stocks_of(pa.array([order.symbol]))[0])
            if order.shares > 0 and stock >= 0:
                catch_up._take_up(order, stock)
        return catch_up

    @property
    def market(self) -> Market:
        return self.simulation.context.market

    @property
    def _day(self) -> int:
        return len(self.market.panel.days) - 1

    def _take_up(self, order: Order, stock: int) -> None:
        first = int(self.market.panel.days.searchsorted(np.datetime64(order.decided), "right"))
        rows = self.market.row_at[first:, stock]
        if not len(rows) or not self._was_due(order, stock, first):
            return
        is_blocked = rows[-1] < 0 or rows[0] < 0 or self._is_at_the_limit(order, rows[0])
        if order.side == "sell" and is_blocked and order.reason in _LEAVING:
            self.leaving[order.symbol] = order.reason
        # The strategy itself does not try again what the market has refused.
        elif not is_blocked or (order.missed_since and order.side == "buy"):
            self._assume(order, stock, order.missed_since or self.simulation.context.date_of(first))

    def _was_due(self, order: Order, stock: int, first: int) -> bool:
        """A stop or a target was missed only if the price has reached it."""
        if order.type in state.AT_THE_MARKET:
            return True
        rows = self.market.row_at[:, stock]
        since = rows[first:][rows[first:] >= 0]
        if order.side == "buy" or order.reason not in _LEAVING or not len(since):
            return False
        price = order.price * self.market.factor[rows[:first].max()] / self.market.factor[since]
        if order.type == "trigger":
            return bool((self.simulation.tape.low[since] < price + state.SAME).any())
        return bool((self.simulation.tape.high[since] > price + state.SAME).any())

    def _is_at_the_limit(self, order: Order, row: int) -> bool:
        tape = self.simulation.tape
        if order.side == "buy":
            price = {"open": tape.open, "close": tape.close}.get(order.type, tape.low)[row]
            return bool(price > tape.up_limit[row] - state.SAME)
        price = {"open": tape.open, "close": tape.close}.get(order.type, tape.high)[row]
        return bool(price < tape.down_limit[row] + state.SAME)

    def _assume(self, order: Order, stock: int, since: date) -> None:
        study = self.simulation.study
        tape = self.simulation.tape
        row = self.market.row_at[:, stock].max()
        close = tape.close[row]
        terms = tape.next_terms[self._day, tape.boards[stock]]
        if order.side == "buy":
            paid = close * (1 + study.slippage_pct / 100)
            wanted = whole_lots(float(order.shares), terms)
            shares, cost = affordable_shares(max(0.0, self.assumed.cash), wanted, paid, broker_of(study), terms)
            cash = -cost
        else:
            held = self.assumed.shares_of(order.symbol)
            shares = (
                -held if order.reason in _LEAVING or order.shares >= held else -whole_lots(float(order.shares), terms)
            )
            paid = close * (1 - study.slippage_pct / 100)
            cash = -shares * paid - fees_of(study, terms[None], [shares], [paid])[0]
        if not shares:
            return
        # Its stop counts from the price that the strategy meant to pay.
        meant = self.market.row_at[: self.market.panel.days.searchsorted(np.datetime64(since)) + 1, stock].max()
        self.assumed.enter(Movement(since, order.symbol, order.side, shares, round(cash, 2)), since, tape.open[meant])
        order_type = order.type if order.type in state.AT_THE_MARKET else "open"
        codes = [state.ORDER_TYPES.index(order_type), np.nan, state.REASONS.index(order.reason), 0]
        line = np.array([[self._day, stock, np.sign(shares), abs(shares), *codes]], float)
        self.lines.append(detailed(self.simulation, self._day, line).to_pylist()[0] | {"missed_since": since})

    def holdings(self, knows_who_leaves: bool) -> pa.Table:
        """Returns the holdings to decide on, as a paper account would have them."""
        symbols = sorted(symbol for symbol, holding in self.assumed.holdings.items() if holding.shares > 0)
        stocks = self.market.stocks_of(pa.array(symbols, pa.string()))
        held = [self.assumed.holdings[symbol] for symbol in symbols]
        entry_dates = pa.array([holding.entry_date for holding in held], pa.date32())
        paid = np.array([self._entry_price(holding, stock) for holding, stock in zip(held, stocks, strict=True)])
        dates = entry_dates.to_numpy(zero_copy_only=False)
        entered = np.where(np.isnat(dates), self._day + 1, self.market.panel.days.searchsorted(dates))
        table = table_of(
            symbol=pa.array(symbols, pa.string()),
            shares=np.array([holding.shares for holding in held], float),
            entry_date=entry_dates,
            entry_price=paid.astype(float),
            high_since_entry=highs_since(self.market, self.simulation.study, stocks.clip(0), entered, paid),
        )
        leaving = pa.array([self.leaving.get(symbol) for symbol in symbols], pa.string())
        return table.append_column("leaving", leaving) if knows_who_leaves else table

    def _entry_price(self, holding: Holding, stock: int) -> float:
        """Returns the mean price paid, at the level of the last close."""
        if stock < 0:
            return np.nan
        rows = self.market.row_at[:, stock]
        mean = 0.0
        for purchase in holding.purchases:
            day = self.market.panel.days.searchsorted(np.datetime64(purchase.day), "right")
            row = max(rows[:day].max(initial=-1), self.market.panel.stock_edges[stock])
            price = purchase.price * self.market.factor[row] / self.market.factor[rows.max()]
            mean = (mean * purchase.held_before + price * purchase.shares) / (purchase.held_before + purchase.shares)
        return mean or np.nan

    def joined_with(self, decided: list[Line], terms: dict[str, np.ndarray]) -> list[Line]:
        """Returns the strategy's orders for its real holdings."""
        stopped_out = {line["symbol"] for line in decided if _is_passed_stop(line)}
        missed = [line for line in self.lines if line["side"] == "sell" or line["symbol"] not in stopped_out]
        held = {symbol: holding.shares for symbol, holding in self.real.holdings.items()}
        return netted_within(missed, decided, held, terms)


def _is_passed_stop(line: Line) -> bool:
    return bool((line["side"], line["type"]) == ("sell", "trigger") and line["price"] >= line["close"])
