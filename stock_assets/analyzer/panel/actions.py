"""What ex-dates did to a share: by the corporate actions where they are stored, and otherwise by the price's step."""

from dataclasses import dataclass

import numpy as np

from stock_assets.analyzer.panel.dated import Dated, bar_keys
from stock_assets.analyzer.panel.instruments import FUNDS
from stock_assets.analyzer.panel.market import Market, once_for_a_market
from stock_assets.text.bundled import sql_text

# Bonus issues start at about one for ten, and cash dividends seldom reach this.
LARGEST_CASH_STEP = 1.08
# An ex-date leaves a holding's value as it was, to within this. Treasury shares and rounding make small differences.
_LARGEST_CHANGE = 0.02
_ROUNDING = 0.011
_OF_FUNDS = """SELECT symbol, ex_date, coalesce(sum(cash), 0), coalesce(product(split_ratio), 1), false, false
    FROM fund_actions GROUP BY symbol, ex_date"""


@dataclass(frozen=True)
class ExDates:
    """Lists the bars that are ex-dates. By each of them, one share had become `shares` and had paid `cash`."""

    rows: np.ndarray
    shares: np.ndarray
    cash: np.ndarray
    # This is the part of the cash that is a dividend. The rest stands for rights.
    dividend: np.ndarray
    # With these, the shares and the cash follow from the price: no action is stored, or its terms are in doubt.
    is_inferred: np.ndarray
    is_disputed: np.ndarray


def stored_actions(market: Market) -> Dated:
    query = sql_text("analysis/actions_by_day")
    if FUNDS in market.instrument.parts:
        query = f"({query}) UNION ALL ({_OF_FUNDS})"
    return Dated.read(market, query, ("corporate_actions", "fund_actions"))


def implied_shares(step: np.ndarray) -> np.ndarray:
    """Returns what one share became, as far as the step in the price shows."""
    return np.where((step > LARGEST_CASH_STEP) | (step < 1), step, 1.0)


@once_for_a_market
def stored_ex_dates(market: Market) -> ExDates:
    """Finds what each ex-date did to one share.

    A rights issue, or several actions in one suspension, are taken to pay the cash that keeps the holding's value.
    """
    actions = stored_actions(market)
    rows = np.flatnonzero(market.step != 1)
    step = market.step[rows]
    close = market.field("CLOSE")[rows - 1]
    first, end = (np.searchsorted(actions.keys, bar_keys(market, bar_rows), "right") for bar_rows in (rows - 1, rows))
    is_inferred = first == end
    shares = np.where(is_inferred, implied_shares(step), 1.0)
    declared = np.zeros(len(rows))
    for nth in range(int((end - first).max(initial=0))):
        has_nth = first + nth < end
        place = np.minimum(first + nth, end)
        declared += np.where(has_nth, shares * actions.values("cash")[place], 0)
        shares *= np.where(has_nth, actions.values("shares")[place], 1)
    is_plain = (end - first == 1) & (actions.values("is_incomplete")[first] == 0)
    by_price = np.maximum(0, close * (1 - shares / step))
    # East Money lacks special dividends. The reference price shows them, beyond the fen to which it is rounded.
    surplus = by_price - declared
    has_special_dividend = is_plain & (surplus > _ROUNDING * shares + close / 10_000)
    has_special_dividend &= surplus < close * _LARGEST_CHANGE
    declared = np.where(has_special_dividend, by_price, declared)
    cash = np.where(is_plain, declared, by_price)
    # In a restructuring the new shares can go to creditors. The exchange's reference price shows what holders got.
    is_disputed = np.abs(shares / step + cash / close - 1) > _LARGEST_CHANGE
    is_disputed |= ~is_inferred & (actions.values("is_disputed")[first] == 1)
    shares = np.where(is_disputed, implied_shares(step), shares)
    cash = np.where(is_disputed, np.maximum(0, close * (1 - shares / step)), cash)
    has_unknown_terms = is_inferred | (actions.values("is_disputed")[first] == 1)
    dividend = np.where(has_unknown_terms, cash, np.minimum(cash, declared))
    return ExDates(rows, shares, cash, dividend, is_inferred, is_disputed)
