"""What happens to holdings without an order: ex-dates, delistings, and their value at each open and close."""

import numpy as np
from numpy import nan, ndarray

from stock_assets.analyzer.engine.jit import leaf
from stock_assets.analyzer.panel.bonds import FACE_VALUE
from stock_assets.analyzer.trading.kernels import state
from stock_assets.analyzer.trading.kernels.settling import acquire, enlist, fen, settle, tax_on_sale
from stock_assets.analyzer.trading.kernels.state import Book, Broker, Tape


@leaf
def mark(tape: Tape, book: Book, day: int, stock: int, prices: ndarray) -> float:
    """Updates the stock's price and returns the holding's value. A held stock with no bar keeps its last close."""
    row = tape.row_at[day, stock]
    if row >= 0:
        book.price[stock] = prices[row]
    elif book.shares[stock] == 0:
        book.price[stock] = nan
    return book.shares[stock] * book.price[stock] if book.shares[stock] else 0.0


@leaf
def ex_place(tape: Tape, row: int) -> int:
    return int(np.searchsorted(tape.ex_rows, row))


@leaf
def _ex_date(tape: Tape, broker: Broker, book: Book, day: int, stock: int) -> None:
    row = tape.row_at[day, stock]
    held = book.shares[stock]
    terms = tape.terms[day - 1, tape.boards[stock]]
    place = ex_place(tape, row)
    cash = tape.ex_cash[place]
    grown = tape.ex_shares[place]
    whole = np.floor(held * tape.ex_shares[place] + 1e-6)
    is_stock = np.isnan(terms[state.WITHHELD])
    paid = fen(held * cash)
    dividend = tape.ex_dividend[place]
    if paid > 0:
        if not is_stock:
            rate = terms[state.WITHHELD] / 100
        elif broker.taxes_on_sale:
            rate = 0.0
        else:
            rate = broker.dividend_tax
        tax = fen(fen(held * dividend) * rate)
        settle(book, broker, day, stock, state.DIVIDEND, (0.0, cash, 0.0, 0.0, 0.0, tax, fen(paid - tax)))
    if grown != 1:
        reference = book.price[stock] / tape.step[row]
        fraction = fen(max(0.0, held * grown - whole) * reference)
        settle(book, broker, day, stock, state.BONUS, (whole - held, reference, 0.0, 0.0, 0.0, 0.0, fraction))
    lot = book.first_lot[stock]
    while lot >= 0:
        for span in range(3 if is_stock else 0):
            received = book.lots[lot, state.LOT_SHARES] * dividend
            book.lots[lot, state.LOT_TAXES + span] += received * terms[state.TAX_RATES + span] / 100
        book.lots[lot, state.LOT_SHARES] *= whole / held
        lot = int(book.lots[lot, state.NEXT_LOT])
    book.entry_price[stock] /= tape.step[row]
    book.high[stock] /= tape.step[row]


@leaf
def _daily_income(tape: Tape, broker: Broker, book: Book, day: int, stock: int) -> None:
    """No table has a money fund's yield, so it earns the risk-free rate on each calendar day."""
    nights = tape.dates[day, state.DATE] - tape.dates[day - 1, state.DATE]
    per_share = FACE_VALUE * tape.risk_free[day] * nights / 365
    if per_share:
        paid = fen(book.shares[stock] * per_share)
        settle(book, broker, day, stock, state.DIVIDEND, (0.0, per_share, 0.0, 0.0, 0.0, 0.0, paid))


@leaf
def _delist(tape: Tape, broker: Broker, book: Book, day: int, stock: int) -> None:
    held = book.shares[stock]
    terms = tape.terms[day, tape.boards[stock]]
    price = tape.call_price[stock]
    if np.isnan(price):
        # A stock that is taken over, or a bond that is repaid, could have been sold at its last close.
        event = state.DELISTED
        price = book.price[stock] * (broker.recovery if tape.is_forced_off[stock] else 1.0)
        tax = tax_on_sale(tape, book, day, stock, held)
    else:
        event = state.REDEEMED
        tax = fen(held * max(0.0, price - FACE_VALUE) * terms[state.WITHHELD] / 100)
    settle(book, broker, day, stock, event, (-held, price, 0.0, 0.0, 0.0, tax, fen(held * price - tax)))


@leaf
def _merge(tape: Tape, broker: Broker, book: Book, day: int, stock: int) -> None:
    """The swap is booked as a sale and a purchase at the acquirer's open, with no fees. It waits for such an open."""
    acquirer = tape.acquirer[stock]
    held = book.shares[stock]
    ratio = tape.swap_ratio[stock]
    row = tape.row_at[day, acquirer]
    if row >= 0:
        price = tape.open[row]
        shares = np.floor(held * ratio + 1e-6)
        tax = tax_on_sale(tape, book, day, stock, held)
        value = fen(held * ratio * price)
        settle(book, broker, day, stock, state.MERGED, (-held, ratio * price, 0.0, 0.0, 0.0, tax, fen(value - tax)))
        if book.shares[acquirer] == 0:
            book.leaving[acquirer] = book.leaving[stock]
        if shares > 0:
            acquire(tape, broker, book, day, acquirer, shares, price)
            settle(book, broker, day, acquirer, state.MERGED, (shares, price, 0.0, 0.0, 0.0, 0.0, -fen(shares * price)))
            enlist(book, acquirer)


@leaf
def open_day(tape: Tape, broker: Broker, book: Book, day: int) -> float:
    """Applies what happened overnight, and returns the equity at the open."""
    before = book.counts[state.HELD]
    equity = 0.0
    for stock in book.held[: before if broker.has_rules else 0]:
        row = tape.row_at[day, stock]
        if row < 0 and day >= tape.delisted[stock] and tape.acquirer[stock] < 0:
            _delist(tape, broker, book, day, stock)
        elif row >= 0 and tape.step[row] != 1:
            _ex_date(tape, broker, book, day, stock)
        elif tape.pays_daily[stock]:
            _daily_income(tape, broker, book, day, stock)
    # New shares of an acquirer have no part in its own ex-date.
    for stock in book.held[:before]:
        if tape.acquirer[stock] >= 0 and tape.row_at[day, stock] < 0 and day >= tape.delisted[stock]:
            _merge(tape, broker, book, day, stock)
    for stock in book.held[: book.counts[state.HELD]]:
        equity += mark(tape, book, day, stock, tape.open)
    return equity + book.cash[0]


@leaf
def close_day(tape: Tape, broker: Broker, book: Book, day: int) -> None:
    value = 0.0
    count = 0
    for stock in book.held[: book.counts[state.HELD]]:
        if book.shares[stock]:
            value += mark(tape, book, day, stock, tape.close)
            row = tape.row_at[day, stock]
            if len(tape.high) and row >= 0:
                # The day's high may have come before a purchase within the day.
                seen = tape.high[row] if book.bought_in[stock] < 0 else tape.close[row]
                book.high[stock] = max(book.high[stock], seen)
            book.held[count] = stock
            count = count + 1
        else:
            book.is_listed[stock] = False
            book.leaving[stock] = state.NO_REASON
            book.first_lot[stock] = -1
        book.bought_today[stock] = 0
        book.bought_in[stock] = -1
    book.counts[state.HELD] = count
    book.daily[day, state.CASH] = book.cash[0]
    book.daily[day, state.POSITIONS] = count
    book.daily[day, state.HOLDINGS_VALUE] = fen(value) if broker.has_rules else value
