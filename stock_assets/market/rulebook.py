"""The exchanges' rules by board and date: price limits, days without one, lots and fees."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache
from typing import Any

import numpy as np

from stock_assets.market.calendar import FIRST_TRADING_DAY
from stock_assets.market.symbols import BOARDS, board_of, kind_of

NO_LIMIT = float("inf")
UNKNOWN = float("nan")
_BONDS = ("sh_convertible", "sz_convertible", "exchangeable")
# Funds and bonds have rules of their own, so each kind counts as a board here.
ALL_BOARDS = (*BOARDS, "fund", *_BONDS)
# Funds of STAR or ChiNext stocks have this limit. Only Shanghai's can be told by their codes.
WIDE_FUND_LIMIT_PCT = 20
WIDE_FUND_CODES = ("506", "588", "589")
# Shanghai numbers its bond, money, cross-border and gold funds apart. Shenzhen does not.
SAME_DAY_FUND_CODES = ("510900", "511", "513", "518", "5205", "5206", "5207", "5208", "5209", "551")
COUPON_TAX_PCT = 20
# Money funds trade at about 100, and pay their income as new shares. The few whose price rises instead are excepted.
_MONEY_FUND_CODES = ("5116", "5117", "5118", "5119", "159001", "159003", "159005")
_ACCUMULATING_MONEY_FUNDS = ("511880.SH",)
_MAIN = ("sh_main", "sz_main")
_SHANGHAI = ("sh_main", "star")
_SHENZHEN = ("sz_main", "chinext")


@dataclass(frozen=True)
class Amendment:
    """An amendment gives `terms` new values on `boards` from `start` on.

    `RulebookChange` in the settings describes the terms.
    """

    start: date
    boards: Sequence[str]
    terms: Mapping[str, float]


def _on(day: str, boards: Sequence[str], **terms: float) -> Amendment:
    return Amendment(date.fromisoformat(day), boards, terms)


def _stamp_duty(day: str, buyer: float, seller: float) -> Amendment:
    return _on(day, BOARDS, stamp_duty_buy_pct=buyer, stamp_duty_sell_pct=seller)


def _dividend_tax(day: str, month: float, year: float, longer: float) -> Amendment:
    """An individual pays these rates on shares held for up to a month, up to a year, or longer."""
    return _on(day, BOARDS, tax_month_pct=month, tax_year_pct=year, tax_longer_pct=longer)


_FIRST = str(FIRST_TRADING_DAY)
_PLAIN_FIRST_DAY = {"first_day_up_pct": UNKNOWN, "first_day_down_pct": UNKNOWN}
# A term is unknown before its first amendment. The early 1990s had several regimes, and Beijing's stocks traded over
# the counter until the Select tier opened.
BUILT_IN = (
    _on("1992-05-21", _MAIN, limit_pct=NO_LIMIT, st_limit_pct=NO_LIMIT),
    _on("1996-12-16", _MAIN, limit_pct=10, st_limit_pct=10),
    _on("1998-04-22", _MAIN, st_limit_pct=5),
    _on("2007-01-08", _MAIN, unreformed_limit_pct=5),
    _on("2009-10-30", ["chinext"], limit_pct=10, st_limit_pct=5),
    _on("2019-07-22", ["star"], limit_pct=20, st_limit_pct=20),
    _on("2020-07-27", ["beijing"], limit_pct=30, st_limit_pct=30),
    _on("2020-08-24", ["chinext"], limit_pct=20, st_limit_pct=20),
    _on("2026-07-06", _MAIN, st_limit_pct=10),
    # These terms depend on the stock's listing date, and not on the day of the trade.
    _on(_FIRST, BOARDS, free_days=1),
    _on("2014-01-01", [*_MAIN, "chinext"], free_days=0, first_day_up_pct=44, first_day_down_pct=36),
    _on("2019-07-22", ["star"], free_days=5),
    _on("2020-08-24", ["chinext"], free_days=5, **_PLAIN_FIRST_DAY),
    _on("2023-04-10", _MAIN, free_days=5, **_PLAIN_FIRST_DAY),
    # This term says whether a delisting period's first day has no limit.
    _on(_FIRST, BOARDS, delisting_opens_free=0),
    _on("2020-08-24", ["chinext", "star", "beijing"], delisting_opens_free=1),
    _on("2020-12-31", _MAIN, delisting_opens_free=1),
    _on(_FIRST, BOARDS, min_buy=100, buy_step=100, max_order=1_000_000),
    _on(_FIRST, ["star"], min_buy=200, buy_step=1, max_order=100_000),
    _on(_FIRST, ["beijing"], buy_step=1),
    # An order that names no price has this bound, where that is lower.
    _on(_FIRST, ALL_BOARDS, max_market_order=NO_LIMIT),
    _on(_FIRST, ["star"], max_market_order=50_000),
    _on("2020-08-24", ["chinext"], max_market_order=150_000),
    # One investor may buy this many shares of one ST stock in a day.
    _on(_FIRST, ALL_BOARDS, max_st_purchase=NO_LIMIT),
    _on("2013-01-04", ["sh_main"], max_st_purchase=500_000),
    _on("2020-08-24", ["chinext"], max_st_purchase=500_000),
    _on("2020-12-31", ["sz_main"], max_st_purchase=500_000),
    _on("2020-08-24", ["chinext"], max_order=300_000),
    _stamp_duty("2001-11-16", 0.2, 0.2),
    _stamp_duty("2005-01-24", 0.1, 0.1),
    _stamp_duty("2007-05-30", 0.3, 0.3),
    _stamp_duty("2008-04-24", 0.1, 0.1),
    _stamp_duty("2008-09-19", 0, 0.1),
    _stamp_duty("2023-08-28", 0, 0.05),
    # Shanghai charged on the par value, which is one yuan a share.
    _on(_FIRST, _SHANGHAI, transfer_fee_pct=0, transfer_fee_per_share=0.0005),
    _on(_FIRST, _SHENZHEN, transfer_fee_pct=0.00255, transfer_fee_per_share=0),
    _on(_FIRST, ["beijing"], transfer_fee_pct=0.0025, transfer_fee_per_share=0),
    _on("2012-06-01", _SHANGHAI, transfer_fee_per_share=0.000375),
    _on("2015-08-01", (*_SHANGHAI, *_SHENZHEN), transfer_fee_pct=0.002, transfer_fee_per_share=0),
    _on("2022-04-29", BOARDS, transfer_fee_pct=0.001),
    _on(_FIRST, BOARDS, tick=0.01),
    # These go by the dividend's record date.
    _dividend_tax(_FIRST, 20, 20, 20),
    _dividend_tax("2005-06-13", 10, 10, 10),
    _dividend_tax("2013-01-01", 20, 10, 5),
    _dividend_tax("2015-09-09", 20, 10, 0),
    _on(_FIRST, ("fund", *_BONDS), stamp_duty_buy_pct=0, stamp_duty_sell_pct=0, tick=0.001, max_order=1_000_000),
    _on(_FIRST, ("fund", *_BONDS), transfer_fee_pct=0, transfer_fee_per_share=0),
    _on(_FIRST, ["fund"], min_buy=100, buy_step=100, limit_pct=10, withheld_pct=0),
    _on(_FIRST, _BONDS, min_buy=10, buy_step=10, limit_pct=NO_LIMIT, withheld_pct=COUPON_TAX_PCT),
    _on(_FIRST, ["sh_convertible"], tick=0.01),
    _on("2022-08-01", _BONDS[:2], tick=0.001, limit_pct=20, first_day_up_pct=57.3, first_day_down_pct=43.3),
)


@cache
def trading_board(symbol: str) -> int:
    """Returns the place in `ALL_BOARDS` of a stock, a fund or a convertible bond."""
    if kind_of(symbol) == "convertible":
        is_exchangeable = symbol.startswith(("132", "120"))
        return ALL_BOARDS.index("exchangeable" if is_exchangeable else f"{symbol[7:].lower()}_convertible")
    return ALL_BOARDS.index(board_of(symbol) or "fund")


@dataclass(frozen=True)
class Rulebook:
    """The rulebook's methods take arrays or single values.

    A board is given as its place in `ALL_BOARDS`, and a day as a `datetime64`.
    """

    changes: Sequence[Amendment] = ()

    def term(self, name: str, boards: Any, days: Any) -> np.ndarray:
        """Returns a term's value on these boards and days, or NaN where it is not known.

        If the user's change and a built-in one start on the same date, the user's wins.
        """
        amendments = sorted((a for a in (*BUILT_IN, *self.changes) if name in a.terms), key=lambda a: a.start)
        table = np.full((len(amendments) + 1, len(ALL_BOARDS)), UNKNOWN)
        for row, amendment in enumerate(amendments, start=1):
            table[row:, [ALL_BOARDS.index(board) for board in amendment.boards]] = amendment.terms[name]
        starts = np.array([amendment.start for amendment in amendments], "datetime64[D]")
        return np.asarray(table[np.searchsorted(starts, days, side="right"), boards])

    def narrowest_limit_pct(self) -> float:
        return min(amendment.terms.get("limit_pct", NO_LIMIT) for amendment in (*BUILT_IN, *self.changes))


def limit_prices(reference: Any, up_pct: Any, down_pct: Any, boards: Any) -> tuple[np.ndarray, np.ndarray]:
    """Returns the upper and lower limit prices, which are infinite where there is no limit.

    The arithmetic is in whole numbers, because 8.45 * 1.1 in floats rounds down. Shanghai and Shenzhen round half up,
    and Beijing rounds towards the reference. A limit is at least a fen from the reference.
    """
    fen = np.rint(np.multiply(reference, 100))
    is_inward = np.equal(boards, BOARDS.index("beijing"))
    up = np.floor((fen * np.rint(10_000 + np.multiply(up_pct, 100)) + np.where(is_inward, 0, 5000)) / 10_000)
    down = np.floor((fen * np.rint(10_000 - np.multiply(down_pct, 100)) + np.where(is_inward, 9999, 5000)) / 10_000)
    return np.maximum(up, fen + 1) / 100, np.where(np.isinf(down), down, np.clip(down, 1, np.maximum(fen - 1, 1)) / 100)


def pays_income_daily(symbol: str) -> bool:
    return symbol.startswith(_MONEY_FUND_CODES) and symbol not in _ACCUMULATING_MONEY_FUNDS
