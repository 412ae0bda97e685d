"""The synthetic tables that ig50 has no files for, in the columns and units of the tables themselves."""

import numpy as np
import pandas as pd

from stock_assets.demo.details import FUND, RECENT_DAYS
from stock_assets.demo.market import SEED, Market

INDEX_WITH_MEMBERS = "000016.SH"
BOND = "113001.SH"
# As in the closing quotes, each stock has this many shares.
_SHARES = 1e9
_INDUSTRIES = {
    "480301": ("银行", "股份制银行Ⅱ", "股份制银行Ⅲ"),
    "340501": ("食品饮料", "白酒Ⅱ", "白酒Ⅲ"),
    "270104": ("电子", "半导体", "数字芯片设计"),
    "370102": ("医药生物", "化学制药", "化学制剂"),
}


def reference_tables(market: Market) -> dict[str, pd.DataFrame]:
    changes = {
        "symbol": market.symbols,
        "change_date": market.days[0],
        "total_shares": _SHARES,
        "float_shares": _SHARES,
    }
    return {"share_changes": pd.DataFrame(changes)} | _of_groups(market) | _terms_and_actions(market)


def daily_tables(market: Market, first_year: int) -> dict[str, pd.DataFrame]:
    """Returns the tables, which start with the last days of the first year, which has `first_year` days."""
    start = first_year - RECENT_DAYS
    return _of_stocks(market, start) | _of_other_securities(market, start)


def _of_stocks(market: Market, start: int) -> dict[str, pd.DataFrame]:
    day, stock = np.nonzero(market.traded[start:])
    day += start
    bars = pd.DataFrame({"symbol": np.array(market.symbols)[stock], "trade_date": np.array(market.days)[day]})
    close, before, amount = (values[day, stock] for values in (market.close, market.pre_close, market.amount))
    earnings = market.close[0, stock] / np.random.default_rng(SEED).uniform(8, 60, len(market.symbols))[stock]
    pe = close / earnings
    factors = np.cumprod(np.where(market.traded, 1 + market.dividend / market.pre_close, 1), axis=0)
    is_at_limit = np.isin((100 * (close / before - 1)).round(), (10, 20, 30)) & (close == market.high[day, stock])
    return {
        "published_valuation": bars.assign(pe_ttm=pe, pb=pe / 10, ps_ttm=pe / 5),
        "published_factors": bars.assign(factor=factors[day, stock].round(4)),
        "margin": bars.assign(financing_balance=(amount * 2).round(), financing_bought=(amount / 10).round()),
        "limit_details": bars.assign(side="up", first_time="10:00:00", open_times=0, streak=1)[is_at_limit],
    }


def _of_groups(market: Market) -> dict[str, pd.DataFrame]:
    days = market.days[::20]
    members = []
    for place, day in enumerate(days):
        largest = np.argsort(-market.close[20 * place] * market.traded[20 * place])[:50]
        weights = market.close[20 * place, largest]
        weighted = {"symbol": np.array(market.symbols)[largest], "weight_pct": (100 * weights / weights.sum()).round(3)}
        members.append(pd.DataFrame(weighted).assign(index_symbol=INDEX_WITH_MEMBERS, weight_date=day))
    codes = np.resize(list(_INDUSTRIES), len(market.symbols))
    names = [(code, *levels) for code, levels in _INDUSTRIES.items()]
    return {
        "index_weights": pd.concat(members),
        "index_lists": members[0].assign(member_date=days[0])[["index_symbol", "symbol", "member_date"]],
        "industry_changes": pd.DataFrame({"symbol": market.symbols, "start_date": days[0], "industry_code": codes}),
        "industry_names": pd.DataFrame(names, columns=["industry_code", "level_1", "level_2", "level_3"]),
    }


def _of_other_securities(market: Market, start: int) -> dict[str, pd.DataFrame]:
    days = market.days[start:]
    stock_closes = market.close[start:, 0]
    closes = np.maximum(105, 110 * stock_closes / stock_closes[0]).round(3)
    bars = dict.fromkeys(("open", "high", "low", "close"), closes) | {"volume": 10_000, "amount": closes * 10_000}
    return {
        "bond_kline": pd.DataFrame({"symbol": BOND, "trade_date": days, **bars}),
        "published_fund_factors": pd.DataFrame({"symbol": FUND, "trade_date": days, "factor": 1.0}),
    }


def _terms_and_actions(market: Market) -> dict[str, pd.DataFrame]:
    days = market.days[-RECENT_DAYS:]
    price = float(market.close[-RECENT_DAYS, 0])
    terms = {
        "name": "模拟转债",
        "stock_symbol": market.symbols[0],
        "list_date": days[0],
        "first_conversion_price": price,
    }
    return {
        "bond_terms": pd.DataFrame([{"symbol": BOND, **terms}]),
        "conversion_prices": pd.DataFrame([{"symbol": BOND, "start_date": days[0], "conversion_price": price}]),
        "bond_calls": pd.DataFrame([{"symbol": BOND, "announce_date": days[-1], "status": "公告不强赎"}]),
        "fund_actions": pd.DataFrame([{"symbol": FUND, "ex_date": market.days[0], "kind": "dividend", "cash": 0.05}]),
    }
