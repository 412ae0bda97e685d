"""Bars that traded beyond the widest limits of their board and day."""

from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.cleaner.context import Context
from stock_assets.cleaner.reference_price import previous_close
from stock_assets.datasets.batches.columns import board_numbers, one_array
from stock_assets.market.rulebook import limit_prices


def beyond_limits(bars: pa.Table, keys: np.ndarray, context: Context) -> np.ndarray:
    """Marks the bars that traded beyond their limits.

    Without `pre_close`, a fall may be due to an ex-date, so only a rise counts. New listings are exempt.
    """
    book = context.rulebook
    stated = one_array(bars["pre_close"])
    reference = pc.coalesce(stated, previous_close(bars, keys)) if stated.null_count else stated
    # Limits are worked out only for the few bars that come near one.
    near = book.narrowest_limit_pct() / 100 * 0.9
    rose = pc.greater(bars["high"], pc.multiply(reference, 1 + near))
    fell = pc.less(bars["low"], pc.multiply(stated, 1 - near))
    rows = np.asarray(pc.indices_nonzero(pc.or_kleene(rose, fell)) if len(keys) else [], np.int64)
    some = bars.select(["symbol", "trade_date", "high", "low", "pre_close"]).take(rows)
    boards = board_numbers(some["symbol"])
    days = some["trade_date"].to_numpy()
    rate = book.term("limit_pct", boards, days)
    up, down = limit_prices(reference.take(rows).to_numpy(zero_copy_only=False), rate, rate, boards)
    is_beyond = (some["high"].to_numpy() > up + 0.005) | (
        (some["low"].to_numpy() < down - 0.005) & some["pre_close"].is_valid().to_numpy()
    )
    is_beyond &= ~np.isnat(days)
    result = np.zeros(len(keys), bool)
    if is_beyond.any():
        result[rows[is_beyond]] = ~_is_new(some.filter(is_beyond), context)
    return result


def _is_new(bars: pa.Table, context: Context) -> np.ndarray:
    if not context.query:
        return np.zeros(bars.num_rows, bool)
    listings = context.query("SELECT symbol, list_date FROM stock_list", date.min, date.max, {})
    places = pc.index_in(bars["symbol"].cast(pa.string()), one_array(listings["symbol"]))
    listed = listings["list_date"].take(places).fill_null(date(1990, 1, 1)).to_numpy()
    age = np.busday_count(listed, bars["trade_date"].to_numpy(), holidays=sorted(context.calendar.holidays))
    return np.asarray(age < np.fmax(1, context.rulebook.term("free_days", board_numbers(bars["symbol"]), listed)))
