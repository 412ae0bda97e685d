"""Turning a strategy's decisions at a close into orders, from nothing later than that close."""

import numpy as np
from numpy import nan, ndarray

from stock_assets.analyzer.engine.jit import kernel, leaf
from stock_assets.analyzer.trading.kernels import state
from stock_assets.analyzer.trading.kernels.holding import mark
from stock_assets.analyzer.trading.kernels.settling import (
    affordable,
    cash_after,
    fen,
    in_lots,
    is_too_small,
    most_to_buy,
    on_tick,
)
from stock_assets.analyzer.trading.kernels.state import Book, Broker, Decisions, Tape


@leaf
def _place(book: Book, day: int, stock: int, values: tuple[float, ...]) -> None:
    """`values` are the columns of ORDER from `side` on."""
    line = book.counts[state.ORDERED]
    book.counts[state.ORDERED] += 1
    if line < len(book.orders):
        book.orders[line, state.DAY] = day
        book.orders[line, state.STOCK] = stock
        for place in range(len(values)):
            book.orders[line, state.SIDE + place] = values[place]


@leaf
def stops(broker: Broker, book: Book, stock: int, terms: ndarray) -> tuple[float, int, float]:
    """Returns a holding's stop price, the reason for that, and its profit target. A price that is not wanted is NaN."""
    stop = nan
    reason = state.STOP_LOSS
    target = nan
    if broker.stop_loss:
        stop = book.entry_price[stock] * (1 - broker.stop_loss)
    trailing = book.high[stock] * (1 - broker.trailing_stop)
    if broker.trailing_stop and not trailing <= stop:
        stop = trailing
        reason = state.TRAILING_STOP
    if broker.take_profit:
        target = book.entry_price[stock] * (1 + broker.take_profit)
    return on_tick(stop, -1.0, broker, terms), reason, on_tick(target, 1.0, broker, terms)


@leaf
def _note_who_leaves(tape: Tape, broker: Broker, decisions: Decisions, book: Book, day: int) -> None:
    is_rebalance = decisions.rebalances[day]
    for stock in book.held[: book.counts[state.HELD]]:
        row = tape.row_at[day, stock]
        if book.leaving[stock] > state.NOT_CHOSEN:
            continue
        if row >= 0 and len(tape.must_leave) and tape.must_leave[row]:
            book.leaving[stock] = tape.must_leave[row]
        elif row >= 0 and len(decisions.exits) and decisions.exits[row]:
            book.leaving[stock] = state.EXIT
        elif broker.hold_days and tape.dates[day, state.TRADING_DAYS] - book.entered[stock] + 1 >= broker.hold_days:
            book.leaving[stock] = state.HOLD_DAYS
        elif is_rebalance:
            book.leaving[stock] = state.NOT_CHOSEN
    for stock in decisions.stocks[decisions.offsets[day] : decisions.offsets[day + is_rebalance]]:
        if book.leaving[stock] == state.NOT_CHOSEN:
            book.leaving[stock] = state.NO_REASON


@leaf
def is_barred(tape: Tape, book: Book, day: int, stock: int) -> bool:
    """Tells whether a stock is not to be bought after this day, whatever the strategy's lines say."""
    row = tape.row_at[day, stock]
    return book.leaving[stock] != state.NO_REASON or (
        row >= 0 and len(tape.must_leave) > 0 and tape.must_leave[row] != 0
    )


@leaf
def _sell(
    tape: Tape, broker: Broker, book: Book, day: int, stock: int, shares: float, reason: int, cash: float
) -> float:
    """Orders a sale. Returns the cash with what that should bring in before the purchases."""
    _place(book, day, stock, (-1.0, shares, float(broker.fill), nan, float(reason), 0.0))
    if not _sells_first(tape, broker, day, stock):
        return cash
    terms = tape.next_terms[day, tape.boards[stock]]
    return cash_after(cash, -1.0, shares, book.price[stock] * (1 - broker.slippage), broker, terms)


@leaf
def _sells_first(tape: Tape, broker: Broker, day: int, stock: int) -> bool:
    """A halted stock may stay halted, and a sale at the close is too late for a purchase within the day."""
    return tape.row_at[day, stock] >= 0 and (broker.fill == state.AT_OPEN or broker.buy_type < state.LIMIT)


