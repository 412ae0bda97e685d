"""Each bar's reference price, and its step in the adjustment factor."""

import numpy as np
import pyarrow as pa

from stock_assets.analyzer.panel.cells import Columns
from stock_assets.analyzer.panel.dated import in_force, keys_of
from stock_assets.analyzer.tables.inputs import Inputs
from stock_assets.analyzer.tables.previous_bars import Bars, bars_with_previous, first_days, list_dates, suspensions
from stock_assets.datasets.batches.columns import board_numbers, day_numbers, floats, nullable, texts_of
from stock_assets.datasets.reference_prices import BASES
from stock_assets.market.rulebook import limit_prices
from stock_assets.text.bundled import sql_text

HALF_A_FEN = 0.005
_ACTIONS = ("corporate_actions", "stock_list")


def compute(inputs: Inputs) -> pa.Table:
    bars = bars_with_previous(inputs)
    pre_close = bars.pre_close
    previous_close = bars.previous_close
    is_suspension, is_proven = suspensions(inputs, bars)
    is_unbroken = (bars.days_between == 0) | is_suspension
    terms = _terms(inputs, bars)
    has_terms = ~np.isnan(terms["first_ex_date"])
    is_covered, knows_special_dividends = _coverage(inputs, bars)
    is_covered |= has_terms

    # After a gap, the true previous close follows from the reference price and the day's own terms.
    is_implied = ~is_unbroken & (terms["first_ex_date"] == bars.date) & ~np.isnan(pre_close)
    before = np.where(is_implied, pre_close * terms["shares"] + terms["paid"], previous_close)
    # The nudge makes an exact half fen round up.
    after = np.round((before - terms["paid"]) / terms["shares"] + 1e-9, 2)

    # A reference price that rose over a gap shows a missing bar, not a dividend.
    has_dropped = is_unbroken & (pre_close < previous_close)
    choices = [
        (np.isnan(bars.previous_date), "first_bar"),
        ((pre_close == previous_close) | ((bars.days_between == 0) & (pre_close > 0)), "pre_close"),
        (has_dropped & (is_proven | has_terms), "pre_close"),
        (has_dropped & ~(is_covered & knows_special_dividends), "suspension"),
        (is_covered & (after > 0), "corporate_actions"),
        (is_unbroken & np.isnan(pre_close), "previous_close"),
    ]
    basis = np.select([holds for holds, _ in choices], [_code(name) for _, name in choices], _code("gap"))
    is_by_actions = basis == _code("corporate_actions")
    is_by_pre_close = (basis == _code("pre_close")) | (basis == _code("suspension"))
    derived = np.where(is_unbroken, np.where(is_by_actions, after, previous_close), np.nan)
    reference = np.where(np.isnan(pre_close), derived, pre_close)

    step = np.ones(len(basis))
    # A pre_close worked out from a two-decimal percentage is this far off.
    has_moved = np.abs(previous_close - pre_close) > pre_close / 20000 + 0.00499
    np.divide(previous_close, pre_close, step, where=is_by_pre_close & has_moved)
    np.divide(before, after, step, where=is_by_actions & has_terms)
    basis[is_by_actions & terms["is_disputed"]] = _code("disputed")

    # Only the exchange's own reference price is beyond doubt. A rise can be an error only of a corporate action.
    is_doubtful = np.isnan(pre_close) & ((bars.close < reference) | has_terms)
    beyond = _beyond_limit(inputs, bars, np.flatnonzero(is_doubtful), reference, step)
    basis[beyond] = _code("beyond_limit")
    # The first day after a halt can have no limit, so its return may be true.
    reference[beyond[bars.days_between[beyond] == 0]] = np.nan

    previous_day = np.nan_to_num(bars.previous_date).astype(np.int32)
    table = {
        "symbol": texts_of(bars.stock, bars.symbols),
        "trade_date": pa.array(bars.date, pa.int32()).view(pa.date32()),
        "previous_day": pa.array(previous_day, mask=~is_unbroken).view(pa.date32()),
        "reference": nullable(reference),
        "step": step,
        "basis": texts_of(basis, BASES),
        "by_actions": nullable(np.where(is_covered & is_unbroken, after, np.nan)),
    }
    return inputs.on_days(pa.table(table))


def _code(basis: str) -> np.int8:
    return np.int8(BASES.index(basis))


