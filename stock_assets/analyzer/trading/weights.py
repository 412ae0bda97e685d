"""Turns a user's portfolio weights into a plan."""

import numpy as np
import pyarrow as pa

from stock_assets.analyzer.studies.context import StudyContext
from stock_assets.analyzer.trading.plans import Plan
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message


def _plan(context: StudyContext, weights: pa.Table, day: np.ndarray, is_kept: np.ndarray) -> Plan:
    is_held = is_kept & (weights["weight"].to_numpy() > 0)
    symbols = weights["symbol"].filter(is_held)
    context.stocks(symbols.unique().to_pylist())
    stocks = context.market.stocks_of(symbols)
    shares = weights["weight"].to_numpy()[is_held]
    return Plan(
        day[is_held], stocks, shares, np.full(len(stocks), np.nan), np.ones(len(stocks)), np.unique(day[is_kept])
    )


def plan_of_day(context: StudyContext, weights: pa.Table, day: int, rebalances: bool) -> Plan:
    """Follows the newest weights that are dated before the next trading day, if they are new or it `rebalances`."""
    dates = weights["trade_date"].to_numpy()
    today = context.date_of(day)
    is_known = dates < np.datetime64(context.calendar.shift(today, 1))
    if not is_known.any():
        raise StockAssetsError(Message("No weights are dated by {today}.", today=today))
    newest = dates[is_known].max()
    return _plan(context, weights, np.full(len(dates), day), (dates == newest) & (rebalances or newest >= today))


def weights_plan(context: StudyContext, weights: pa.Table, days: range) -> tuple[Plan, list[str]]:
    """Returns a plan that fills each day's weights at the first open after that day, and any cautions.

    If several days share that open, the last day's weights are used.
    """
    panel = context.market.panel
    dates = weights["trade_date"].to_numpy()
    day = (np.searchsorted(panel.days, dates, "right") - 1).clip(days.start)
    is_kept = (dates == dates[np.searchsorted(day, day, "right") - 1]) & (day < days.stop - 1)
    if not is_kept.any():
        raise StockAssetsError(
            Message("No weights are dated before the last day, {day}.", day=context.date_of(days[-1]))
        )
    plan = _plan(context, weights, day, is_kept)
    oldest = dates[is_kept][0]
    if oldest >= panel.days[days.start]:
        return plan, []
    late = Message(
        "The weights of {oldest} are older than the first day, and are filled on {day}.",
        oldest=oldest,
        day=context.date_of(days[1]),
    )
    return plan, [late]
