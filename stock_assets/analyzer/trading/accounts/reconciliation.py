"""Holding a ledger's cash and shares against the broker's own balances."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from stock_assets.analyzer.trading.accounts.ledger import Ledger
from stock_assets.analyzer.trading.accounts.opening import HALF_A_FEN
from stock_assets.datasets.accounts import STATEMENT
from stock_assets.market.symbols import TRADABLE_KINDS, kind_of
from stock_assets.text.messages import Message, joined

# A repo of a few days earns less than this share of its principal.
_MOST_INTEREST = 0.005


@dataclass(frozen=True)
class Mismatch:
    # It lasts until a balance agrees again.
    days: range
    # This names the line at which it begins.
    text: str


def cash_mismatches(ledger: Ledger) -> list[Mismatch]:
    lines = _with_balances(ledger, "cash_balance")
    agrees = (lines["cash_balance"] - ledger.cash[lines["booked"]]).abs() < HALF_A_FEN
    snapshots = _snapshots(ledger).dropna(subset="cash")
    snapshots["agrees"] = _fits_exported_cash(ledger, snapshots)
    by_line = agrees.groupby(lines["booked"]).any()
    by_day = pd.concat([by_line, snapshots.set_index("day")["agrees"]]).groupby(level=0).all()

    def described(day: int) -> str:
        if by_line.get(day, True):
            stated = snapshots["cash"][snapshots["day"] == day].iloc[0]
            text = Message("The holdings exported on {day} have CNY {stated:,.2f} in cash, and the ledger {ours:,.2f}.")
            return text.format(day=ledger.date_of(day), stated=stated, ours=ledger.cash[day])
        of_day = ledger.lines[ledger.lines["booked"] == day]
        line, ours = _first_that_parts(of_day, "cash", "cash_balance", ledger.cash[day])
        text = Message("After {line}, the statement has CNY {stated:,.2f} in cash, and the ledger {ours:,.2f}.")
        return text.format(line=line_named(line), stated=line.cash_balance, ours=ours)

    mismatches = [Mismatch(days, described(days.start)) for days in _runs(by_day, len(ledger.days))]
    return mismatches or _overdrafts(ledger)


def _fits_exported_cash(ledger: Ledger, snapshots: pd.DataFrame) -> pd.Series:
    """Until the statement comes, fees are estimates. An export can also count a repo's money as available already."""
    lines = ledger.lines
    estimated = ledger.daily(lines["fees"].where(lines["source"] != STATEMENT, 0), "booked").cumsum()
    tolerance = HALF_A_FEN + estimated[snapshots["day"]]
    surplus = snapshots["cash"] - ledger.cash[snapshots["day"]]
    lent = np.array([ledger.lent_on(day) for day in snapshots["day"]])
    return (surplus.abs() < tolerance) | ((surplus - lent).abs() < tolerance + _MOST_INTEREST * lent)


def _overdrafts(ledger: Ledger) -> list[Mismatch]:
    text = Message("The ledger's cash is below 0 on {day}, so it lacks a deposit or what the account started with.")
    is_covered = ledger.cash >= 0
    # A repo's money is back before the statement says so.
    for day in np.flatnonzero(~is_covered).tolist():
        is_covered[day] = ledger.cash[day] + ledger.lent_on(day, ledger.date_of(day)) >= 0
    runs = _runs(pd.Series(is_covered), len(ledger.days))
    return [Mismatch(days, text.format(day=ledger.date_of(days.start))) for days in runs]


def share_mismatches(ledger: Ledger) -> list[Mismatch]:
    lines = _with_balances(ledger, "share_balance")
    lines = lines[lines["stock"] >= 0]
    ours = ledger.shares[lines["booked"], lines["stock"]]
    by_line = (lines["share_balance"] == ours).groupby([lines["symbol"], lines["booked"].rename("day")]).any()
    exported = _exported_shares(ledger)
    by_snapshot = exported["stated"] == exported["ours"]
    agrees = pd.concat([by_line, by_snapshot]).groupby(level=[0, 1]).all()

    def described(symbol: str, day: int) -> str:
        if by_line.get((symbol, day), True):
            text = Message("The holdings exported on {day} have {stated:,.0f} of {symbol}, and the ledger {ours:,.0f}.")
            return text.format(day=ledger.date_of(day), symbol=symbol, **exported.loc[(symbol, day)])
        of_day = ledger.lines[(ledger.lines["booked"] == day) & (ledger.lines["symbol"] == symbol)]
        closing = ledger.shares[day, ledger.symbols.index(symbol)]
        line, held = _first_that_parts(of_day, "shares", "share_balance", closing)
        text = Message("After {line}, the statement has {stated:,.0f} shares, and the ledger {ours:,.0f}.")
        return text.format(line=line_named(line), stated=line.share_balance, ours=held)

    doubtful = agrees[~agrees].index.unique(0)
    mismatches = [
        Mismatch(days, described(symbol, days.start))
        for symbol in doubtful
        for days in _runs(agrees[symbol], len(ledger.days))
    ]
    mismatches += [mismatch for symbol, mismatch in _short_holdings(ledger) if symbol not in doubtful]
    return sorted(mismatches, key=lambda mismatch: mismatch.days.start)


