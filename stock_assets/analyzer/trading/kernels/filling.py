"""Filling the orders of the evening before at a day's prices."""

import numpy as np
from numpy import nan, ndarray

from stock_assets.analyzer.engine.jit import kernel, leaf
from stock_assets.analyzer.panel.tradability import (
    HAS_KNOWN_LIMITS,
    LIMIT_UNKNOWN,
    NARROWEST_LIMIT,
    NO_BUYING,
    NO_SELLING,
)
from stock_assets.analyzer.trading.kernels import intraday, state
from stock_assets.analyzer.trading.kernels.deciding import ascending, is_barred, stops
from stock_assets.analyzer.trading.kernels.holding import ex_place, mark
from stock_assets.analyzer.trading.kernels.intraday import CLOSE, FILLED, HIGH, LOW, OPEN
from stock_assets.analyzer.trading.kernels.settling import (
    annotate,
    enlist,
    fen,
    in_lots,
    is_too_small,
    on_tick,
    record,
    trade,
)
from stock_assets.analyzer.trading.kernels.state import SAME, Book, Broker, Decisions, Minutes, Tape

# A purchase at the close or at the mean price has no place among the minute bars.
_LATE = 1_000_000


@leaf
def _limit(tape: Tape, broker: Broker, row: int, side: float) -> float:
    """Returns the upper limit for a purchase and the lower for a sale. An unknown one is taken at its narrowest."""
    if not broker.has_rules:
        return nan
    if tape.blocked[row] & HAS_KNOWN_LIMITS:
        return tape.up_limit[row] if side > 0 else tape.down_limit[row]
    narrowest = fen(tape.close[row - 1] / tape.step[row] * (1 + side * NARROWEST_LIMIT))
    return max(narrowest, tape.high[row]) if side > 0 else min(narrowest, tape.low[row])


@leaf
def _slipped(tape: Tape, broker: Broker, row: int, side: float, quote: float) -> float:
    price = quote * (1 + side * broker.slippage)
    limit = _limit(tape, broker, row, side)
    return limit if side * (price - limit) > 0 else price


@leaf
def _at_limit(tape: Tape, row: int, side: float) -> int:
    if not tape.blocked[row] & HAS_KNOWN_LIMITS:
        return state.AT_UNKNOWN
    return state.AT_UPPER if side > 0 else state.AT_LOWER


@leaf
def market_order(
    tape: Tape, broker: Broker, book: Book, day: int, stock: int, side: float, shares: float, reason: float, last: float
) -> None:
    """`last` is the price at the order's time within the session. With NaN, it is filled as `broker.fill` says."""
    row = tape.row_at[day, stock]
    first = book.counts[state.LOGGED]
    refusal = 0
    quote = nan
    is_assumed = False
    if row < 0:
        refusal = state.SUSPENDED
    elif broker.fill == state.AT_OPEN:
        quote = tape.open[row]
        if broker.has_rules and tape.blocked[row] & (NO_BUYING if side > 0 else NO_SELLING):
            if tape.blocked[row] & LIMIT_UNKNOWN:
                refusal = state.AT_UNKNOWN
            elif side > 0:
                refusal = state.AT_UPPER
            else:
                refusal = state.AT_LOWER
    else:
        last = tape.close[row] if np.isnan(last) else last
        quote = last if broker.fill == state.AT_CLOSE else tape.amount[row] / tape.volume[row]
        if side * (_limit(tape, broker, row, side) - last) <= SAME:
            refusal = _at_limit(tape, row, side)
        elif broker.fill == state.AT_VWAP:
            # Rounding can put a mean a little outside its bar. One that is far outside, or absent, says nothing.
            is_assumed = not tape.low[row] * 0.995 <= quote <= tape.high[row] * 1.005
            worst = tape.high[row] if side > 0 else tape.low[row]
            quote = worst if is_assumed else min(max(quote, tape.low[row]), tape.high[row])
    if refusal:
        record(book, day, stock, refusal, (side, shares))
    else:
        if side > 0 and broker.fill != state.AT_OPEN and book.shares[stock] == 0:
            book.bought_in[stock] = _LATE
        price = _slipped(tape, broker, row, side, quote)
        trade(tape, broker, book, day, stock, side * shares, price, quote, broker.fill_cap)
    annotate(book, first, reason, is_assumed or refusal > state.SUSPENDED)


