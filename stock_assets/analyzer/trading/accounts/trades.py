"""Each security's trades, from its first purchase to its last sale, at the mean cost of its shares."""

from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from stock_assets.analyzer.trading.accounts.ledger import OPENING, Ledger


@dataclass(slots=True)
class Trade:
    stock: int
    entry_date: date | None
    shares: float = 0
    # This is the cost of the shares that are still held, and `invested` that of all that were bought.
    cost: float = 0
    invested: float = 0
    realised: float = 0
    # These are after tax, and a part of what is realised.
    dividends: float = 0
    fees: float = 0
    exit_day: int | None = None


def trades_of(ledger: Ledger) -> tuple[list[Trade], np.ndarray]:
    """Returns the trades in the order of their first purchases, and by how much each line changes the cost held."""
    lines = ledger.lines
    worth = lines["cash"] + lines["owed"] - lines["flow"]
    stated_cost = lines["shares"] * lines["entry_price"]
    columns = ["kind", "stock", "day", "shares", "fees", "trade_date", "entry_date"]
    lines = lines[columns].assign(worth=worth.where(stated_cost.isna(), -stated_cost))
    is_counted = (lines["stock"] >= 0) & (lines["day"] < len(ledger.days)) & (lines["kind"] != "notice")
    trades: list[Trade] = []
    newest: dict[int, Trade] = {}
    cost_changes = np.zeros(len(lines))
    for line in lines[is_counted].itertuples():
        trade = newest.get(line.stock)
        # A dividend or its tax can come after the last sale, and still belongs to that trade.
        if trade is None or (trade.exit_day is not None and line.shares and line.kind != "bonus"):
            trade = newest[line.stock] = Trade(line.stock, entry_date_of(line))
            trades.append(trade)
        cost_before = trade.cost
        _enter(trade, line)
        cost_changes[line.Index] = trade.cost - cost_before
    return trades, cost_changes


def entry_date_of(line: Any) -> date | None:
    """That of a holding from before the ledger is known only if an export gave it."""
    day = line.entry_date if line.kind == OPENING else line.trade_date
    return None if pd.isna(day) else day


def _enter(trade: Trade, line: Any) -> None:
    if line.kind in ("bonus", "consolidation") or not line.shares:
        trade.realised += line.worth
        trade.dividends += line.worth if line.kind in ("dividend", "dividend_tax") else 0
    elif line.shares > 0:
        trade.cost -= line.worth
        trade.invested -= line.worth
    else:
        released = trade.cost * min(1, -line.shares / trade.shares) if trade.shares > 0 else 0
        trade.cost -= released
        trade.realised += line.worth - released
    trade.shares += line.shares
    trade.fees += line.fees
    if trade.shares:
        trade.exit_day = None
    elif trade.exit_day is None:
        trade.exit_day = line.day