def _short_holdings(ledger: Ledger) -> Iterator[tuple[str, Mismatch]]:
    text = Message("More of {symbol} was sold on {day} than the ledger had. Import the holdings, or earlier lines.")
    for stock in np.flatnonzero((ledger.shares < 0).any(axis=0)):
        symbol = ledger.symbols[stock]
        for days in _runs(pd.Series(ledger.shares[:, stock] >= 0), len(ledger.days)):
            yield symbol, Mismatch(days, text.format(symbol=symbol, day=ledger.date_of(days.start)))


def unread_lines(ledger: Ledger) -> list[Mismatch]:
    """A line in quarantine leaves a doubt on every day from its own."""
    quarantined = ledger.records.quarantined[:1]
    return [
        Mismatch(range(day, len(ledger.days)), why_unread(line))
        for line, day in zip(quarantined.itertuples(), ledger.places_of(quarantined["trade_date"]), strict=True)
        if day < len(ledger.days)
    ]


def why_unread(line: Any) -> str:
    text = Message("In quarantine is {line}, by the rule `{rule}`. See `stock-assets quarantine`.")
    return text.format(line=line_named(line), rule=line.reasons)


def line_named(line: Any) -> str:
    words = (word for word in (line.business, getattr(line, "symbol", None)) if isinstance(word, str))
    return Message("line {line} of {day} ({what})", line=int(line.line), day=line.trade_date, what=joined(" ", words))


def _with_balances(ledger: Ledger, column: str) -> pd.DataFrame:
    return ledger.lines[ledger.lines[column].notna() & (ledger.lines["booked"] < len(ledger.days))]


def _snapshots(ledger: Ledger) -> pd.DataFrame:
    snapshots = ledger.records.snapshots
    snapshots = snapshots.assign(day=ledger.places_of(snapshots["trade_date"]))
    return snapshots[snapshots["day"] < len(ledger.days)]


def _exported_shares(ledger: Ledger) -> pd.DataFrame:
    """Returns `stated` and `ours` by symbol and day. An export has no row for what is not held."""
    rows = []
    ever_exported = set(ledger.records.snapshots["symbol"].dropna())
    for day, snapshot in _snapshots(ledger).groupby("day"):
        stated = snapshot.dropna(subset="symbol").set_index("symbol")["shares"].to_dict()
        ours = dict(zip(ledger.symbols, ledger.shares[day], strict=True))
        traded = {symbol for symbol in ours if kind_of(symbol) in TRADABLE_KINDS}
        rows += [(symbol, day, stated.get(symbol, 0), ours.get(symbol, 0)) for symbol in sorted(traded | ever_exported)]
    return pd.DataFrame(rows, columns=["symbol", "day", "stated", "ours"]).set_index(["symbol", "day"])


def _runs(agrees: pd.Series, end: int) -> Iterator[range]:
    """Yields the days from each first disagreement up to the next agreement."""
    first = None
    for day, is_agreed in agrees.sort_index().items():
        if is_agreed and first is not None:
            yield range(first, day)
            first = None
        elif not is_agreed and first is None:
            first = day
    if first is not None:
        yield range(first, end)


def _first_that_parts(lines: pd.DataFrame, change: str, balance: str, closing: float) -> tuple[Any, float]:
    """Follows a day's balances for as long as they agree. Returns the next line, and our balance after it."""
    left = list(lines[lines[balance].notna()].sort_values("line").itertuples())
    ours = closing - sum(getattr(line, change) for line in left)
    while len(left) > 1:
        following = [line for line in left if abs(ours + getattr(line, change) - getattr(line, balance)) < HALF_A_FEN]
        if not following:
            break
        ours += getattr(following[0], change)
        left = [line for line in left if line is not following[0]]
    return left[0], ours + getattr(left[0], change)
