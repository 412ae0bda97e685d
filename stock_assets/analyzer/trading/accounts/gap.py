"""Why a strategy's real equity is not its paper account's.

Each cause has the cash and the shares by which it has parted the two accounts. A later difference the other way closes
an earlier one first, so a purchase that was made late costs its cause just the move of the price in between.
"""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import date

from stock_assets.analyzer.trading.accounts.sub_account import FUNDING, Movement, SubAccount
from stock_assets.datasets.accounts import TRADES

CAUSES = ("missed_orders", "partial_fills", "price", "fees", "unordered_trades", "sizing", "income", "funding")
MISSED, PARTIAL, PRICE, FEES, UNORDERED, SIZING, INCOME, FUNDED = CAUSES


@dataclass(frozen=True)
class Paper:
    """A paper account from the close of its first day that is compared."""

    first_day: date
    cash: float
    shares: dict[str, float]
    # These came after that close.
    movements: list[Movement]
    last_prices: dict[str, float]
    last_equity: float


@dataclass
class Difference:
    day: date
    symbol: str | None
    cause: str
    # The real account got this many shares more than the paper one. `open_shares` of them are still there.
    shares: float = 0
    open_shares: float = 0
    cash: float = 0


@dataclass
class Gap:
    differences: list[Difference] = field(default_factory=list)
    _open: dict[str, list[Difference]] = field(default_factory=lambda: defaultdict(list))

    def add_cash(self, day: date, symbol: str | None, cause: str, cash: float) -> None:
        if abs(cash) > 1e-6:
            self.differences.append(Difference(day, symbol, cause, cash=cash))

    def add_shares(self, day: date, symbol: str, cause: str, shares: float, price: float) -> None:
        for earlier in self._open[symbol]:
            if earlier.open_shares * shares < 0:
                closed = math.copysign(min(abs(earlier.open_shares), abs(shares)), shares)
                earlier.open_shares += closed
                earlier.cash -= closed * price
                shares -= closed
        self._open[symbol] = [earlier for earlier in self._open[symbol] if abs(earlier.open_shares) > 1e-9]
        if abs(shares) > 1e-9:
            self.differences.append(Difference(day, symbol, cause, shares, shares, -shares * price))
            self._open[symbol].append(self.differences[-1])

    def distribute(self, symbol: str, new_shares: float, cash: float) -> tuple[float, float]:
        """Gives each open difference so much for each of its shares. Returns the shares and the cash given."""
        held = sum(difference.open_shares for difference in self._open[symbol])
        for difference in self._open[symbol]:
            difference.cash += difference.open_shares * cash
            difference.open_shares *= 1 + new_shares
        return held * new_shares, held * cash


def gap_of(sub: SubAccount, paper: Paper, real_prices: dict[str, float], last_day: date) -> list[Difference]:
    """Returns the differences, each with its final worth as its `cash`. They add up to the gap."""
    gap = Gap()
    start = paper.first_day
    real_shares: dict[str, float] = defaultdict(float)
    paper_shares = defaultdict(float, paper.shares)
    earlier = [movement for movement in sub.movements if movement.day <= start]
    _add_to(real_shares, earlier)
    gap.add_cash(start, None, FUNDED, sum(movement.cash for movement in earlier) - paper.cash)
    for held in sorted(real_shares.keys() | paper_shares.keys()):
        gap.add_shares(start, held, FUNDED, real_shares[held] - paper_shares[held], 0)

    real = _by_day_and_symbol([movement for movement in sub.movements if movement.day > start])
    on_paper = _by_day_and_symbol(paper.movements)
    for day, symbol in sorted(real.keys() | on_paper.keys()):
        ours = real[day, symbol]
        theirs = on_paper[day, symbol]
        gap.add_cash(day, symbol or None, FEES, _fees(theirs) - _fees(ours))
        _compare_others(gap, day, symbol, ours, theirs, real_shares[symbol], paper_shares[symbol])
        for side in TRADES:
            _compare_trades(gap, sub, (day, symbol, side), ours, theirs)
        _add_to(real_shares, ours)
        _add_to(paper_shares, theirs)

    prices = paper.last_prices | real_prices
    for difference in gap.differences:
        difference.cash += difference.open_shares * prices.get(difference.symbol or "", 0)
    for held, price in paper.last_prices.items():
        # The paper account keeps the close that it saw, though that may have been corrected since.
        gap.add_cash(last_day, held, PRICE, paper_shares[held] * (prices[held] - price))
    return gap.differences


