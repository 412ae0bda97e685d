"""Holds the smallest stocks, changes them each week, and does not buy one back soon after a sale."""

from jqdata import *


def initialize(context):
    set_benchmark("000300.XSHG")
    g.stock_num = 5
    g.cooling_days = 20
    g.sold_on = {}
    run_weekly(rotate, 1, time="9:30")


def can_buy(context, code, quote):
    if quote.paused or quote.is_st or "退" in quote.name or quote.last_price >= quote.high_limit:
        return False
    is_new = (context.previous_date - get_security_info(code).start_date).days < 375
    is_cooling = code in g.sold_on and (context.current_dt - g.sold_on[code]).days < g.cooling_days
    return not is_new and not is_cooling


def rotate(context):
    smallest = query(valuation.code).order_by(valuation.market_cap.asc()).limit(200)
    quotes = get_current_data()
    held = context.portfolio.positions
    candidates = get_fundamentals(smallest)["code"]
    wanted = [code for code in candidates if code in held or can_buy(context, code, quotes[code])][: g.stock_num]

    for code in held:
        if code not in wanted:
            order_target(code, 0)
            if code not in held:
                g.sold_on[code] = context.current_dt

    new = [code for code in wanted if code not in held][: g.stock_num - len(held)]
    for place, code in enumerate(new):
        order_value(code, context.portfolio.available_cash / (len(new) - place))
