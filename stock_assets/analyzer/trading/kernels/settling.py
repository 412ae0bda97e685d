"""Lots, fees and tax, and entering a trade in the book."""

import numpy as np
from numpy import ndarray

from stock_assets.analyzer.engine.jit import entry, leaf
from stock_assets.analyzer.panel.tradability import CAPPED_AS_ST
from stock_assets.analyzer.trading.kernels import state
from stock_assets.analyzer.trading.kernels.state import Book, Broker, Tape

_LARGE_CHANGE = 0.25


@leaf
def fen(yuan: float) -> float:
    return np.floor(yuan * 100 + 0.500001) / 100


@leaf
def on_tick(price: float, direction: float, broker: Broker, terms: ndarray) -> float:
    """Rounds a price up to a tick if `direction` is 1, down if it is -1, and to the nearest if it is 0."""
    if not broker.has_rules:
        return price
    ticks = np.rint(1 / terms[state.TICK])
    if direction == 0:
        return np.floor(price * ticks + 0.500001) / ticks
    return direction * np.ceil(direction * price * ticks - 1e-6) / ticks


@leaf
def in_lots(shares: float, terms: ndarray) -> float:
    least = terms[state.MIN_BUY]
    step = terms[state.BUY_STEP]
    return least + np.floor((shares - least) / step + 1e-9) * step if shares + 1e-7 >= least else 0.0


@leaf
def is_too_small(broker: Broker, book: Book, stock: int, shares: float) -> bool:
    """Tells whether a top-up or a trim is not worth its commission. A large change of a small holding always is."""
    return shares * book.price[stock] < broker.min_trade and shares < _LARGE_CHANGE * book.shares[stock]


@leaf
def record(book: Book, day: int, stock: int, event: int, values: tuple[float, ...]) -> None:
    line = book.counts[state.LOGGED]
    book.counts[state.LOGGED] += 1
    if line < len(book.log):
        book.log[line, state.LOG_DAY] = day
        book.log[line, state.LOG_STOCK] = stock
        book.log[line, state.LOG_EVENT] = event
        for place in range(len(values)):
            book.log[line, 3 + place] = values[place]


@leaf
def annotate(book: Book, first: int, reason: float, is_assumed: bool) -> None:
    """Gives the lines of the log from `first` on their order's reason, and says if they rest on an assumption."""
    for line in range(first, min(book.counts[state.LOGGED], len(book.log))):
        book.log[line, state.LOG_REASON] = reason
        book.log[line, state.LOG_IS_ASSUMED] = is_assumed


@leaf
def settle(book: Book, broker: Broker, day: int, stock: int, event: int, values: tuple[float, ...]) -> None:
    """Updates the position and the cash, and logs the event. `values` are the columns of SETTLEMENT."""
    book.shares[stock] += values[0]
    book.cash[0] = fen(book.cash[0] + values[6]) if broker.has_rules else book.cash[0] + values[6]
    record(book, day, stock, event, (book.shares[stock], *values))


@leaf
def enlist(book: Book, stock: int) -> None:
    if not book.is_listed[stock]:
        book.held[book.counts[state.HELD]] = stock
        book.is_listed[stock] = True
        book.counts[state.HELD] += 1


@leaf
def acquire(tape: Tape, broker: Broker, book: Book, day: int, stock: int, shares: float, price: float) -> None:
    """Notes the price and the day of shares that are about to be settled."""
    held = book.shares[stock]
    if held:
        book.entry_price[stock] = (held * book.entry_price[stock] + shares * price) / (held + shares)
    else:
        book.entry_price[stock] = price
        book.high[stock] = price
        book.entered[stock] = tape.dates[day, state.TRADING_DAYS]
    if broker.taxes_on_sale:
        lot = book.counts[state.LOTS]
        book.counts[state.LOTS] += 1
        if lot < len(book.lots):
            book.lots[lot, state.LOT_SHARES] = shares
            book.lots[lot, state.NEXT_LOT] = -1
            book.lots[lot, state.MONTH_ENDS] = tape.dates[day, state.A_MONTH_LATER]
            book.lots[lot, state.YEAR_ENDS] = tape.dates[day, state.A_YEAR_LATER]
            if book.first_lot[stock] < 0:
                book.first_lot[stock] = lot
            else:
                book.lots[book.last_lot[stock], state.NEXT_LOT] = lot
            book.last_lot[stock] = lot


@leaf
def tax_on_sale(tape: Tape, book: Book, day: int, stock: int, shares: float) -> float:
    """Takes the shares from the oldest lots, and returns the tax on the dividends that they were paid."""
    tax = 0.0
    today = tape.dates[day, state.DATE]
    while shares > 1e-6 and book.first_lot[stock] >= 0:
        lot = book.lots[book.first_lot[stock]]
        sold = min(shares, lot[state.LOT_SHARES])
        part = sold / lot[state.LOT_SHARES]
        tax += part * lot[state.LOT_TAXES + int(today > lot[state.MONTH_ENDS]) + int(today > lot[state.YEAR_ENDS])]
        for place in range(state.LOT_TAXES, state.LOT_TAXES + 3):
            lot[place] *= 1 - part
        lot[state.LOT_SHARES] -= sold
        shares -= sold
        if lot[state.LOT_SHARES] < 1e-6:
            book.first_lot[stock] = lot[state.NEXT_LOT]
    return fen(tax)


