"""The market as the compiled step reads it."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from stock_assets.analyzer.panel import bonds
from stock_assets.analyzer.panel.actions import ExDates, stored_ex_dates
from stock_assets.analyzer.panel.dated import stock_of
from stock_assets.analyzer.panel.delistings import delisted_days, is_forced_off
from stock_assets.analyzer.panel.instruments import BONDS, STOCKS
from stock_assets.analyzer.panel.listing import delisting_rows
from stock_assets.analyzer.panel.market import Market
from stock_assets.analyzer.panel.next_limits import fund_and_bond_limits
from stock_assets.analyzer.panel.tradability import HAS_KNOWN_LIMITS, NO_BUYING, NO_SELLING, blocked_at_open
from stock_assets.analyzer.studies.context import StudyContext
from stock_assets.analyzer.trading.kernels.state import CALLED, DELISTING, SAME, TERMS, Tape
from stock_assets.config.studies import Strategy
from stock_assets.config.studies.strategies import STOPS
from stock_assets.market.money_rates import risk_free_rates
from stock_assets.market.rulebook import ALL_BOARDS, SAME_DAY_FUND_CODES, Rulebook, pays_income_daily
from stock_assets.market.symbols import BOARDS
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

_NONE = np.zeros(0)
_NO_FLAGS = np.zeros(0, bool)
_FUND = ALL_BOARDS.index("fund")
_REOPENED = """SELECT symbol, trade_date, bool_or(side = 'up') AS up, bool_or(side = 'down') AS down
    FROM limit_details WHERE open_times > 0 GROUP BY symbol, trade_date"""


def months_later(days: np.ndarray, months: int) -> np.ndarray:
    """Returns the number of the same date so many months later, or of that month's last day if it has no such date."""
    month = days.astype("M8[M]")
    same = (month + months).astype("M8[D]") + (days - month)
    last = (month + months + 1).astype("M8[D]") - 1
    return np.minimum(same, last).astype(np.int64)


def tape_of(context: StudyContext, study: Strategy) -> tuple[Tape, ExDates]:
    market = context.market
    days = context.market.panel.days
    count = len(context.market.panel.symbols)
    has_range = study.rules or study.exit or study.uses(*STOPS, "fill", "buy_limit", "buy_trigger")
    prices = ["OPEN", "CLOSE", *(["HIGH", "LOW"] if has_range else [])]
    if study.fill == "vwap":
        sizes = ["VOLUME", "AMOUNT"]
    elif study.rules:
        sizes = ["VOLUME"]
    else:
        sizes = []
    market.load([*prices, *sizes])
    columns = {name.lower(): market.field(name) for name in (*prices, *sizes)}
    if not study.rules:
        columns = {name: column if name == "volume" else column * market.factor for name, column in columns.items()}
    terms = terms_by_board(context.rulebook, study, days)
    next_terms = terms_by_board(context.rulebook, study, market.next_days)
    dates = [
        days.astype(np.int64),
        months_later(days, 1),
        months_later(days, 12),
        np.searchsorted(market.sessions, days),
    ]
    tape = Tape(
        **dict.fromkeys(Tape._fields, _NONE)
        | columns
        | {
            "row_at": market.row_at,
            "step": market.step,
            "blocked": np.zeros(0, np.int8),
            "must_leave": must_leave(market, study),
            "reopened_up": _NO_FLAGS,
            "reopened_down": _NO_FLAGS,
            "ex_rows": np.zeros(0, np.int64),
            "boards": market.boards,
            "delisted": np.full(count, len(days)),
            "is_forced_off": np.zeros(count, bool),
            "pays_daily": np.zeros(count, bool),
            "call_price": np.full(count, np.nan),
            "acquirer": np.full(count, -1),
            "is_same_day": np.zeros(count, bool),
            "terms": terms,
            "next_terms": next_terms,
            "risk_free": risk_free_rates(days, study.risk_free_pct),
            "dates": np.stack(dates, axis=1),
        }
    )
    ex_dates = ExDates(tape.ex_rows, _NONE, _NONE, _NONE, _NO_FLAGS, _NO_FLAGS)
    if study.rules:
        tape = _with_mergers(context, study, _with_rules(market, tape))
        ex_dates = stored_ex_dates(market)
        if BONDS in market.instrument.parts:
            tape, ex_dates = _with_bonds(market, tape, ex_dates)
        if market.instrument is not STOCKS:
            tape = _with_other_limits(market, study, tape)
        if study.trades_within_days and "limit_details" in market.stored:
            tape = _with_reopenings(market, tape)
    tape = tape._replace(
        ex_rows=ex_dates.rows, ex_shares=ex_dates.shares, ex_cash=ex_dates.cash, ex_dividend=ex_dates.dividend
    )
    return Tape(*map(of_one_type, tape)), ex_dates


