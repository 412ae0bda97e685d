"""The next day as it looks on the evening before: every order fills at the last close."""

import numpy as np

from stock_assets.analyzer.panel.tradability import CAPPED_AS_ST, HAS_KNOWN_LIMITS
from stock_assets.analyzer.trading.kernels import state
from stock_assets.analyzer.trading.kernels.state import Book, Tape
from stock_assets.analyzer.trading.scripts.clock import Clock
from stock_assets.analyzer.trading.scripts.costs import Costs
from stock_assets.analyzer.trading.scripts.execution import Execution
from stock_assets.analyzer.trading.scripts.order import Order, OrderStatus
from stock_assets.analyzer.trading.scripts.quotes import Quotes
from stock_assets.analyzer.trading.tape import of_one_type

# The assumed tape has two days, and this is the one that is traded.
_TOMORROW = 1


def rehearsal_of(execution: Execution, clock: Clock, quotes: Quotes, costs: Costs) -> Execution:
    """Returns a copy of the account in which orders can be tried. It takes over those that wait for the open."""
    rehearsal = Execution(
        clock, _assumed_tape(execution.tape, clock, quotes), execution.broker, _copy(execution.book), costs
    )
    rehearsal.opened = dict(execution.opened)
    rehearsal.last_traded = dict(execution.last_traded)
    rehearsal.realized = dict(execution.realized)
    rehearsal.waiting = execution.waiting
    execution.waiting = []
    rehearsal.start_day(_TOMORROW, quotes)
    return rehearsal


def orders_to_send(rehearsal: Execution) -> list[Order]:
    """Returns the orders that the script did not take back, as they were before their assumed fills."""
    orders = [order for order in rehearsal.orders if not order.is_withdrawn]
    for order in orders:
        order.expected_cost = round(order.commission, 2) if order.filled else None
        order.status = OrderStatus.new
        order.filled = 0
        order.commission = 0.0
        order.locked_cash = 0.0
        order.matched_until = 0
    return orders


def _assumed_tape(tape: Tape, clock: Clock, quotes: Quotes) -> Tape:
    evening = clock.day - 1
    count = len(quotes.rows)
    rows = np.where(quotes.rows >= 0, np.arange(count), -1).astype(tape.row_at.dtype)
    closes = quotes.references[:-1]
    no_limits = np.full(count, np.nan)
    assumed = {
        "row_at": np.stack([rows, rows]),
        **dict.fromkeys(("open", "high", "low", "close"), closes),
        "volume": np.full(count, np.inf),
        "step": np.ones(count),
        "blocked": tape.blocked[quotes.rows] & np.int8(CAPPED_AS_ST) | np.int8(HAS_KNOWN_LIMITS),
        "up_limit": no_limits,
        "down_limit": no_limits,
        "reopened_up": np.zeros(0, bool),
        "reopened_down": np.zeros(0, bool),
        "delisted": np.full(count, _TOMORROW + 1),
        "pays_daily": np.zeros(count, bool),
        "terms": tape.next_terms[[evening, evening]],
        "dates": tape.dates[[evening, evening]],
    }
    return tape._replace(**{name: of_one_type(array) for name, array in assumed.items()})


def _copy(book: Book) -> Book:
    """The log is not needed. Nor are the lots, since the tax on a sale is not known until it is made."""
    small = {name: array.copy() for name, array in book._asdict().items() if name not in ("log", "lots", "orders")}
    small["counts"][[state.LOGGED, state.LOTS]] = 0
    small["first_lot"][:] = -1
    return Book(**small, log=np.zeros((0, len(state.LOG))), lots=np.zeros((0, len(state.LOT))), orders=book.orders)