@leaf
def _order_of_value(tape: Tape, broker: Broker, book: Book, day: int, stock: int, value: float, reason: int) -> None:
    terms = tape.terms[day, tape.boards[stock]]
    side = 1.0 if value > 0 else -1.0
    sells_all = reason > state.ENTRY
    wanted = book.shares[stock] if sells_all else abs(value) / book.price[stock]
    if broker.has_rules and not sells_all and wanted == wanted:
        if in_lots(wanted, terms) == 0 and book.shares[stock] == 0:
            record(book, day, stock, state.BELOW_LOT, (side, np.floor(wanted)))
        wanted = in_lots(wanted, terms)
    if not wanted <= 1e-9 * book.shares[stock] and not is_too_small(broker, book, stock, wanted):
        market_order(tape, broker, book, day, stock, side, wanted, float(reason), np.float64(nan))


@kernel
def _size_at_open(tape: Tape, broker: Broker, decisions: Decisions, book: Book, day: int, equity: float) -> None:
    """Trades the evening's decisions, with the shares counted anew from the prices at the open."""
    lines = range(decisions.offsets[day - 1], decisions.offsets[day])
    held = book.held[: book.counts[state.HELD]]
    is_rebalance = decisions.rebalances[day - 1]
    count = 0
    traded = np.empty(len(lines) + len(held), np.int64)
    values = np.empty(len(lines) + len(held))
    if is_rebalance:
        for line in lines:
            stock = decisions.stocks[line]
            if not is_barred(tape, book, day - 1, stock):
                values[count] = decisions.weights[line] * equity - mark(tape, book, day, stock, tape.open)
                traded[count] = stock
                count = count + 1
    for stock in held:
        if book.leaving[stock] and book.shares[stock]:
            traded[count] = stock
            values[count] = -book.shares[stock] * book.price[stock]
            count = count + 1
    # Sales come first, and then the smallest purchases.
    for place in ascending(values[:count]):
        reason = book.leaving[traded[place]] or state.REBALANCE
        _order_of_value(tape, broker, book, day, traded[place], values[place], np.int64(reason))
    for stock in traded[:count]:
        enlist(book, stock)
    taken = 0
    for stock in held:
        taken += book.shares[stock] != 0
    if not is_rebalance:
        for line in lines:
            if (taken + 0.5) * decisions.weights[line] > decisions.invested[line]:
                break
            stock = decisions.stocks[line]
            if not book.is_listed[stock] and not is_barred(tape, book, day - 1, stock):
                mark(tape, book, day, stock, tape.open)
                value = decisions.weights[line] * equity
                least = tape.terms[day, tape.boards[stock], state.MIN_BUY]
                _order_of_value(tape, broker, book, day, stock, value, np.int64(state.ENTRY))
                enlist(book, stock)
                # Other refusals are not known until the open, too late to order another stock.
                taken += not (broker.has_rules and value / book.price[stock] + 1e-7 < least)


@leaf
def adjusted(tape: Tape, broker: Broker, day: int, order: ndarray) -> tuple[float, float]:
    """Returns an order's shares and price, adjusted if the day is an ex-date."""
    stock = int(order[state.STOCK])
    shares = order[state.SHARES]
    price = order[state.PRICE]
    row = tape.row_at[day, stock]
    if not broker.has_rules or row < 0 or tape.step[row] == 1:
        return shares, price
    terms = tape.terms[day, tape.boards[stock]]
    limit = _limit(tape, broker, row, order[state.SIDE])
    price = on_tick(price / tape.step[row], 0.0, broker, terms)
    # Rounding twice must not move an order off the limit at which it was placed.
    price = limit if abs(price - limit) < terms[state.TICK] + SAME else price
    return in_lots(shares * tape.ex_shares[ex_place(tape, row)], terms), price


@kernel
def _path(tape: Tape, minutes: Minutes, row: int, stock: int, spare: ndarray) -> ndarray:
    if len(minutes.offsets) and minutes.offsets[stock] < minutes.offsets[stock + 1]:
        return minutes.bars[minutes.offsets[stock] : minutes.offsets[stock + 1]]
    spare[0, OPEN] = tape.open[row]
    spare[0, HIGH] = tape.high[row]
    spare[0, LOW] = tape.low[row]
    spare[0, CLOSE] = tape.close[row]
    return spare


