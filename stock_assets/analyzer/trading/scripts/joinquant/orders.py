"""Placing and cancelling orders."""

import math
from dataclasses import dataclass

import numpy as np

from stock_assets.analyzer.trading.kernels import state
from stock_assets.analyzer.trading.scripts.errors import Stop
from stock_assets.analyzer.trading.scripts.habits.old_numpy import scalar
from stock_assets.analyzer.trading.scripts.joinquant.output import note
from stock_assets.analyzer.trading.scripts.order import Order, OrderStatus, Trade
from stock_assets.analyzer.trading.scripts.securities import ABSENT, is_index
from stock_assets.analyzer.trading.scripts.session import current
from stock_assets.market import sessions
from stock_assets.text.messages import Message


@dataclass(frozen=True)
class MarketOrderStyle:
    # This is the protective price that STAR requires. No fill is beyond it.
    limit_price: float | None = None


@dataclass(frozen=True)
class LimitOrderStyle:
    limit_price: float


@dataclass(frozen=True)
class StopMarketOrderStyle:
    """It goes to the market when the price reaches `stop_price`, and lapses at the close."""

    mode: str
    stop_price: float


Style = MarketOrderStyle | LimitOrderStyle | StopMarketOrderStyle | None


def order(
    security: str, amount: float, style: Style = None, side: str = "long", pindex: int = 0, close_today: bool = False
) -> Order | None:
    """Buys so many shares, or sells them if the number is negative. Returns None if no order could be placed."""
    stock = _stock_of(security, side, pindex)
    return _place(security, stock, amount, style)


def order_value(
    security: str, value: float, style: Style = None, side: str = "long", pindex: int = 0, close_today: bool = False
) -> Order | None:
    """Buys for so much money, or sells if it is negative."""
    stock = _stock_of(security, side, pindex)
    return _place(security, stock, value / _price_for(stock, style), style)


def order_target(
    security: str, amount: float, style: Style = None, side: str = "long", pindex: int = 0, close_today: bool = False
) -> Order | None:
    """Cancels the security's open orders, and trades so as to hold so many shares."""
    stock = _stock_of(security, side, pindex)
    return _place(security, stock, amount - _held_after_cancelling(stock), style)


def order_target_value(
    security: str, value: float, style: Style = None, side: str = "long", pindex: int = 0, close_today: bool = False
) -> Order | None:
    """Cancels the security's open orders, and trades so as to hold so much in it."""
    stock = _stock_of(security, side, pindex)
    wanted = value / _price_for(stock, style) if value else 0
    return _place(security, stock, wanted - _held_after_cancelling(stock), style)


def cancel_order(order: Order | int) -> Order | None:
    found = order if isinstance(order, Order) else get_orders().get(order)
    if found:
        current().execution.cancel(found)
    return found


def get_open_orders() -> dict[int, Order]:
    return {order.order_id: order for order in current().execution.waiting}


def get_orders(
    order_id: int | None = None, security: str | None = None, status: OrderStatus | None = None
) -> dict[int, Order]:
    """Returns today's orders."""
    return {
        order.order_id: order
        for order in current().execution.orders
        if order_id in (None, order.order_id) and security in (None, order.security) and status in (None, order.status)
    }


def get_trades() -> dict[int, Trade]:
    """Returns today's fills."""
    return {trade.trade_id: trade for trade in current().execution.trades}


def _stock_of(security: str, side: str, account: int) -> int:
    if side != "long" or account:
        raise Stop(Message("Short sales and further accounts are not offered here."))
    stock = current().securities.place_of(security)
    if stock == ABSENT and is_index(security):
        raise Stop(Message("{code} is an index, which cannot be traded. Trade a fund that follows it.", code=security))
    return stock


def _price_for(stock: int, style: Style) -> float:
    if isinstance(style, LimitOrderStyle):
        return style.limit_price
    return style.stop_price if isinstance(style, StopMarketOrderStyle) else current().quotes.price(stock)


