"""The compiled step that trades. A backtest, tomorrow's orders and a paper account all run it.

A day has two halves. At its close the account decides on orders, and on the next day those meet the market.
"""

from stock_assets.analyzer.engine.jit import entry
from stock_assets.analyzer.trading.kernels import deciding, filling, holding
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
