"""The module `kuanke.wizard`, which the scripts that JoinQuant's wizard writes rely on.

Its names are in pinyin: dayu is above, xiaoyu below and qujian between. jincha and sicha are crosses up and down, and
duotou and kongtou say which line is on top.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from stock_assets.analyzer.trading.scripts.errors import from_the_future
from stock_assets.analyzer.trading.scripts.joinquant.current_data import get_current_data
from stock_assets.analyzer.trading.scripts.joinquant.financials import get_fundamentals, valuation
from stock_assets.analyzer.trading.scripts.joinquant.lists import get_security_info, get_trade_days
from stock_assets.analyzer.trading.scripts.joinquant.money_flow import get_money_flow
from stock_assets.analyzer.trading.scripts.joinquant.orders import order, order_target
from stock_assets.analyzer.trading.scripts.joinquant.portfolio import Context
from stock_assets.analyzer.trading.scripts.joinquant.prices import attribute_history, history
from stock_assets.analyzer.trading.scripts.query import Expression, query
from stock_assets.analyzer.trading.scripts.session import current
from stock_assets.text.messages import Message

__all__ = [
    *("financial_data_filter_dayu", "financial_data_filter_xiaoyu", "financial_data_filter_qujian"),
    *("situation_filter_dayu", "situation_filter_xiaoyu", "situation_filter_qujian"),
    *("situation_filter_dayu_ma", "situation_filter_xiaoyu_ma"),
    *("n_day_chg_dayu", "n_day_chg_xiaoyu", "n_day_chg_qujian", "ipo_days_dayu", "ipo_days_xiaoyu", "ipo_days_qujian"),
    *("MA_judge_jincha", "MA_judge_sicha", "MA_judge_duotou", "MA_judge_kongtou"),
    *("MACD_judge_jincha", "MACD_judge_sicha", "MA_VOLUME_judge_jincha", "MA_VOLUME_judge_sicha"),
    *("money_flow_dayu", "money_flow_xiaoyu"),
    *("security_stoploss", "security_stopprofit", "portfolio_stoploss", "portfolio_stopprofit"),
    *("portfolio_max_stoploss", "index_stoploss_sicha", "index_stoploss_diefu", "not_sell_in_n_days", "max_hold_days"),
    *("get_sort_dataframe", "order_style", "judge_security_max_proportion", "max_buy_value_or_amount"),
    *("sell_by_amount_or_percent_or_none",),
]
_LOT = 100
_WEIGHTED_BY = {
    "by_market_cap_percent": valuation.market_cap,
    "by_circulating_market_cap_percent": valuation.circulating_market_cap,
}


def _meeting(securities: Iterable[str], condition: Expression) -> list[str]:
    return list(get_fundamentals(query(valuation.code).filter(valuation.code.in_(securities), condition))["code"])


def _figures(securities: Iterable[str], figure: Expression) -> pd.DataFrame:
    return get_fundamentals(query(valuation.code, figure).filter(valuation.code.in_(securities))).set_index("code")


def _last(security: str, field: str, days: int, skips_halts: bool = True) -> np.ndarray:
    return np.asarray(attribute_history(security, days, "1d", field, skips_halts, df=False)[field])


def financial_data_filter_dayu(security_list: Iterable[str], search: Expression, value: float) -> list[str]:
    return _meeting(security_list, search > value)


def financial_data_filter_xiaoyu(security_list: Iterable[str], search: Expression, value: float) -> list[str]:
    return _meeting(security_list, search < value)


def financial_data_filter_qujian(
    security_list: Iterable[str], search: Expression, value: tuple[float, float]
) -> list[str]:
    return _meeting(security_list, search.between(*value))


def situation_filter_qujian(security: str, search: str, value: tuple[float, float]) -> bool:
    return bool(value[0] < _last(security, search, 1)[0] < value[1])


def situation_filter_dayu(security: str, search: str, value: float) -> bool:
    return situation_filter_qujian(security, search, (value, np.inf))


def situation_filter_xiaoyu(security: str, search: str, value: float) -> bool:
    return situation_filter_qujian(security, search, (-np.inf, value))


def situation_filter_dayu_ma(security: str, search: str, value: int) -> bool:
    return situation_filter_dayu(security, search, _last(security, search, value).mean())


def situation_filter_xiaoyu_ma(security: str, search: str, value: int) -> bool:
    return situation_filter_xiaoyu(security, search, _last(security, search, value).mean())


def n_day_chg_qujian(security: str, n: int, value: tuple[float, float]) -> bool:
    closes = _last(security, "close", n + 1, skips_halts=False)
    return bool(value[0] < closes[-1] / closes[0] - 1 < value[1])


def n_day_chg_dayu(security: str, n: int, value: float) -> bool:
    return n_day_chg_qujian(security, n, (value, np.inf))


def n_day_chg_xiaoyu(security: str, n: int, value: float) -> bool:
    return n_day_chg_qujian(security, n, (-np.inf, value))


def ipo_days_qujian(context: Context, security: str, value: tuple[float, float]) -> bool:
    return value[0] < (context.current_dt.date() - get_security_info(security).start_date).days < value[1]


def ipo_days_dayu(context: Context, security: str, value: float) -> bool:
    return ipo_days_qujian(context, security, (value, np.inf))


def ipo_days_xiaoyu(context: Context, security: str, value: float) -> bool:
    return ipo_days_qujian(context, security, (-np.inf, value))


def _holds(security: str, condition: str) -> bool:
    session = current()
    stocks = session.securities.places_of([security])
    return bool(session.fundamentals.of_formula(condition, session.clock.day - 1, stocks)[0] == 1)


def MA_judge_jincha(security: str, short: int = 5, long: int = 10) -> bool:
    return _holds(security, f"CROSS(MA(C, {short}), MA(C, {long}))")


def MA_judge_sicha(security: str, short: int = 5, long: int = 10) -> bool:
    return MA_judge_jincha(security, long, short)


def MA_judge_duotou(security: str, short: int = 5, long: int = 10) -> bool:
    return _holds(security, f"MA(C, {short}) > MA(C, {long})")


def MA_judge_kongtou(security: str, short: int = 5, long: int = 10) -> bool:
    return MA_judge_duotou(security, long, short)


def MACD_judge_jincha(security: str, fastperiod: int = 12, slowperiod: int = 26, signalperiod: int = 9) -> bool:
    return _holds(security, f"DIF := EMA(C, {fastperiod}) - EMA(C, {slowperiod}); CROSS(DIF, EMA(DIF, {signalperiod}))")


def MACD_judge_sicha(security: str, fastperiod: int = 12, slowperiod: int = 26, signalperiod: int = 9) -> bool:
    return MACD_judge_jincha(security, slowperiod, fastperiod, signalperiod)


def MA_VOLUME_judge_jincha(security: str, short: int = 5, long: int = 10) -> bool:
    return _holds(security, f"CROSS(MA(V, {short}), MA(V, {long}))")


def MA_VOLUME_judge_sicha(security: str, short: int = 5, long: int = 10) -> bool:
    return MA_VOLUME_judge_jincha(security, long, short)


def _last_flow(security: str, search: str, which_day: str) -> pd.Series:
    if which_day != "previous":
        raise from_the_future(Message("today's {what}", what=search))
    return get_money_flow(security, fields=search, count=1)[search]


def money_flow_dayu(context: Context, security: str, search: str, value: float, which_day: str = "previous") -> bool:
    return bool((_last_flow(security, search, which_day) > value).any())


def money_flow_xiaoyu(context: Context, security: str, search: str, value: float, which_day: str = "previous") -> bool:
    return bool((_last_flow(security, search, which_day) < value).any())


def _sell_out(context: Context, securities: Iterable[str], unsold: list[str] | None) -> None:
    """What cannot be sold is added to `unsold`, which the script sells at each open."""
    for security in securities:
        order_target(security, 0)
        if unsold is not None and security in context.portfolio.positions:
            unsold.append(security)


def _stop_for_today(context: Context, unsold: list[str] | None) -> None:
    _sell_out(context, context.portfolio.positions, unsold)
    current().g.daily_risk_management = False


def _gains(context: Context) -> dict[str, float]:
    return {code: position.price / position.avg_cost - 1 for code, position in context.portfolio.positions.items()}


def _gain_of_holdings(context: Context) -> float:
    cost = sum(position.total_amount * position.avg_cost for position in context.portfolio.positions.values())
    return context.portfolio.positions_value / cost - 1 if cost else np.nan


def security_stoploss(context: Context, loss: float = 0.1, open_sell_securities: list[str] | None = None) -> None:
    _sell_out(context, [code for code, gain in _gains(context).items() if gain <= -loss], open_sell_securities)


def security_stopprofit(context: Context, profit: float = 0.1, open_sell_securities: list[str] | None = None) -> None:
    _sell_out(context, [code for code, gain in _gains(context).items() if gain >= profit], open_sell_securities)


def portfolio_stoploss(context: Context, loss: float = 1, open_sell_securities: list[str] | None = None) -> None:
    if _gain_of_holdings(context) <= -loss:
        _stop_for_today(context, open_sell_securities)


def portfolio_stopprofit(context: Context, profit: float = 1, open_sell_securities: list[str] | None = None) -> None:
    if _gain_of_holdings(context) >= profit:
        _stop_for_today(context, open_sell_securities)


def portfolio_max_stoploss(context: Context, loss: float = 1, open_sell_securities: list[str] | None = None) -> None:
    if context.portfolio.returns <= -loss and context.portfolio.positions:
        _sell_out(context, context.portfolio.positions, open_sell_securities)
        current().g.risk_management_signal = False


def index_stoploss_sicha(
    context: Context, n: int = 60, open_sell_securities: list[str] | None = None, stoploss_index: str | None = None
) -> None:
    """Stops when the index's close has just fallen below the mean of the `n` closes before it."""
    closes = _last(stoploss_index or current().g.index, "close", n + 2)
    if closes[-2] > closes[:-2].mean() and closes[-1] < closes[1:-1].mean():
        _stop_for_today(context, open_sell_securities)