def _held_after_cancelling(stock: int) -> float:
    execution = current().execution
    for waiting in [order for order in execution.waiting if order.stock == stock]:
        execution.cancel(waiting)
    return 0 if stock == ABSENT else float(execution.book.shares[stock])


def _place(security: str, stock: int, wanted: float, style: Style) -> Order | None:
    session = current()
    execution = session.execution
    clock = session.clock
    if math.isnan(session.quotes.references[stock]) and session.quotes.is_paused[stock]:
        note("warning", f"{security} is not listed, or has no bars, so it is not ordered.")
        return None
    wanted = scalar(wanted)
    if not math.isfinite(wanted):
        note("warning", f"The order of {security} has no size, so it is not placed.")
        return None
    is_buy = wanted > 0
    shares = _purchase(stock, wanted) if is_buy else _sale(stock, -wanted)
    if not shares:
        return None
    is_for_today = clock.minute <= sessions.CLOSE
    # On the evening before, a halt may yet end. A sale then stands, and brings in no cash.
    may_resume = clock.is_rehearsal and not is_buy
    if is_for_today and session.quotes.is_paused[stock] and not may_resume:
        execution.refuse(stock, state.SUSPENDED, math.copysign(1, wanted), shares)
        return None
    if is_buy and _is_in_delisting_period(stock):
        execution.refuse(stock, state.IN_DELISTING, 1.0, shares)
        return None
    is_after_open = clock.minute > sessions.OPEN and not clock.is_rehearsal
    session.orders_made += 1
    placed = Order(
        session.orders_made,
        session.securities.codes[stock],
        is_buy,
        shares,
        clock.now,
        stock,
        not is_buy and shares == execution.book.shares[stock],
        *_terms_of(style, is_buy, stock),
        decided=clock.today if is_after_open else clock.dates(clock.day - 1, 1)[0].item(),
    )
    return placed if execution.place(placed) else None


def _is_in_delisting_period(stock: int) -> bool:
    session = current()
    row = session.securities.last_rows(session.clock.last_closed, np.array([stock]))[0]
    return bool(row >= 0 and session.execution.tape.must_leave[row] == state.DELISTING)


def _purchase(stock: int, wanted: float) -> int:
    execution = current().execution
    shares = execution.in_lots(stock, wanted)
    if not shares and not execution.book.shares[stock]:
        execution.refuse(stock, state.BELOW_LOT, 1.0, math.floor(wanted))
    return shares


def _sale(stock: int, wanted: float) -> int:
    """Odd shares can be sold only with all the rest."""
    execution = current().execution
    sellable = execution.sellable_shares(stock)
    unsellable = min(wanted, execution.book.shares[stock]) - sellable
    if unsellable >= 1:
        execution.refuse(stock, state.NOT_SELLABLE, -1.0, math.floor(unsellable))
    return sellable if wanted > sellable - 1e-6 else execution.in_lots(stock, wanted)


def _terms_of(style: Style, is_buy: bool, stock: int) -> tuple[float, int]:
    """Returns the order's own price and its type."""
    if isinstance(style, StopMarketOrderStyle):
        return float(style.stop_price), state.TRIGGER if style.mode == "stop_loss" else state.LIMIT
    if isinstance(style, LimitOrderStyle):
        if not style.limit_price > 0:
            raise ValueError(Message("A limit order needs a price above 0."))
        return float(style.limit_price), state.LIMIT
    if style is not None and not isinstance(style, MarketOrderStyle):
        raise TypeError(Message("`style` must be a MarketOrderStyle, a LimitOrderStyle or a StopMarketOrderStyle."))
    if style and style.limit_price and (style.limit_price - current().quotes.price(stock)) * (2 * is_buy - 1) < 0:
        return float(style.limit_price), state.LIMIT
    minute = current().clock.minute
    if minute == sessions.CLOSE:
        return math.nan, state.AT_CLOSE
    return math.nan, state.MARKET if sessions.OPEN < minute < sessions.CLOSE else state.AT_OPEN
