"""Each morning, rests a purchase one step below the last fill and a sale one step above it."""

from jqdata import *


def initialize(context):
    g.security = "510500.XSHG"
    g.step = 0.03
    g.shares = 5000
    g.level = None
    run_daily(place_orders, time="before_open")
    run_daily(move_level, time="after_close")


def place_orders(context):
    if g.level is None:
        g.level = attribute_history(g.security, 1, "1d", "close")["close"][-1]
    order(g.security, g.shares, LimitOrderStyle(round(g.level * (1 - g.step), 3)))
    if g.security in context.portfolio.positions:
        order(g.security, -g.shares, LimitOrderStyle(round(g.level * (1 + g.step), 3)))


def move_level(context):
    for placed in get_orders().values():
        if placed.status == OrderStatus.held:
            g.level *= 1 - g.step if placed.is_buy else 1 + g.step
    record(level=g.level)
