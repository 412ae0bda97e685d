"""The page of a real account."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.reports.backtest import figures_of_returns
from stock_assets.reports.figures import DOWN, LINES, NEUTRAL, figure, line, trading_days
from stock_assets.reports.page import Page
from stock_assets.text.messages import Message

_MAIN = (
    *("equity", "profit", "time_weighted_return_pct", "money_weighted_return_pct"),
    *("benchmark_return_pct", "max_drawdown_pct", "cash", "last_day"),
)


def fill(page: Page, tables: dict[str, pa.Table]) -> None:
    equity = tables["equity"]
    days = equity["trade_date"]
    page.headlines = {name: page.headlines[name] for name in (*_MAIN, *page.headlines)}
    page.main_headlines = len(_MAIN)
    has_index = equity["benchmark_pct"].null_count < equity.num_rows
    index = [line("benchmark", days, equity["benchmark_pct"], NEUTRAL)] if has_index else []
    # A new account has nothing on the eve of its first deposit.
    funded = equity.filter(pc.field("equity") != 0)
    page.figures = [
        figure(
            Message("Time-weighted return, in percent"),
            line("account", days, equity["return_pct"], LINES[0]),
            *index,
            is_wide=True,
            height=340,
            xaxis=trading_days(),
        ),
        figure(
            Message("Equity, in CNY"),
            line("equity", funded["trade_date"], funded["equity"], LINES[0]),
            line("net_deposits", funded["trade_date"], funded["net_deposits"], NEUTRAL),
            large_axes=["y"],
            xaxis=trading_days(),
        ),
        figure(
            Message("Drawdown, in percent"),
            line("drawdown_pct", days, -np.asarray(equity["drawdown_pct"]), DOWN, fill="tozeroy"),
            xaxis=trading_days(),
        ),
        *figures_of_returns(tables, has_index),
    ]
    titles = {
        "holdings": Message("Holdings"),
        "strategies": Message("Strategies, beside their paper accounts"),
        "gap": Message("The gap to the paper account, by cause"),
        "differences": Message("Each difference from the paper account, newest first"),
        "holdings_by_strategy": Message("Holdings by strategy"),
        "closed_trades": Message("Closed trades, newest first"),
        "by_year": Message("By year"),
        "by_month": Message("By month"),
        "by_style": Message("Return over the benchmark, by source"),
        "by_industry": Message("Profit by industry"),
        "equity": Message("Day by day"),
        "entries": Message("Entries, newest first"),
    }
    if "gap" in tables:
        tables["gap"] = tables["gap"].filter(pc.field("gap") != 0)
    newest_first = ("differences", "closed_trades", "equity", "entries")
    for name, title in titles.items():
        if name in tables:
            page.tables[title] = tables[name][::-1] if name in newest_first else tables[name]