@leaf
def bill(shares: float, price: float, broker: Broker, terms: ndarray, tax: float) -> tuple[float, ...]:
    value = abs(shares) * price
    side = np.sign(shares)
    if not broker.has_rules:
        return shares, price, value * broker.commission, 0.0, 0.0, 0.0, -value * (side + broker.commission)
    value = fen(value)
    commission = max(broker.min_commission, fen(value * broker.commission))
    duty = fen(value * (terms[state.BUYERS_DUTY] if shares > 0 else terms[state.SELLERS_DUTY]) / 100)
    transfer = fen(value * terms[state.TRANSFER_PCT] / 100 + abs(shares) * terms[state.TRANSFER_PER_SHARE])
    return shares, price, commission, duty, transfer, tax, fen(-side * value - commission - duty - transfer - tax)


@leaf
def _next_order(shares: float, broker: Broker, terms: ndarray) -> float:
    """Returns how many of the shares go in one order. The exchange refuses a larger one, so the rest go in others."""
    if not broker.has_rules or shares <= terms[state.MAX_ORDER]:
        return shares
    return min(
        shares, max(terms[state.MIN_BUY], in_lots(min(terms[state.MAX_ORDER], shares - terms[state.MIN_BUY]), terms))
    )


@leaf
def cash_after(cash: float, side: float, shares: float, price: float, broker: Broker, terms: ndarray) -> float:
    while shares > 0 and cash >= -1e-7:
        part = _next_order(shares, broker, terms)
        cash = cash + bill(side * part, price, broker, terms, 0.0)[6]
        shares = shares - part
    return cash


@leaf
def affordable(cash: float, wanted: float, price: float, broker: Broker, terms: ndarray) -> float:
    if cash_after(cash, 1.0, wanted, price, broker, terms) >= -1e-7:
        return wanted
    if not broker.has_rules:
        return max(0.0, cash) / (price * (1 + broker.commission))
    shares = in_lots(min(wanted, cash / (price * (1 + broker.commission + terms[state.TRANSFER_PCT] / 100))) + 1, terms)
    while shares > 0 and cash_after(cash, 1.0, shares, price, broker, terms) < -1e-7:
        shares = in_lots(shares - 1, terms)
    return shares


@leaf
def most_to_buy(tape: Tape, broker: Broker, row: int, terms: ndarray) -> float:
    """Returns how many shares the exchange lets one investor buy in a day, by the stock's status on this bar."""
    is_capped = broker.has_rules and row >= 0 and tape.blocked[row] & CAPPED_AS_ST
    return terms[state.MAX_ST_PURCHASE] if is_capped else np.inf


@leaf
def trade(
    tape: Tape, broker: Broker, book: Book, day: int, stock: int, wanted: float, price: float, quote: float, cap: float
) -> None:
    """Trades as many shares as the cash and `cap` of the volume allow. `quote` is the price before slippage."""
    row = tape.row_at[day, stock]
    terms = tape.terms[day, tape.boards[stock]]
    side = np.sign(wanted)
    shares = abs(wanted)
    if broker.has_rules and shares > tape.volume[row] * cap:
        shares = in_lots(tape.volume[row] * cap, terms)
        record(book, day, stock, state.CAPPED, (side, abs(wanted) - shares))
    most = most_to_buy(tape, broker, row, terms)
    if side > 0 and shares > most:
        record(book, day, stock, state.ST_CAP, (side, shares - most))
        shares = most
    if side > 0 and shares > 0:
        wanted = shares
        shares = affordable(book.cash[0], shares, price, broker, terms)
        if shares != wanted:
            record(book, day, stock, state.NO_CASH, (side, wanted - shares))
    while shares > 1e-8:
        part = _next_order(shares, broker, terms)
        tax = 0.0
        if side > 0:
            acquire(tape, broker, book, day, stock, part, price)
            book.bought_today[stock] += part
        elif broker.taxes_on_sale:
            tax = tax_on_sale(tape, book, day, stock, part)
        settle(
            book,
            broker,
            day,
            stock,
            state.BUY if side > 0 else state.SELL,
            bill(side * part, price, broker, terms, tax),
        )
        if book.counts[state.LOGGED] <= len(book.log):
            book.log[book.counts[state.LOGGED] - 1, state.LOG_SLIPPAGE] = part * abs(price - quote)
        shares -= part


@entry
def expected_fees(shares: ndarray, prices: ndarray, broker: Broker, terms: ndarray) -> ndarray:
    """Returns the commission, duty and transfer fee of each order. A sale has negative shares."""
    fees = np.zeros(len(shares))
    for line in range(len(shares)):
        left = abs(shares[line])
        while left > 0:
            part = _next_order(left, broker, terms[line])
            billed = bill(np.sign(shares[line]) * part, prices[line], broker, terms[line], 0.0)
            fees[line] = fen(fees[line] + billed[2] + billed[3] + billed[4])
            left = left - part
    return fees