@leaf
def waiting_order(
    tape: Tape,
    broker: Broker,
    book: Book,
    day: int,
    stock: int,
    side: float,
    shares: float,
    kind: int,
    price: float,
    path: ndarray,
    ends_at_close: bool,
) -> tuple[int, bool]:
    """Fills a limit or a trigger order if the path meets it. Returns the outcome, and whether that is assumed."""
    row = tape.row_at[day, stock]
    limit = _limit(tape, broker, row, side)
    reopenings = tape.reopened_up if side > 0 else tape.reopened_down
    reopened = ends_at_close and len(reopenings) > 0 and reopenings[row]
    if kind == state.LIMIT:
        other = _limit(tape, broker, row, -side) if broker.has_rules and tape.blocked[row] & HAS_KNOWN_LIMITS else nan
        outcome, quote, place, is_assumed = intraday.limit_order(path, side, price, limit, other, reopened)
        paid = side * min(side * price, side * _slipped(tape, broker, row, side, quote))
    else:
        outcome, quote, place, is_assumed = intraday.trigger_order(path, side, price, limit, reopened)
        paid = _slipped(tape, broker, row, side, quote)
    if outcome == FILLED:
        if book.shares[stock] == 0 and (place > 0 or quote != path[0, OPEN]):
            book.bought_in[stock] = place
        trade(tape, broker, book, day, stock, side * shares, paid, quote, broker.day_cap)
    return outcome, is_assumed


@kernel
def _buy_within_day(
    tape: Tape, broker: Broker, minutes: Minutes, book: Book, day: int, order: ndarray, spare: ndarray
) -> None:
    stock = int(order[state.STOCK])
    first = book.counts[state.LOGGED]
    row = tape.row_at[day, stock]
    shares, price = adjusted(tape, broker, day, order)
    outcome = state.SUSPENDED
    is_assumed = False
    if row >= 0:
        path = _path(tape, minutes, row, stock, spare)
        kind = np.int64(order[state.TYPE])
        outcome, is_assumed = waiting_order(
            tape, broker, book, day, stock, 1.0, shares, kind, price, path, np.bool_(True)
        )
    if outcome != FILLED:
        record(book, day, stock, _at_limit(tape, row, 1.0) if outcome == state.AT_UPPER else outcome, (1.0, shares))
    annotate(book, first, order[state.REASON], is_assumed)


@leaf
def _sell_within_day(
    tape: Tape,
    broker: Broker,
    book: Book,
    day: int,
    stock: int,
    path: ndarray,
    prices: tuple[float, int, float],
    is_doubtful: bool,
) -> None:
    """Sells a holding if its stop or its target is met. What cannot be sold today is ordered again tomorrow."""
    row = tape.row_at[day, stock]
    stop, reason, target = prices
    first = book.counts[state.LOGGED]
    up = _limit(tape, broker, row, 1.0) if broker.has_rules and tape.blocked[row] & HAS_KNOWN_LIMITS else nan
    reopened = len(tape.reopened_down) > 0 and tape.reopened_down[row]
    meeting, is_stop = intraday.stop_or_target(path, stop, target, _limit(tape, broker, row, -1.0), up, reopened)
    outcome, quote, place, is_assumed = meeting
    if outcome == state.NOT_REACHED:
        return
    shares = book.shares[stock] - (0.0 if tape.is_same_day[stock] else book.bought_today[stock])
    reason = reason if is_stop else state.TAKE_PROFIT
    if outcome != state.ONLY_TOUCHED:
        book.leaving[stock] = reason
    if outcome == FILLED:
        price = _slipped(tape, broker, row, -1.0, quote)
        trade(tape, broker, book, day, stock, -shares, price if is_stop else max(price, target), quote, broker.day_cap)
    else:
        record(book, day, stock, _at_limit(tape, row, -1.0) if outcome == state.AT_LOWER else outcome, (-1.0, shares))
    annotate(book, first, float(reason), is_assumed or (is_doubtful and is_stop and place == 0))


