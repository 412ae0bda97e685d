"""Buys a breakout in units that are sized by ATR, adds to it as it rises, and sells on a stop or a breakdown."""

from jqdata import *


def initialize(context):
    g.security = "510300.XSHG"
    g.entry_days = 20
    g.exit_days = 10
    # A move of one ATR changes the account by this share for each unit.
    g.risk = 0.0025
    g.most_units = 4
    g.units = 0
    g.last_entry = 0
    run_daily(trade, time="before_open")
    run_daily(note_fills, time="after_close")


def trade(context):
    bars = attribute_history(g.security, g.entry_days + 1, "1d", ["high", "low", "close"])
    close = bars["close"][-1]
    previous = bars["close"].shift()
    atr = (bars["high"].clip(lower=previous) - bars["low"].clip(upper=previous))[1:].mean()
    unit = context.portfolio.total_value * g.risk / atr

    if g.units == 0:
        if close > bars["high"][:-1].max():
            order(g.security, unit)
    elif close < g.last_entry - 2 * atr or close < bars["low"][-g.exit_days - 1 : -1].min():
        order_target(g.security, 0)
    elif close >= g.last_entry + atr / 2 and g.units < g.most_units:
        order(g.security, unit)


def note_fills(context):
    for placed in get_orders().values():
        if placed.is_buy and placed.filled:
            g.units += 1
            g.last_entry = placed.price
    if g.security not in context.portfolio.positions:
        g.units = 0
