"""The tables `account_holdings` and `account_daily`."""

import numpy as np
import pyarrow as pa

from stock_assets.analyzer.panel.tail import Query
from stock_assets.analyzer.trading.accounts.ledger import Ledger, ledger_of
from stock_assets.analyzer.trading.accounts.reconciliation import (
    Mismatch,
    cash_mismatches,
    share_mismatches,
    unread_lines,
)
from stock_assets.analyzer.trading.accounts.records import account_names, read_records
from stock_assets.analyzer.trading.accounts.trades import trades_of
from stock_assets.datasets import account_holdings
from stock_assets.market.calendar import Calendar
from stock_assets.text.messages import english


def ledgers_of_accounts(query: Query, calendar: Calendar) -> dict[str, Ledger]:
    """Returns each account's ledger up to its last day, in the order of their names."""
    accounts = (read_records(query, name) for name in account_names(query))
    return {
        records.account: ledger_of(records, query, calendar, records.last_day)
        for records in accounts
        if not records.is_empty
    }


def table_of_account(name: str, ledger: Ledger) -> pa.Table:
    first = int(ledger.days.searchsorted(np.datetime64(ledger.records.first_day)))
    return _holdings(ledger, first) if name == account_holdings.DATASET.name else _daily(ledger)[first:]


def _holdings(ledger: Ledger, first: int) -> pa.Table:
    day, stock = np.nonzero(ledger.shares[first:])
    day += first
    shares = ledger.shares[day, stock]
    prices = ledger.prices[day, stock]
    costs = ledger.running_by_stock(trades_of(ledger)[1])
    return pa.table(
        {
            "account": pa.repeat(ledger.records.account, len(day)),
            "trade_date": ledger.days[day],
            "symbol": pa.array(ledger.symbols, pa.string()).take(stock),
            "shares": shares,
            "price": prices,
            "value": (shares * prices).round(2),
            "cost_basis": costs[day, stock].round(2),
        }
    )


def _daily(ledger: Ledger) -> pa.Table:
    holdings = np.einsum("ds,ds->d", ledger.shares, ledger.prices).round(2)
    days = len(ledger.days)
    return pa.table(
        {
            "account": pa.repeat(ledger.records.account, days),
            "trade_date": ledger.days,
            "cash": ledger.cash,
            "holdings": holdings,
            "receivable": (ledger.equity - ledger.cash - holdings).round(2) + 0,
            "equity": ledger.equity,
            "net_deposits": ledger.flows,
            "cash_mismatch": _by_day(cash_mismatches(ledger), days),
            "shares_mismatch": _by_day(share_mismatches(ledger), days),
            "unread_line": _by_day(unread_lines(ledger), days),
        }
    )


def _by_day(mismatches: list[Mismatch], days: int) -> pa.Array:
    texts = np.full(days, None, object)
    for mismatch in reversed(mismatches):
        texts[mismatch.days.start : mismatch.days.stop] = english(mismatch.text)
    return pa.array(texts, pa.string())