def terms_by_board(rulebook: Rulebook, study: Strategy, days: np.ndarray) -> np.ndarray:
    boards = np.arange(len(ALL_BOARDS))
    days = days[:, None]
    terms = {name: rulebook.term(name, boards, days) for name in TERMS}
    if not study.buy_limit:
        terms["max_order"] = np.minimum(terms["max_order"], rulebook.term("max_market_order", boards, days))
    return np.stack(list(terms.values()), axis=2)


def of_one_type(array: np.ndarray) -> np.ndarray:
    """numba would compile the step again for each mix of writable and read-only arrays."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


def _with_rules(market: Market, tape: Tape) -> Tape:
    return tape._replace(
        up_limit=market.field("UP_LIMIT"),
        down_limit=market.field("DOWN_LIMIT"),
        blocked=blocked_at_open(market),
        delisted=delisted_days(market),
        is_forced_off=is_forced_off(market),
        pays_daily=np.array(list(map(pays_income_daily, market.panel.symbols)), bool),
    )


def must_leave(market: Market, study: Strategy) -> np.ndarray:
    """Returns, for each bar, the reason for which the security is sold and not bought. It is 0 for most."""
    reasons = np.zeros(len(market.panel) if study.rules else 0, np.int8)
    if study.rules and BONDS in market.instrument.parts:
        reasons[market.field("IS_CALLED") == 1] = CALLED
    if study.rules and STOCKS in market.instrument.parts and not study.trade_delisting:
        reasons[delisting_rows(market)] = DELISTING
    return reasons


def _with_reopenings(market: Market, tape: Tape) -> Tape:
    flags = market.aligned(_REOPENED)
    return tape._replace(reopened_up=flags["up"] == 1, reopened_down=flags["down"] == 1)


def _with_mergers(context: StudyContext, study: Strategy, tape: Tape) -> Tape:
    market = context.market
    ratios = np.zeros(len(tape.acquirer))
    delisted = tape.delisted.copy()
    dates = (
        dict(zip(*market.stock_list.select(["symbol", "delist_date"]).to_pydict().values(), strict=True))
        if study.mergers
        else {}
    )
    for symbol, merger in study.mergers.items():
        stock, acquirer = market.stocks_of(pa.array([symbol, merger.into]))
        if stock >= 0 and symbol not in dates:
            raise StockAssetsError(
                Message("{symbol} is to merge when it is delisted, and no stock list here has it.", symbol=symbol)
            )
        if stock >= 0 and acquirer < 0:
            # The holding waits until the acquirer trades.
            delisted[stock] = len(market.panel.days)
        elif stock >= 0:
            tape.acquirer[stock] = acquirer
            ratios[stock] = merger.ratio
    return tape._replace(swap_ratio=ratios, delisted=delisted)


def _with_bonds(market: Market, tape: Tape, ex_dates: ExDates) -> tuple[Tape, ExDates]:
    calls = bonds.calls(market)
    delisted = tape.delisted.copy()
    step = market.step.copy()
    # Of a bond's announcements, the last one with a price says what its holders are paid.
    known = np.flatnonzero((calls.values("is_called") == 1) & (calls.values("call_price") > 0))
    stocks = stock_of(calls.keys[known])
    redeemed = calls.values("redeemed")[known]
    tape.call_price[stocks] = calls.values("call_price")[known]
    delisted[stocks] = np.minimum(delisted[stocks], np.searchsorted(market.panel.days.astype(float), redeemed))
    delisted = np.minimum(delisted, bonds.matured(market))
    rows, coupons = bonds.coupons(market, (market.boards > _FUND)[market.panel.stock])
    step[rows] = tape.close[rows - 1] / (tape.close[rows - 1] - coupons)
    added = {"rows": rows, "shares": np.ones(len(rows)), "cash": coupons, "dividend": coupons}
    order = np.argsort(np.append(ex_dates.rows, rows))
    joined = {
        name: np.append(values, added.get(name, np.zeros(len(rows), bool)))[order]
        for name, values in vars(ex_dates).items()
    }
    return tape._replace(delisted=delisted, step=step), replace(ex_dates, **joined)


def _with_other_limits(market: Market, study: Strategy, tape: Tape) -> Tape:
    rows = np.flatnonzero((market.boards >= len(BOARDS))[market.panel.stock])
    up, down, blocked = (column.copy() for column in (tape.up_limit, tape.down_limit, tape.blocked))
    up[rows], down[rows] = fund_and_bond_limits(market, rows, tape.step)
    blocked[rows] = (tape.open[rows] > up[rows] - SAME) * NO_BUYING | (tape.open[rows] < down[rows] + SAME) * NO_SELLING
    blocked[rows] |= HAS_KNOWN_LIMITS
    named = [
        symbol.startswith(SAME_DAY_FUND_CODES) or symbol in (study.same_day or ()) for symbol in market.panel.symbols
    ]
    is_same_day = (market.boards > _FUND) | np.array(named, bool)
    return tape._replace(up_limit=up, down_limit=down, blocked=blocked, is_same_day=is_same_day)
