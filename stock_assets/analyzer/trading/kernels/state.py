"""What the compiled step reads and writes, and the codes in it."""

from typing import NamedTuple

from numpy import ndarray

ACTIONS = ("buy", "sell", "dividend", "bonus", "delisted", "redeemed", "merged")
BUY, SELL, DIVIDEND, BONUS, DELISTED, REDEEMED, MERGED = range(7)
REFUSALS = (
    *("suspended", "limit_up", "limit_down", "limit_unknown", "below_lot", "volume_cap", "no_cash"),
    *("not_reached", "only_touched", "stopped_out", "st_cap", "not_sellable", "delisting"),
)
SUSPENDED, AT_UPPER, AT_LOWER, AT_UNKNOWN, BELOW_LOT, CAPPED, NO_CASH, NOT_REACHED, ONLY_TOUCHED = range(7, 16)
STOPPED_OUT = 16
ST_CAP = 17
NOT_SELLABLE = 18
IN_DELISTING = 19
REASONS = (
    *("", "rebalance", "entry", "not_chosen", "exit", "hold_days", "called"),
    *("stop_loss", "trailing_stop", "take_profit", "delisting", "script"),
)
NO_REASON, REBALANCE, ENTRY, NOT_CHOSEN, EXIT, HOLD_DAYS, CALLED, STOP_LOSS, TRAILING_STOP, TAKE_PROFIT = range(10)
DELISTING = 10
SCRIPT = 11
ORDER_TYPES = ("open", "close", "vwap", "limit", "trigger", "market")
# A market order is sent within the session.
AT_OPEN, AT_CLOSE, AT_VWAP, LIMIT, TRIGGER, MARKET = range(6)
# These wait for no price of their own.
AT_THE_MARKET = ORDER_TYPES[:LIMIT]

SETTLEMENT = ("shares", "price", "commission", "stamp_duty", "transfer_fee", "tax", "cash")
# In a refused order's row, `position` is 1 for a purchase and -1 for a sale.
LOG = ("day", "stock", "event", "position", *SETTLEMENT, "reason", "is_assumed", "slippage")
LOG_DAY, LOG_STOCK, LOG_EVENT = range(3)
LOG_REASON, LOG_IS_ASSUMED, LOG_SLIPPAGE = range(len(LOG) - 3, len(LOG))
# An order that has a `refusal` could not be placed. It stays in the list to be logged with the day's other refusals.
ORDER = ("day", "stock", "side", "shares", "type", "price", "reason", "refusal")
DAY, STOCK, SIDE, SHARES, TYPE, PRICE, REASON, REFUSAL = range(8)
# A lot is one purchase. It has the tax on its dividends so far if it is sold within a month, within a year, or later.
LOT = ("shares", "month_ends", "year_ends", "tax_month", "tax_year", "tax_longer", "next")
LOT_SHARES = 0
MONTH_ENDS = 1
YEAR_ENDS = 2
LOT_TAXES = 3
NEXT_LOT = 6
TERMS = (
    *("min_buy", "buy_step", "max_order", "tick"),
    *("stamp_duty_buy_pct", "stamp_duty_sell_pct", "transfer_fee_pct", "transfer_fee_per_share"),
    *("withheld_pct", "tax_month_pct", "tax_year_pct", "tax_longer_pct", "max_st_purchase"),
)
MIN_BUY, BUY_STEP, MAX_ORDER, TICK, BUYERS_DUTY, SELLERS_DUTY, TRANSFER_PCT, TRANSFER_PER_SHARE = range(8)
WITHHELD = 8
TAX_RATES = 9
MAX_ST_PURCHASE = 12
# `Book.counts` has the rows that each table has or would need, the first order that is still to meet the market, and
# the last day that has been decided.
LOGGED, ORDERED, LOTS, HELD, PENDING, DECIDED = range(6)
# Prices closer than this are the same.
SAME = 1e-7
# These are the columns of `Tape.dates`, and those of `Book.daily`.
DATE, A_MONTH_LATER, A_YEAR_LATER, TRADING_DAYS = range(4)
CASH, HOLDINGS_VALUE, POSITIONS = range(3)


