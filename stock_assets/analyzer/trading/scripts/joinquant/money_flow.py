"""Money flow by the size of orders, and the exchanges' lists of unusual trading (龙虎榜)."""

from typing import Any

import numpy as np
import pandas as pd

from stock_assets.analyzer.panel.market import Market, once_for_a_market
from stock_assets.analyzer.trading.scripts.errors import Stop, not_offered
from stock_assets.analyzer.trading.scripts.joinquant.prices import Codes, listed
from stock_assets.analyzer.trading.scripts.securities import code_of
from stock_assets.analyzer.trading.scripts.session import current
from stock_assets.text.messages import Message

_SIZES = {"main": "MAIN", "xl": "EXTRA_LARGE", "l": "LARGE", "m": "MEDIUM", "s": "SMALL"}
_FLOWS = {
    "change_pct": "100 * RETURNS",
    **{f"net_amount_{name}": f"FLOW_{size}_NET / 1e4" for name, size in _SIZES.items()},
    **{f"net_pct_{name}": f"100 * FLOW_{size}_NET / AMOUNT" for name, size in _SIZES.items()},
}
_LISTS = """SELECT symbol AS code, trade_date AS day, 'ALL' AS direction, 0 AS rank, reason AS abnormal_name,
    buy_amount AS buy_value, sell_amount AS sell_value, net_amount AS net_value, amount
    FROM longhubang ORDER BY trade_date, symbol, reason"""


def _days(start_date: Any, end_date: Any, count: int | None) -> range:
    """Both tables are published after the close. As on JoinQuant, a day that is not out yet has no rows."""
    clock = current().clock
    last = min(clock.day_of(end_date), clock.last_closed)
    days = int(count) if count else clock.count_since(start_date or clock.today, last)
    return range(max(0, last - days + 1), last + 1)


def get_money_flow(
    security_list: Codes,
    start_date: Any = None,
    end_date: Any = None,
    fields: Codes | None = None,
    count: int | None = None,
) -> pd.DataFrame:
    """Returns a row for each stock and day on which it traded. Amounts are in units of CNY 10,000."""
    session = current()
    names = listed(fields or ("date", "sec_code", *_FLOWS))
    codes = np.array(listed(security_list), object)
    stocks = session.securities.places_of(codes)
    days = _days(start_date, end_date, count)
    panel = session.clock.market.panel
    stock, day = np.nonzero(
        (session.clock.market.row_at[days.start : days.stop, stocks] >= 0).T & (stocks >= 0)[:, None]
    )
    columns = {"date": panel.days[days.start + day].astype("M8[ns]"), "sec_code": codes[stock]}
    for name in names:
        if name in _FLOWS:
            by_day = [session.fundamentals.of_users_formula(_FLOWS[name], place)[stocks] for place in days]
            columns[name] = np.array(by_day).reshape(len(days), len(stocks))[day, stock]
        elif name not in columns:
            raise Stop(not_offered(name, _FLOWS))
    return pd.DataFrame({name: columns[name] for name in names})


@once_for_a_market
def _lists(market: Market) -> pd.DataFrame:
    lists = market.query(_LISTS, {}, ("longhubang",)).to_pandas()
    if lists.empty:
        raise Stop(Message("The store has no rows of the table longhubang."))
    return lists.assign(code=lists["code"].map(code_of))


def get_billboard_list(
    stock_list: Codes | None = None, start_date: Any = None, end_date: Any = None, count: int | None = None
) -> pd.DataFrame:
    """Returns each listing's totals. The rows of single branches are not stored."""
    market = current().clock.market
    days = _days(start_date, end_date, count)
    lists = _lists(market)
    is_wanted = lists["day"].isin(market.panel.days[days.start : days.stop].tolist())
    if stock_list is not None:
        is_wanted &= lists["code"].isin(listed(stock_list))
    return lists[is_wanted].reset_index(drop=True)
