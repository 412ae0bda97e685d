"""Whose bars a table holds, where a bare code may be an index or a stock."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.collector.files.format import Refused
from stock_assets.collector.files.matched_sheet import MatchedSheet
from stock_assets.collector.files.matching import Match
from stock_assets.collector.files.symbols import UNDECIDED, decided, has_undecided, nicknamed_index
from stock_assets.collector.files.units import (
    Trades,
    stock_units,
)
from stock_assets.datasets import dataset_named
from stock_assets.datasets.batches.columns import kinds_of
from stock_assets.text.messages import Message

# No Shenzhen stock with a 000 code has come near this price.
_INDEX_LEVEL = 700


def symbols_of_bars(sheet: MatchedSheet) -> pa.Array:
    match = sheet.match
    dataset = sheet.given.dataset
    fallback = None
    if not match.header("_symbol") and np.any(match.numbers("close") > _INDEX_LEVEL):
        fallback = nicknamed_index(sheet.path.stem, sheet.title)
    symbols = sheet.spelt_symbols(fallback)
    if not has_undecided(symbols):
        return symbols
    if dataset in ("kline", "minute_kline", "index_kline"):
        return decided(symbols, "SH" if dataset_named(dataset).instrument == "index" else "SZ")
    is_bare = np.asarray(pc.ends_with(symbols.cast(pa.string()), UNDECIDED).fill_null(False))
    trades = Trades(Match("bars", sheet.table.filter(is_bare)))
    others = set(kinds_of(symbols).unique().to_pylist())
    is_high = trades.prices[1][trades.prices[1] > 0] > _INDEX_LEVEL
    volume, amount = stock_units(trades, None)
    trades_as_stock = volume and amount and 2 * trades.fits((volume, amount)) > trades.is_testable.sum()
    names_stocks = (
        sheet.vendor == "csmar"
        or "stock" in others
        or len(symbols.dictionary) > 1
        or "换手率" in sheet.table.column_names
    )
    if not is_high.any() and (trades_as_stock or (names_stocks and "index" not in others)):
        return decided(symbols, "SZ")
    names = Match("stock_history", sheet.table).text("name")
    named = nicknamed_index(sheet.title, str(names[0]) if names else "")
    if is_high.any() and "stock" not in others and ("index" in others or (named and named[:6] == str(symbols[0])[:6])):
        return decided(symbols, "SH")
    code = symbols.filter(is_bare)[0].as_py()[:6]
    raise Refused(
        Message(
            "{code} may be an index or a stock. Give --symbol {code}.SH for the index or {code}.SZ for the stock, or "
            "--dataset index_kline or kline",
            code=code,
        )
    )