def parts_of(differences: list[Difference], total: float) -> dict[str, float]:
    """Rounds each cause's part to the fen. Both equities are rounded too, so the largest part takes up a fen or two."""
    parts = {cause: round(sum(each.cash for each in differences if each.cause == cause), 2) + 0.0 for cause in CAUSES}
    rounding = round(total - sum(parts.values()), 2)
    assert abs(rounding) <= 0.01 * len(CAUSES), "The causes do not add up to the gap."
    largest = max(parts, key=lambda cause: abs(parts[cause]))
    return parts | {largest: round(parts[largest] + rounding, 2)}


def _by_day_and_symbol(movements: list[Movement]) -> dict[tuple[date, str], list[Movement]]:
    grouped = defaultdict(list)
    for movement in movements:
        grouped[movement.day, movement.symbol or ""].append(movement)
    return grouped


def _add_to(shares: dict[str, float], movements: list[Movement]) -> None:
    for movement in movements:
        if movement.symbol:
            shares[movement.symbol] += movement.shares


def _fees(movements: list[Movement]) -> float:
    return sum(-movement.cash if movement.kind in ("dividend_tax", "fee") else movement.fees for movement in movements)


def _totals(movements: list[Movement]) -> tuple[float, float]:
    """Returns their shares, and their cash before fees."""
    return sum(movement.shares for movement in movements), sum(movement.cash + movement.fees for movement in movements)


def _compare_others(
    gap: Gap, day: date, symbol: str, ours: list[Movement], theirs: list[Movement], real_held: float, paper_held: float
) -> None:
    """A dividend on shares that only one account held belongs to the cause of that."""
    is_apart = (*TRADES, FUNDING, "dividend_tax", "fee")
    real_shares, real_cash = _totals([movement for movement in ours if movement.kind not in is_apart])
    paper_shares, paper_cash = _totals([movement for movement in theirs if movement.kind not in is_apart])
    given_shares = given_cash = 0.0
    if paper_held and (paper_shares or paper_cash):
        given_shares, given_cash = gap.distribute(symbol, paper_shares / paper_held, paper_cash / paper_held)
    elif real_held and not paper_held:
        given_shares, given_cash = gap.distribute(symbol, real_shares / real_held, real_cash / real_held)
    gap.add_shares(day, symbol, INCOME, real_shares - paper_shares - given_shares, 0)
    gap.add_cash(day, symbol or None, INCOME, real_cash - paper_cash - given_cash)
    funded_shares, funded_cash = _totals([movement for movement in ours if movement.kind == FUNDING])
    gap.add_shares(day, symbol, FUNDED, funded_shares, 0)
    gap.add_cash(day, symbol or None, FUNDED, funded_cash)


def _compare_trades(
    gap: Gap, sub: SubAccount, key: tuple[date, str, str], ours: list[Movement], theirs: list[Movement]
) -> None:
    day, symbol, side = key
    sign = 1 if side == "buy" else -1
    trades = [movement for movement in ours if movement.kind == side]
    filled, price = _size_and_price([trade for trade in trades if trade.order_type])
    unordered, unordered_price = _size_and_price([trade for trade in trades if not trade.order_type])
    wanted, paper_price = _size_and_price([movement for movement in theirs if movement.kind == side])
    gap.add_cash(day, symbol, PRICE, sign * min(filled, wanted) * (paper_price - price))

    lacking = max(0, wanted - filled)
    was_asked = day in sub.days_with_orders
    unfilled = min(lacking, max(0, sub.listed.get(key, 0) - filled)) if was_asked else lacking
    gap.add_shares(day, symbol, SIZING, -sign * (lacking - unfilled), paper_price)
    gap.add_shares(day, symbol, PARTIAL if filled else MISSED, -sign * unfilled, paper_price)
    gap.add_shares(day, symbol, SIZING, sign * max(0, filled - wanted), price)
    gap.add_shares(day, symbol, UNORDERED, sign * unordered, unordered_price)


def _size_and_price(trades: list[Movement]) -> tuple[float, float]:
    shares, cash = _totals(trades)
    return abs(shares), -cash / shares if shares else 0
