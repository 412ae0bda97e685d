"""What is particular to convertible bonds: their stock, conversion price, calls and coupons."""

import numpy as np

from stock_assets.analyzer.panel.dated import Dated, bar_keys
from stock_assets.analyzer.panel.market import Market
from stock_assets.text.bundled import sql_text

FACE_VALUE = 100
# No coupon is larger than this, on 100 of face value, and a reference price can be a tick off.
_LARGEST_COUPON = 5
_SMALLEST_COUPON = 0.011
_TERMS = """SELECT bars.symbol, bars.trade_date, kline.close AS "STOCK_CLOSE",
    first_conversion_price AS "FIRST_CONVERSION_PRICE",
    (maturity_date - bars.trade_date) / 365.25 AS "YEARS_TO_MATURITY"
    FROM bond_kline AS bars JOIN bond_terms USING (symbol)
    LEFT JOIN kline ON kline.symbol = stock_symbol AND kline.trade_date = bars.trade_date"""
_MATURITIES = "SELECT symbol, maturity_date FROM bond_terms WHERE maturity_date IS NOT NULL"


def terms(market: Market, names: list[str]) -> dict[str, np.ndarray]:
    return market.aligned(_TERMS)


def conversion(market: Market, names: list[str]) -> dict[str, np.ndarray]:
    prices = Dated.read(market, "SELECT symbol, start_date AS since, conversion_price FROM conversion_prices")
    price = prices.on_bars(market, "conversion_price")["conversion_price"]
    value = FACE_VALUE / price * market.field("STOCK_CLOSE")
    premium = 100 * (market.field("CLOSE") / value - 1)
    return {"CONVERSION_PRICE": price, "CONVERSION_VALUE": value, "PREMIUM_PCT": premium}


def calls(market: Market) -> Dated:
    """Returns the announcements made by the market's last day that a bond will, or will not, be redeemed."""
    announced = market.query(sql_text("analysis/bond_calls"), {"last": market.panel.days[-1].item()})
    return Dated.of(market, announced)


def is_called(market: Market, names: list[str]) -> dict[str, np.ndarray]:
    return {"IS_CALLED": np.nan_to_num(calls(market).on_bars(market, "is_called")["is_called"])}


def matured(market: Market) -> np.ndarray:
    """Returns the position of the first day after each bond's maturity, or the number of days."""
    days = market.panel.days
    dated = market.query(_MATURITIES, {})
    bonds = market.stocks_of(dated["symbol"])
    places = np.full(len(market.panel.symbols), len(days))
    places[bonds[bonds >= 0]] = np.searchsorted(days, dated["maturity_date"].to_numpy()[bonds >= 0], "right")
    return places


def coupons(market: Market, is_bond: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns the bars on which a coupon was paid, and the coupons.

    A bar's reference price shows its coupon. Where it has none, or follows a gap, the bond's terms do.
    """
    reference = market.aligned("SELECT symbol, trade_date, pre_close FROM bond_kline")["pre_close"]
    drop = (np.roll(market.field("CLOSE"), 1) - reference).round(3)
    is_shown = ~market.follows_gap & ~np.isnan(drop)
    paid = np.where(is_shown, drop, _by_terms(market))
    rows = np.flatnonzero(is_bond & (paid >= _SMALLEST_COUPON) & (paid <= _LARGEST_COUPON))
    return rows, paid[rows]


def _by_terms(market: Market) -> np.ndarray:
    """Returns, for each bar, the coupons that have fallen due since the bond's bar before it."""
    due = Dated.read(market, sql_text("analysis/bond_coupons"))
    keys = bar_keys(market, np.arange(len(market.panel)))
    rows = np.searchsorted(keys, due.keys)
    is_paid = (rows < len(keys)) & ~np.isin(rows, market.panel.stock_edges)
    return np.bincount(rows[is_paid], due.values("coupon")[:-1][is_paid], len(keys))