@leaf
def _buy(
    tape: Tape, broker: Broker, book: Book, day: int, stock: int, value: float, price: float, reason: int, cash: float
) -> tuple[float, bool]:
    """Orders a purchase. Returns the cash that should be left, and whether the value comes to a lot."""
    terms = tape.next_terms[day, tape.boards[stock]]
    kind = float(broker.buy_type)
    why = float(reason)
    price = on_tick(price, -1.0 if broker.buy_type == state.LIMIT else 1.0, broker, terms)
    quote = price if broker.buy_type >= state.LIMIT else book.price[stock]
    if quote != quote:
        _place(book, day, stock, (1.0, nan, kind, price, why, float(state.SUSPENDED)))
        return cash, True
    wanted = in_lots(value / quote, terms) if broker.has_rules else value / quote
    if wanted <= 1e-9 * book.shares[stock] or is_too_small(broker, book, stock, wanted):
        if book.shares[stock] == 0:
            _place(book, day, stock, (1.0, np.floor(value / quote), kind, price, why, float(state.BELOW_LOT)))
        return cash, False
    most = most_to_buy(tape, broker, tape.row_at[day, stock], terms)
    if wanted > most:
        _place(book, day, stock, (1.0, wanted - most, kind, price, why, float(state.ST_CAP)))
        wanted = most
    paid = quote if broker.buy_type == state.LIMIT else quote * (1 + broker.slippage)
    shares = affordable(cash, wanted, paid, broker, terms)
    if shares > 0:
        _place(book, day, stock, (1.0, shares, kind, price, why, 0.0))
    if shares < wanted:
        _place(book, day, stock, (1.0, wanted - shares, kind, price, why, float(state.NO_CASH)))
    return cash_after(cash, 1.0, shares, paid, broker, terms), True


@kernel
def decide(tape: Tape, broker: Broker, decisions: Decisions, book: Book, day: int) -> None:
    book.counts[state.PENDING] = book.counts[state.ORDERED]
    book.counts[state.DECIDED] = day
    _note_who_leaves(tape, broker, decisions, book, day)
    # The orders must not depend on the order in which holdings are listed.
    held = book.held[: book.counts[state.HELD]]
    first = decisions.offsets[day]
    cash = book.cash[0]
    held = held[ascending(held.astype(np.float64))]
    count = decisions.offsets[day + 1] - first
    equity = cash
    taken = 0
    for stock in held:
        equity += book.shares[stock] * book.price[stock]
        if book.leaving[stock]:
            cash = _sell(tape, broker, book, day, stock, book.shares[stock], np.int64(book.leaving[stock]), cash)
        taken += not (book.leaving[stock] and _sells_first(tape, broker, day, stock))
    equity = fen(equity) if broker.has_rules else equity

    for line in range(first, first if decisions.rebalances[day] else first + count):
        stock = decisions.stocks[line]
        if (taken + 0.5) * decisions.weights[line] > decisions.invested[line]:
            break
        if not book.is_listed[stock] and not is_barred(tape, book, day, stock):
            mark(tape, book, day, stock, tape.close)
            value = decisions.weights[line] * equity
            cash, takes_place = _buy(
                tape, broker, book, day, stock, value, decisions.prices[line], np.int64(state.ENTRY), cash
            )
            taken += takes_place

    values = np.zeros(count if decisions.rebalances[day] else 0)
    trimmed = np.zeros(len(held))
    for place in range(len(values)):
        stock = decisions.stocks[first + place]
        if not is_barred(tape, book, day, stock):
            values[place] = decisions.weights[first + place] * equity - mark(tape, book, day, stock, tape.close)
    # Sales come first, and then the smallest purchases.
    for place in ascending(values):
        stock = decisions.stocks[first + place]
        value = values[place]
        reason = np.int64(state.REBALANCE)
        if value > 0:
            cash = _buy(tape, broker, book, day, stock, value, decisions.prices[first + place], reason, cash)[0]
        elif value < 0:
            shares = -value / book.price[stock]
            terms = tape.next_terms[day, tape.boards[stock]]
            shares = in_lots(shares, terms) if broker.has_rules else shares
            if shares > 1e-9 * book.shares[stock] and not is_too_small(broker, book, stock, shares):
                cash = _sell(tape, broker, book, day, stock, shares, reason, cash)
                trimmed[np.searchsorted(held, stock)] = 0.0 if broker.fill == state.AT_CLOSE else shares

    for place in range(len(held) if broker.stop_loss or broker.trailing_stop or broker.take_profit else 0):
        stock = held[place]
        shares = book.shares[held[place]] - trimmed[place]
        if shares > 0 and (not book.leaving[stock] or broker.fill == state.AT_CLOSE):
            stop, why, target = stops(broker, book, stock, tape.next_terms[day, tape.boards[stock]])
            if stop == stop:
                _place(book, day, stock, (-1.0, shares, float(state.TRIGGER), stop, float(why), 0.0))
            if target == target:
                _place(book, day, stock, (-1.0, shares, float(state.LIMIT), target, float(state.TAKE_PROFIT), 0.0))


@kernel
def ascending(values: ndarray) -> ndarray:
    return np.argsort(values, kind="mergesort")
