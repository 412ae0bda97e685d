"""The compiled step that trades. A backtest, tomorrow's orders and a paper account all run it.

A day has two halves. At its close the account decides on orders, and on the next day those meet the market. A script,
or a strategy that decides at a time of day, takes the same parts of the step one by one.
"""

import numpy as np
from numpy import ndarray

from stock_assets.analyzer.engine.jit import entry
from stock_assets.analyzer.trading.kernels import deciding, filling, holding, settling, state
from stock_assets.analyzer.trading.kernels.state import DECIDED, Book, Broker, Decisions, Minutes, Tape


@entry
def advance(
    tape: Tape, broker: Broker, decisions: Decisions, minutes: Minutes, book: Book, first: int, stop: int, end: int
) -> None:
    """Decides at each close from `first` up to `stop`, and trades on the day after if that is before `end`."""
    for day in range(first, stop):
        if book.counts[DECIDED] != day:
            deciding.decide(tape, broker, decisions, book, day)
        if day + 1 < end:
            equity = holding.open_day(tape, broker, book, day + 1)
            filling.fill(tape, broker, decisions, minutes, book, day + 1, equity)
            holding.close_day(tape, broker, book, day + 1)


@entry
def open_day(tape: Tape, broker: Broker, book: Book, day: int) -> None:
    holding.open_day(tape, broker, book, day)


@entry
def close_day(tape: Tape, broker: Broker, book: Book, day: int) -> None:
    holding.close_day(tape, broker, book, day)


@entry
def decide_and_fill(tape: Tape, so_far: Tape, broker: Broker, decisions: Decisions, book: Book, day: int) -> None:
    """Decides within the session, and trades at once. `so_far` has the prices at that time in place of the closes."""
    deciding.decide(so_far, broker, decisions, book, day)
    for order in book.orders[book.counts[state.PENDING] : book.counts[state.ORDERED]]:
        stock = np.int64(order[state.STOCK])
        side = order[state.SIDE]
        shares = order[state.SHARES]
        if order[state.REFUSAL]:
            settling.record(book, day, stock, np.int64(order[state.REFUSAL]), (side, shares))
        else:
            settling.enlist(book, stock)
            last = so_far.close[tape.row_at[day, stock]]
            filling.market_order(tape, broker, book, day, stock, side, shares, order[state.REASON], last)


@entry
def send_market_order(
    tape: Tape, broker: Broker, book: Book, day: int, stock: int, side: float, shares: float, last: float
) -> None:
    settling.enlist(book, stock)
    filling.market_order(tape, broker, book, day, stock, side, shares, np.float64(state.SCRIPT), last)


@entry
def match_waiting_order(
    tape: Tape, broker: Broker, book: Book, day: int, order: ndarray, path: ndarray, ends_at_close: bool
) -> int:
    """Returns `intraday.FILLED` if the path meets the order, and otherwise why it does not."""
    stock = np.int64(order[state.STOCK])
    first = book.counts[state.LOGGED]
    settling.enlist(book, stock)
    outcome, is_assumed = filling.waiting_order(
        tape,
        broker,
        book,
        day,
        stock,
        order[state.SIDE],
        order[state.SHARES],
        np.int64(order[state.TYPE]),
        order[state.PRICE],
        path,
        ends_at_close,
    )
    settling.annotate(book, first, np.float64(state.SCRIPT), is_assumed)
    return outcome


@entry
def log_refusal(book: Book, day: int, stock: int, refusal: int, side: float, shares: float) -> None:
    settling.record(book, day, stock, refusal, (side, shares))


@entry
def adjusted_overnight(tape: Tape, broker: Broker, day: int, order: ndarray) -> tuple[float, float]:
    return filling.adjusted(tape, broker, day, order)


@entry
def whole_lots(shares: float, terms: ndarray) -> float:
    return settling.in_lots(shares, terms)


@entry
def affordable_shares(cash: float, wanted: float, price: float, broker: Broker, terms: ndarray) -> tuple[float, float]:
    """Returns how many of the wanted shares the cash pays for, and what they cost."""
    shares = settling.affordable(cash, wanted, price, broker, terms)
    return shares, cash - settling.cash_after(cash, 1.0, shares, price, broker, terms)
