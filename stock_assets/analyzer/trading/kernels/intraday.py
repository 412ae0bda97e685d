"""Where an order that waits for a price meets a day's path.

A path is the day's minute bars, or else its one daily bar. Within a bar the order of the high and the low is unknown,
and so is an order's place in the queue at its price. There the worse case is taken, and marked as assumed.
"""

from numpy import nan, ndarray

from stock_assets.analyzer.engine.jit import leaf
from stock_assets.analyzer.trading.kernels import state
from stock_assets.analyzer.trading.kernels.state import SAME

OPEN, HIGH, LOW, CLOSE = range(4)
# The outcome is FILLED or a refusal. With it go the price, the place of the bar, and whether it is assumed.
Meeting = tuple[int, float, int, bool]
FILLED = 0


@leaf
def _queue_clears(path: ndarray, place: int, side: float, limit: float) -> bool:
    """Tells whether the price certainly left a limit after reaching it. Its whole queue was then filled."""
    away = LOW if side > 0 else HIGH
    if side * (limit - path[place, CLOSE]) > SAME:
        return True
    first = place if side * (limit - path[place, OPEN]) <= SAME else place + 1
    has_left = False
    for later in range(first, len(path)):
        has_left |= side * (limit - path[later, away]) > SAME
    return has_left


@leaf
def _at_market(path: ndarray, place: int, side: float, price: float, limit: float, reopened: bool) -> Meeting:
    """`reopened` says that the price is known to have left the limit, though the bars may not show it."""
    if side * (limit - price) <= SAME and not reopened and not _queue_clears(path, place, side, limit):
        return state.AT_UPPER if side > 0 else state.AT_LOWER, nan, place, True
    return FILLED, price, place, False


@leaf
def trigger_order(path: ndarray, side: float, price: float, limit: float, reopened: bool) -> Meeting:
    """A purchase goes to the market when the price rises to its own, and a sale when the price falls to it."""
    for place in range(len(path)):
        if side * (path[place, HIGH if side > 0 else LOW] - price) >= -SAME:
            return _at_market(path, place, side, side * max(side * price, side * path[place, OPEN]), limit, reopened)
    return state.NOT_REACHED, nan, len(path), False


@leaf
def limit_order(path: ndarray, side: float, price: float, limit: float, other_limit: float, reopened: bool) -> Meeting:
    """An order is filled at an open that is as good as its price, or when the market trades through that price."""
    if side * (price - path[0, OPEN]) >= -SAME:
        return _at_market(path, 0, side, path[0, OPEN], limit, reopened)
    is_touched = False
    for place in range(len(path)):
        beyond = side * (price - path[place, LOW if side > 0 else HIGH])
        # A bar that ends at the other limit has more on offer there than anyone takes.
        if beyond > SAME or (beyond >= -SAME and side * (path[place, CLOSE] - other_limit) <= SAME):
            return FILLED, price, place, False
        is_touched |= beyond >= -SAME
    return state.ONLY_TOUCHED if is_touched else state.NOT_REACHED, nan, len(path), is_touched


@leaf
def stop_or_target(
    path: ndarray, stop: float, target: float, down: float, up: float, reopened: bool
) -> tuple[Meeting, bool]:
    """Returns what becomes of a holding's two orders, and whether it is the stop that comes first."""
    stopped = trigger_order(path, -1.0, stop, down, reopened)
    taken = limit_order(path, -1.0, target, down, up, reopened)
    place = stopped[2]
    if place == len(path) or taken[2] < place or (taken[2] == place and path[place, OPEN] >= target - SAME):
        return taken, False
    is_assumed = stopped[3] or (path[place, HIGH] >= target - SAME and path[place, OPEN] > stop + SAME)
    return (stopped[0], stopped[1], place, is_assumed), True
