"""The module `jqdata`. A script has these names whether or not it imports them, and an editor learns them from here."""

import datetime
from typing import Any

from stock_assets.analyzer.trading.scripts.costs import (
    FixedSlippage,
    OrderCost,
    PriceRelatedSlippage,
    StepRelatedSlippage,
)
from stock_assets.analyzer.trading.scripts.joinquant.current_data import get_current_data
from stock_assets.analyzer.trading.scripts.joinquant.finance import finance
from stock_assets.analyzer.trading.scripts.joinquant.financials import (
    balance,
    cash_flow,
    get_formula,
    get_fundamentals,
    get_fundamentals_continuously,
    get_history_fundamentals,
    get_valuation,
    income,
    indicator,
    valuation,
)
from stock_assets.analyzer.trading.scripts.joinquant.lists import (
    get_all_securities,
    get_all_trade_days,
    get_concept_stocks,
    get_index_stocks,
    get_index_weights,
    get_industries,
    get_industry,
    get_industry_stocks,
    get_security_info,
    get_trade_days,
    normalize_code,
)
from stock_assets.analyzer.trading.scripts.joinquant.money_flow import get_billboard_list, get_money_flow
from stock_assets.analyzer.trading.scripts.joinquant.orders import (
    LimitOrderStyle,
    MarketOrderStyle,
    StopMarketOrderStyle,
    cancel_order,
    get_open_orders,
    get_orders,
    get_trades,
    order,
    order_target,
    order_target_value,
    order_value,
)
from stock_assets.analyzer.trading.scripts.joinquant.output import log, record, send_message
from stock_assets.analyzer.trading.scripts.joinquant.portfolio import Context
from stock_assets.analyzer.trading.scripts.joinquant.prices import (
    attribute_history,
    get_bars,
    get_extras,
    get_price,
    history,
)
from stock_assets.analyzer.trading.scripts.joinquant.settings import (
    PerTrade,
    SubPortfolioConfig,
    disable_cache,
    enable_profile,
    run_daily,
    run_monthly,
    run_weekly,
    set_benchmark,
    set_commission,
    set_option,
    set_order_cost,
    set_slippage,
    set_subportfolios,
    set_universe,
    unschedule_all,
)
from stock_assets.analyzer.trading.scripts.order import OrderStatus
from stock_assets.analyzer.trading.scripts.query import query

# Each run puts its own here.
g: Any = None

__all__ = [
    "Context",
    "FixedSlippage",
    "LimitOrderStyle",
    "MarketOrderStyle",
    "OrderCost",
    "OrderStatus",
    "PerTrade",
    "PriceRelatedSlippage",
    "StepRelatedSlippage",
    "StopMarketOrderStyle",
    "SubPortfolioConfig",
    "attribute_history",
    "balance",
    "cancel_order",
    "cash_flow",
    "datetime",
    "disable_cache",
    "enable_profile",
    "finance",
    "g",
    "get_all_securities",
    "get_all_trade_days",
    "get_bars",
    "get_billboard_list",
    "get_concept_stocks",
    "get_current_data",
    "get_extras",
    "get_formula",
    "get_fundamentals",
    "get_fundamentals_continuously",
    "get_history_fundamentals",
    "get_index_stocks",
    "get_index_weights",
    "get_industries",
    "get_industry",
    "get_industry_stocks",
    "get_money_flow",
    "get_open_orders",
    "get_orders",
    "get_price",
    "get_security_info",
    "get_trade_days",
    "get_trades",
    "get_valuation",
    "history",
    "income",
    "indicator",
    "log",
    "normalize_code",
    "order",
    "order_target",
    "order_target_value",
    "order_value",
    "query",
    "record",
    "run_daily",
    "run_monthly",
    "run_weekly",
    "send_message",
    "set_benchmark",
    "set_commission",
    "set_option",
    "set_order_cost",
    "set_slippage",
    "set_subportfolios",
    "set_universe",
    "unschedule_all",
    "valuation",
]
