"""An account between two days, as tables and as the compiled step's book."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.analyzer.panel.market import Market
from stock_assets.analyzer.studies.context import table_of
from stock_assets.analyzer.trading.kernels import state
from stock_assets.analyzer.trading.kernels.state import Book
from stock_assets.analyzer.trading.tape import months_later
from stock_assets.datasets.batches.columns import floats


@dataclass(frozen=True)
class Account:
    cash: float
    # These have the columns that `holdings_of`, `lots_of` and `orders_of` give.
    holdings: pa.Table | None = None
    lots: pa.Table | None = None
    # These are placed already. Without them, the account has yet to decide.
    orders: pa.Table | None = None

    def with_lots(self) -> "Account":
        """Where the purchases are not known, each holding counts as one purchase on its entry date."""
        if self.holdings is None or (self.lots is not None and len(self.lots)):
            return self
        dated = self.holdings.filter(self.holdings["entry_date"].is_valid())
        bought = dated["entry_date"].to_numpy()
        no_tax = np.zeros(len(dated))
        lots = table_of(
            symbol=dated["symbol"],
            shares=dated["shares"],
            month_ends=months_later(bought, 1),
            year_ends=months_later(bought, 12),
            tax_month=no_tax,
            tax_year=no_tax,
            tax_longer=no_tax,
        )
        return replace(self, lots=lots)


def named(names: tuple[str, ...], codes: np.ndarray) -> pa.Array:
    return pa.array([name or None for name in names], pa.string()).take(codes.astype(np.int32))


def _coded(names: tuple[str, ...], texts: pa.ChunkedArray) -> np.ndarray:
    return np.asarray(pc.index_in(texts, pa.array(names)).fill_null(0))


def new_book(market: Market, account: Account, day: int, lines: int) -> Book:
    """Returns the book of an account at a day's close, with room for so many more lines in each of its tables."""
    count = len(market.panel.symbols)
    lines += sum(len(table) for table in (account.lots, account.orders) if table is not None)
    book = Book(
        cash=np.array([float(account.cash)]),
        counts=np.array([0, 0, 0, 0, 0, -1]),
        held=np.zeros(count, np.int64),
        is_listed=np.zeros(count, bool),
        leaving=np.zeros(count, np.int8),
        log=np.zeros((lines, len(state.LOG))),
        orders=np.zeros((lines, len(state.ORDER))),
        lots=np.zeros((lines, len(state.LOT))),
        daily=np.zeros((len(market.panel.days), 3)),
        **{name: np.zeros(count) for name in ("shares", "price", "entry_price", "entered", "high", "bought_today")},
        **{name: np.full(count, -1) for name in ("bought_in", "first_lot", "last_lot")},
    )
    holdings = account.holdings
    if holdings is not None:
        held = market.stocks_of(holdings["symbol"])
        book.held[: len(held)] = held
        book.is_listed[held] = True
        book.counts[state.HELD] = len(held)
        for values, name in ((book.shares, "shares"), (book.price, "price"), (book.entry_price, "entry_price")):
            values[held] = floats(holdings[name])
        book.high[held] = floats(holdings["high_since_entry"])
        book.leaving[held] = _coded(state.REASONS, holdings["leaving"])
        book.entered[held] = np.searchsorted(market.sessions, holdings["entry_date"].to_numpy())
    lots = account.lots
    if lots is not None and (size := len(lots)):
        owners = market.stocks_of(lots["symbol"])
        places = np.arange(size)
        book.lots[:size, : state.NEXT_LOT] = np.stack(
            [floats(lots[name]) for name in state.LOT[: state.NEXT_LOT]], axis=1
        )
        book.lots[:size, state.NEXT_LOT] = np.where(np.diff(owners, append=-1) == 0, places + 1, -1)
        book.first_lot[owners[::-1]] = places[::-1]
        book.last_lot[owners] = places
        book.counts[state.LOTS] = size
    orders = account.orders
    if orders is not None:
        book.counts[state.DECIDED] = day
        book.counts[state.ORDERED] = len(orders)
        columns = (
            *(np.full(len(orders), day), market.stocks_of(orders["symbol"])),
            *(2 * _coded(("sell", "buy"), orders["side"]) - 1, floats(orders["shares"])),
            *(
                _coded(state.ORDER_TYPES, orders["type"]),
                floats(orders["price"]),
                _coded(state.REASONS, orders["reason"]),
            ),
        )
        book.orders[: len(orders), : state.REFUSAL] = np.stack(columns, axis=1)
    book.daily[day] = account.cash, round(book.shares @ book.price, 2), book.counts[state.HELD]
    return book


def holdings_of(market: Market, book: Book, knows_highs: bool = True) -> pa.Table:
    held = np.flatnonzero(book.shares)
    return table_of(
        symbol=pa.array(market.panel.symbols).take(held),
        shares=book.shares[held],
        price=book.price[held],
        value=(book.shares * book.price)[held].round(2),
        entry_date=pa.array(np.append(market.sessions, np.datetime64("NaT"))[book.entered[held].astype(int)]),
        entry_price=book.entry_price[held],
        high_since_entry=book.high[held] * (1 if knows_highs else np.nan),
        leaving=named(state.REASONS, book.leaving[held]),
    )


def lots_of(market: Market, book: Book) -> pa.Table:
    """Returns the purchases that are still held, oldest first for each stock, if dividends are taxed on sale."""
    owners = np.flatnonzero((book.first_lot >= 0) & (book.shares > 0))
    positions = [np.zeros((2, 0), np.int64)]
    lots = book.first_lot[owners]
    while len(owners):
        positions.append(np.stack([owners, lots]))
        lots = book.lots[lots, state.NEXT_LOT].astype(np.int64)
        owners = owners[lots >= 0]
        lots = lots[lots >= 0]
    owners, lots = np.concatenate(positions, axis=1)
    order = np.lexsort((lots, owners))
    columns = dict(zip(state.LOT[: state.NEXT_LOT], book.lots[lots[order]].T, strict=False))
    return table_of(symbol=pa.array(market.panel.symbols).take(owners[order]), **columns)


def orders_of(market: Market, lines: np.ndarray) -> pa.Table:
    """Returns those of the lines that are orders, each under the day at whose close it was decided.

    Stops are ordered anew each day, which makes many rows, so the texts are not spelt out until the table is read.
    """
    is_order = lines[:, state.REFUSAL] == 0
    columns = (lines if is_order.all() else lines.compress(is_order, axis=0)).T

    def encoded(codes: np.ndarray, names: Sequence[str]) -> pa.DictionaryArray:
        return pa.DictionaryArray.from_arrays(codes.astype(np.int32), pa.array(names, pa.string()))

    return table_of(
        decided=pa.array(market.panel.days).take(columns[state.DAY].astype(np.int32)),
        symbol=encoded(columns[state.STOCK], market.panel.symbols),
        side=encoded(columns[state.SIDE] > 0, ("sell", "buy")),
        shares=columns[state.SHARES],
        type=encoded(columns[state.TYPE], state.ORDER_TYPES),
        price=columns[state.PRICE],
        reason=encoded(columns[state.REASON], state.REASONS),
    )
