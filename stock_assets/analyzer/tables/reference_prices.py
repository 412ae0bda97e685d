"""Each bar's reference price, and its step in the adjustment factor."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.analyzer.tables.inputs import Inputs
from stock_assets.datasets.batches.columns import board_numbers
from stock_assets.market.rulebook import limit_prices
from stock_assets.text.bundled import sql_text

HALF_A_FEN = 0.005
_FIRST_BARS = """SELECT symbol, first_day, list_date
    FROM (SELECT symbol, min(trade_date) AS first_day FROM kline GROUP BY symbol)
    LEFT JOIN stock_list USING (symbol)"""


def compute(inputs: Inputs) -> pa.Table:
    query = sql_text("analysis/reference_prices").format(
        covered=sql_text("analysis/actions_covered"), unknown=sql_text("analysis/actions_unknown")
    )
    table = inputs.query(query, {"calendar": list(inputs.window), "days": list(inputs.days), "first": inputs.days[0]})
    is_beyond = _is_beyond_limit(inputs, table)
    if not is_beyond.any():
        return table
    # The first day after a halt can have no limit, so its return may be true.
    is_impossible = is_beyond & ~np.asarray(table["follows_halt"].fill_null(False))
    changed = {
        "basis": pc.if_else(is_beyond, "beyond_limit", table["basis"]),
        "reference": pc.if_else(is_impossible, None, table["reference"]),
    }
    return pa.table({name: changed.get(name, table[name]) for name in table.column_names})


def _is_beyond_limit(inputs: Inputs, table: pa.Table) -> np.ndarray:
    """Marks the bars whose close cannot follow from their reference price, which shows an ex-date that is not known."""
    book = inputs.rulebook
    is_beyond = np.zeros(table.num_rows, bool)
    close = table["doubtful_close"].to_numpy()
    reference = table["reference"].to_numpy()
    rows = np.flatnonzero(np.abs(close / reference - 1) > 0.9 * book.narrowest_limit_pct() / 100)
    symbols = table["symbol"].take(rows)
    days = table["trade_date"].take(rows).to_numpy()
    boards = board_numbers(symbols)
    rate = book.term("limit_pct", boards, days)
    up, down = limit_prices(reference[rows], rate, rate, boards)
    # A reference price that was worked out from an action can be a few fen from the exchange's.
    margin = np.where(table["step"].take(rows).to_numpy() == 1, HALF_A_FEN, 0.02 * reference[rows])
    is_outside = (close[rows] < down - margin) | (close[rows] > up + margin)
    if is_outside.any():
        firsts = inputs.query(_FIRST_BARS, {})
        calendar = np.array(inputs.window, "datetime64[D]")
        first_bars = firsts.take(pc.index_in(symbols, firsts["symbol"]))
        first = first_bars["first_day"].to_numpy()
        listed = first_bars["list_date"].to_numpy()

        def is_free_after(start: np.ndarray) -> np.ndarray:
            age = np.searchsorted(calendar, days) - np.searchsorted(calendar, start)
            return np.asarray((start <= days) & (age < book.term("free_days", boards, start)))

        # A new listing has no limit at first. A stock that appears after the store's first day may be one.
        may_be_new = is_free_after(listed) | (is_free_after(first) & (first > firsts["first_day"].to_numpy().min()))
        is_beyond[rows] = is_outside & ~may_be_new
    return is_beyond