def _terms(inputs: Inputs, bars: Bars) -> Columns:
    """Returns what the ex-dates since each bar's previous one did. Each takes a price p to (p - paid) / shares."""
    ex_dates = inputs.cache.query(sql_text("analysis/ex_dates"), {}, _ACTIONS)
    stock = bars.stocks_of(ex_dates["symbol"])
    date = day_numbers(ex_dates["ex_date"])
    rows = np.searchsorted(bars.keys, keys_of(stock, date))
    found = np.flatnonzero(rows < len(bars.keys))
    found = found[(bars.stock[rows[found]] == stock[found]) & (bars.previous_date[rows[found]] < date[found])]
    rows = rows[found]
    paid, shares = (floats(ex_dates[name])[found] for name in ("paid", "shares"))
    is_disputed = floats(ex_dates["is_disputed"])[found] == 1

    count = len(bars.keys)
    terms = {"paid": np.zeros(count), "shares": np.ones(count), "first_ex_date": np.full(count, np.nan)}
    terms["is_disputed"] = np.zeros(count, bool)
    terms["is_disputed"][rows[is_disputed]] = True
    # Several ex-dates can fall in one suspension. They are in order.
    nths = np.arange(len(rows)) - np.searchsorted(rows, rows)
    terms["first_ex_date"][rows[nths == 0]] = date[found[nths == 0]]
    for nth in np.unique(nths):
        is_nth = nths == nth
        terms["paid"][rows[is_nth]] += paid[is_nth] * terms["shares"][rows[is_nth]]
        terms["shares"][rows[is_nth]] *= shares[is_nth]
    return terms


def _coverage(inputs: Inputs, bars: Bars) -> tuple[np.ndarray, bool]:
    """Tells for each bar whether all actions since the previous one are stored, and whether special dividends are."""
    covered = inputs.cache.query(sql_text("analysis/actions_covered"), {}, _ACTIONS)
    unknown = inputs.cache.query(sql_text("analysis/actions_unknown"), {}, _ACTIONS)
    first, last = (day_numbers(covered[name]) for name in ("first_day", "last_day"))
    owners = covered["owner"].to_numpy()
    stocks = bars.stocks_of(covered["owner"])
    is_covered = _is_within(bars, stocks[stocks >= 0], first[stocks >= 0], last[stocks >= 0])

    exchanges = np.array([symbol[7:] for symbol in bars.symbols], object)
    unknown_stocks = bars.stocks_of(unknown["symbol"])
    exchanges[unknown_stocks[unknown_stocks >= 0]] = ""
    for place in [place for place, owner in enumerate(owners) if "." not in owner]:
        is_of_exchange = (exchanges == owners[place])[bars.stock]
        is_covered |= is_of_exchange & (bars.previous_date >= first[place]) & (bars.date <= last[place])
    return is_covered, bool((floats(covered["has_special_dividends"]) == 1).any())


def _is_within(bars: Bars, stocks: np.ndarray, first: np.ndarray, last: np.ndarray) -> np.ndarray:
    """Tells whether one of its stock's periods has both a bar and the one before it."""
    if not len(stocks):
        return np.zeros(len(bars.keys), bool)
    order = np.lexsort((first, stocks))
    starts = keys_of(stocks, first)[order]
    reach = np.maximum.accumulate(keys_of(stocks, last)[order])
    periods = in_force(starts, keys_of(bars.stock, np.nan_to_num(bars.previous_date)))
    return np.asarray((periods >= 0) & (bars.keys <= reach[periods]))


def _beyond_limit(inputs: Inputs, bars: Bars, rows: np.ndarray, reference: np.ndarray, step: np.ndarray) -> np.ndarray:
    """Returns the rows whose close cannot follow from their reference price, which shows an unknown ex-date."""
    book = inputs.rulebook
    rows = rows[np.abs(bars.close[rows] / reference[rows] - 1) > 0.9 * book.narrowest_limit_pct() / 100]
    stock = bars.stock[rows]
    days = bars.date[rows].astype("M8[D]")
    boards = board_numbers(pa.array(bars.symbols, pa.string()))[stock]
    rate = book.term("limit_pct", boards, days)
    up, down = limit_prices(reference[rows], rate, rate, boards)
    # A reference price that was worked out from an action can be a few fen from the exchange's.
    margin = np.where(step[rows] == 1, HALF_A_FEN, 0.02 * reference[rows])
    is_outside = (bars.close[rows] < down - margin) | (bars.close[rows] > up + margin)
    if not is_outside.any():
        return rows[:0]

    def is_free_after(start: np.ndarray) -> np.ndarray:
        age = np.searchsorted(inputs.sessions, days) - np.searchsorted(inputs.sessions, start)
        return np.asarray((start <= days) & (age < book.term("free_days", boards, start)))

    # A new listing has no limit at first. A stock that appears after the store's first day may be one.
    first, oldest = first_days(inputs, bars.symbols)
    is_listing = is_free_after(list_dates(inputs, bars.symbols)[stock])
    may_be_listing = is_free_after(first[stock]) & (first[stock] > oldest)
    return np.asarray(rows[is_outside & ~is_listing & ~may_be_listing])