def index_stoploss_diefu(
    context: Context,
    n: int = 10,
    zs: float = 0.03,
    open_sell_securities: list[str] | None = None,
    stoploss_index: str | None = None,
) -> None:
    """Stops when the index has fallen by the share `zs` over its last `n` + 1 days."""
    closes = _last(stoploss_index or current().g.index, "close", n + 2)
    if closes[-1] / closes[0] <= 1 - zs:
        _stop_for_today(context, open_sell_securities)


def max_hold_days(context: Context, security: str, n: int = 60) -> bool:
    return len(get_trade_days(context.portfolio.positions[security].init_time)) > n


def not_sell_in_n_days(context: Context, security: str, n: int = 10) -> bool:
    return max_hold_days(context, security, n)


def get_sort_dataframe(security_list: list[str], search: Any, sort_weight: tuple[str, float]) -> Any:
    """Returns each stock's percentile times the weight. With `asc`, the lowest values score the most."""
    direction, weight = sort_weight
    values = (
        history(1, "1d", search, security_list).iloc[0] if isinstance(search, str) else _figures(security_list, search)
    )
    return weight * values.rank(ascending=direction == "desc", pct=True)


def order_style(
    context: Context,
    security_list: list[str],
    max_hold_stocknum: int = 5,
    style: str = "by_cap_mean",
    amount: int = 100,
) -> dict[str, float]:
    """Returns the money for each stock."""
    if style == "by_amount":
        return {code: amount * float(np.nan_to_num(get_current_data()[code].day_open)) for code in security_list}
    if style == "by_cap_mean":
        return dict.fromkeys(security_list, context.portfolio.total_value / max_hold_stocknum)
    sizes = _figures(security_list, _WEIGHTED_BY[style]).iloc[:, 0]
    return dict(context.portfolio.available_cash * sizes / sizes.sum())


