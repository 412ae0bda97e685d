"""What the bars after an account's orders show of them."""

from datetime import date
from typing import Any

from stock_assets.analyzer.panel.tail import Query
from stock_assets.analyzer.trading.accounts.records import Records
from stock_assets.analyzer.trading.kernels.state import SAME
from stock_assets.text.bundled import sql_text

# An order stands until the next are asked for. Its bars are read for up to so many days.
_MOST_DAYS = 14
Bars = dict[tuple[str, date], Any]


def bars_of_orders(records: Records, query: Query, last: date) -> Bars:
    orders = records.orders
    if orders.empty:
        return {}
    values = {
        "symbols": orders["symbol"].dropna().unique().tolist(),
        "first": orders["trade_date"].iloc[0],
        "last": last,
    }
    text = f"""FROM ({sql_text("analysis/account_bars")}) AS bars SEMI JOIN account_orders AS orders
        ON bars.symbol = orders.symbol
        AND bars.trade_date BETWEEN orders.trade_date AND orders.trade_date + {_MOST_DAYS}"""
    return {(bar.symbol, bar.trade_date): bar for bar in query(text, values).to_pandas().itertuples()}


def is_reached(order: Any, low: float, high: float) -> bool:
    """Tells whether a day with these prices can have filled the order. One with no price of its own waits for none."""
    if not order.price > 0:
        return True
    waits_for_a_fall = (order.side, order.type) in (("sell", "trigger"), ("buy", "limit"))
    return bool(low < order.price + SAME if waits_for_a_fall else high > order.price - SAME)