@kernel
def _stops_on_day_of_purchase(
    tape: Tape, broker: Broker, minutes: Minutes, book: Book, day: int, stock: int, spare: ndarray
) -> None:
    path = _path(tape, minutes, tape.row_at[day, stock], stock, spare)
    place = book.bought_in[stock]
    prices = stops(broker, book, stock, tape.terms[day, tape.boards[stock]])
    is_doubtful = False
    if place >= 0:
        # Of the bar of the purchase, the low is taken to have come afterwards, and the high before.
        path = path[place:].copy()
        paid = book.entry_price[stock]
        path[0, OPEN], path[0, HIGH] = paid, max(paid, path[0, CLOSE])
        is_doubtful = broker.buy_type == state.TRIGGER and path[0, CLOSE] > prices[0] + SAME
    _sell_within_day(tape, broker, book, day, stock, path, prices, is_doubtful)


@leaf
def _market_orders(tape: Tape, broker: Broker, book: Book, day: int, pending: ndarray) -> None:
    for order in pending:
        stock = int(order[state.STOCK])
        side = order[state.SIDE]
        reason = order[state.REASON]
        if order[state.REFUSAL]:
            record(book, day, stock, int(order[state.REFUSAL]), (side, order[state.SHARES]))
            annotate(book, book.counts[state.LOGGED] - 1, reason, np.bool_(False))
        elif order[state.TYPE] < state.LIMIT and side > 0 and book.leaving[stock]:
            record(book, day, stock, state.STOPPED_OUT, (side, order[state.SHARES]))
        elif order[state.TYPE] < state.LIMIT:
            shares = book.shares[stock] if reason > state.ENTRY else adjusted(tape, broker, day, order)[0]
            shares = shares if side > 0 else min(shares, book.shares[stock])
            if shares > 0:
                enlist(book, stock)
                market_order(tape, broker, book, day, stock, side, shares, reason, np.float64(nan))


@kernel
def _stop_orders(
    tape: Tape, broker: Broker, minutes: Minutes, book: Book, day: int, pending: ndarray, spare: ndarray
) -> None:
    """A holding's stop comes just before its target in the list, and the first to be met cancels the other."""
    stop = nan
    reason = state.STOP_LOSS
    for line in range(len(pending)):
        order = pending[line]
        stock = int(pending[line, state.STOCK])
        target = nan
        if order[state.SIDE] > 0 or order[state.TYPE] < state.LIMIT:
            continue
        if order[state.TYPE] == state.LIMIT:
            target = adjusted(tape, broker, day, order)[1]
        else:
            stop = adjusted(tape, broker, day, order)[1]
            reason = int(order[state.REASON])
            if line + 1 < len(pending) and pending[line + 1, state.STOCK] == stock:
                continue
        row = tape.row_at[day, stock]
        if row >= 0 and book.shares[stock] and (tape.low[row] <= stop + SAME or tape.high[row] >= target - SAME):
            path = _path(tape, minutes, row, stock, spare)
            _sell_within_day(tape, broker, book, day, stock, path, (stop, reason, target), np.bool_(False))
        stop = nan


@kernel
def fill(
    tape: Tape, broker: Broker, decisions: Decisions, minutes: Minutes, book: Book, day: int, equity: float
) -> None:
    """Goes through the day in order. What a stop brings in is too uncertain to pay for a purchase within the day."""
    pending = book.orders[book.counts[state.PENDING] : book.counts[state.ORDERED]]
    spare = np.empty((1, 4))
    if broker.sizes_at_open:
        _size_at_open(tape, broker, decisions, book, day, equity)
    elif broker.fill == state.AT_OPEN:
        _market_orders(tape, broker, book, day, pending)
    if broker.buy_type >= state.LIMIT:
        for order in pending:
            if order[state.SIDE] > 0 and not order[state.REFUSAL]:
                enlist(book, int(order[state.STOCK]))
                _buy_within_day(tape, broker, minutes, book, day, order, spare)
    # An order at the mean price has been running since the open, so no stop can call it back.
    if broker.fill == state.AT_VWAP:
        _market_orders(tape, broker, book, day, pending)
    if broker.stop_loss or broker.trailing_stop or broker.take_profit:
        _stop_orders(tape, broker, minutes, book, day, pending, spare)
        for stock in book.held[: book.counts[state.HELD]]:
            is_new = book.shares[stock] > 0 and book.entered[stock] == tape.dates[day, state.TRADING_DAYS]
            if is_new and tape.is_same_day[stock] and book.bought_in[stock] != _LATE:
                _stops_on_day_of_purchase(tape, broker, minutes, book, day, stock, spare)
    if broker.fill == state.AT_CLOSE:
        _market_orders(tape, broker, book, day, pending)