def judge_security_max_proportion(
    context: Context, security: str, value: float, security_max_proportion: float = 1
) -> float:
    """For a stock that is held, the wizard gives all the room that its cap leaves, whatever `value` is."""
    most = security_max_proportion * context.portfolio.total_value
    if security not in context.portfolio.positions:
        return min(value, most)
    position = context.portfolio.positions[security]
    return max(0, most - position.total_amount * position.avg_cost)


def max_buy_value_or_amount(
    security: str, value: float, max_buy_value: float | None = None, max_buy_amount: int | None = None
) -> int:
    """Returns the shares to buy."""
    money = value if max_buy_value is None else min(value, max_buy_value)
    shares = _LOT * int(np.nan_to_num(money / get_current_data()[security].day_open) / _LOT)
    return min(shares, max_buy_amount) if max_buy_value is None and max_buy_amount is not None else shares


def sell_by_amount_or_percent_or_none(
    context: Context,
    security: str,
    amount: int | None = None,
    percent: float | None = None,
    open_sell_securities: list[str] | None = None,
) -> None:
    held = context.portfolio.positions[security].total_amount
    if held <= _LOT or (amount is None and percent is None):
        _sell_out(context, [security], open_sell_securities)
    else:
        order(security, -(amount or held * (percent or 0)))