class Tape(NamedTuple):
    row_at: ndarray
    # These have a value for each bar. Those that a strategy does not need are empty.
    open: ndarray
    close: ndarray
    high: ndarray
    low: ndarray
    volume: ndarray
    amount: ndarray
    step: ndarray
    blocked: ndarray
    up_limit: ndarray
    down_limit: ndarray
    # This is the reason for which nobody should hold the security after the bar, or 0.
    must_leave: ndarray
    # It closed at the limit after leaving it, which filled the whole queue there.
    reopened_up: ndarray
    reopened_down: ndarray
    # These have a value for each ex-date. Of the cash, only the dividend is taxed.
    ex_rows: ndarray
    ex_shares: ndarray
    ex_cash: ndarray
    ex_dividend: ndarray
    # These have a value for each stock. With no call the price is NaN, and with no merger the acquirer is -1.
    boards: ndarray
    delisted: ndarray
    is_forced_off: ndarray
    # Such a money fund keeps its price at par, and pays its income each day.
    pays_daily: ndarray
    call_price: ndarray
    acquirer: ndarray
    swap_ratio: ndarray
    is_same_day: ndarray
    # These are indexed by day, board and position in TERMS. The second is of the trading day after.
    terms: ndarray
    next_terms: ndarray
    # Each day has its number, those of the same date a month and a year later, and its count of trading days.
    dates: ndarray
    # Each day has its yearly rate.
    risk_free: ndarray


class Broker(NamedTuple):
    """Rates are fractions, not percentages. A stop or a holding period that is not wanted is 0."""

    has_rules: bool
    commission: float
    min_commission: float
    slippage: float
    # These are shares of the day's volume: for an order at the price of `fill`, and for one that waits for a price.
    fill_cap: float
    day_cap: float
    min_trade: float
    dividend_tax: float
    taxes_on_sale: bool
    recovery: float
    fill: int
    buy_type: int
    sizes_at_open: bool
    stop_loss: float
    take_profit: float
    trailing_stop: float
    hold_days: int


class Decisions(NamedTuple):
    """The lines decided at the close of day `d` lie from `offsets[d]` to `offsets[d + 1]`."""

    offsets: ndarray
    stocks: ndarray
    weights: ndarray
    # This is the price of a limit or trigger order.
    prices: ndarray
    # Entries stop when the holdings fill this share of the places.
    invested: ndarray
    # This has a flag for each day. If it is set, the day's lines are the whole portfolio. Otherwise they are entries,
    # best first.
    rebalances: ndarray
    # This has a flag for each bar. It is empty if there are no exit signals.
    exits: ndarray


class Minutes(NamedTuple):
    """A day's minute bars of stock `s`, as open, high, low and close, lie from `offsets[s]` to `offsets[s + 1]`."""

    offsets: ndarray
    bars: ndarray


class Book(NamedTuple):
    cash: ndarray
    counts: ndarray
    # The first `counts[HELD]` of these are the stocks that are held, or have been ordered today.
    held: ndarray
    is_listed: ndarray
    # These have a value for each stock.
    shares: ndarray
    price: ndarray
    entry_price: ndarray
    # This is the count of trading days on the day of the first purchase.
    entered: ndarray
    high: ndarray
    # This is the reason for which a holding is to be sold. It stands until the sale is made.
    leaving: ndarray
    bought_today: ndarray
    # This is the place of the minute bar in which a new holding was bought today, or -1 if it was held from the open.
    bought_in: ndarray
    first_lot: ndarray
    last_lot: ndarray
    log: ndarray
    orders: ndarray
    lots: ndarray
    # Each day has its closing cash, the holdings' value and their number.
    daily: ndarray
