"""The page of a backtest."""

import numpy as np
import pyarrow as pa

from stock_assets.reports.figures import DOWN, LINES, NEUTRAL, Figure, bars, figure, line, trading_days
from stock_assets.reports.page import Page
from stock_assets.text.messages import Message

_MAIN = (
    *("total_return_pct", "annual_return_pct", "sharpe", "max_drawdown_pct"),
    *("benchmark_return_pct", "win_rate_pct", "annual_turnover", "final_equity"),
    *("worst_timing_return_pct", "best_timing_return_pct"),
)


def fill(page: Page, tables: dict[str, pa.Table]) -> None:
    equity = tables["equity"]
    summary = page.headlines
    page.headlines = {name: summary[name] for name in (*_MAIN, *summary) if name in summary}
    page.main_headlines = len(summary.keys() & set(_MAIN))
    days = equity["trade_date"]
    has_index = equity["benchmark"].null_count < equity.num_rows
    index = [line("benchmark", days, equity["benchmark"], NEUTRAL)] if has_index else []
    page.figures = [
        figure(
            Message("Equity, in CNY"),
            line("equity", days, equity["equity"], LINES[0]),
            *index,
            is_wide=True,
            large_axes=["y"],
            height=340,
        ),
        figure(
            Message("Drawdown, in percent"),
            line("drawdown_pct", days, -np.asarray(equity["drawdown_pct"]), DOWN, fill="tozeroy"),
        ),
        figure(Message("Stocks held"), line("positions", days, equity["positions"]), yaxis={"rangemode": "tozero"}),
    ]
    page.figures += figures_of_returns(tables, has_index)
    if "recorded" in tables:
        recorded = tables["recorded"]
        curves = [
            line(name, recorded["trade_date"], recorded[name]) for name in recorded.column_names if name != "trade_date"
        ]
        page.figures.append(figure(Message("What the script recorded"), *curves, is_wide=True))
    titles = {
        "folds": Message("Walk forward"),
        "sweep": Message("Sweep"),
        "by_year": Message("By year"),
        "by_timing": Message("Return if the rebalances came later"),
        "by_style": Message("Return over the benchmark, by source"),
        "by_industry": Message("Profit by industry"),
    }
    reasons = tables["refused"].group_by(["side", "reason"]).aggregate([([], "count_all")])
    page.tables = {
        **{title: tables[name] for name, title in titles.items() if name in tables},
        Message("Refused orders, by reason"): reasons.rename_columns({"count_all": "orders"}).sort_by(
            [("orders", "descending")]
        ),
        **({Message("By month"): tables["by_month"]} if "by_month" in tables else {}),
        Message("Day by day"): equity[::-1],
        Message("Holdings at the end"): tables["holdings"],
        Message("Trades, newest first"): tables["trades"][::-1],
        **({Message("Orders, newest first"): tables["orders"][::-1]} if "orders" in tables else {}),
        Message("Refused orders, newest first"): tables["refused"][::-1],
    }
    if "script" in tables:
        page.tables[Message("The script's log, newest first")] = tables["log"][::-1]
        page.tables[Message("The script")] = tables["script"]


def figures_of_returns(tables: dict[str, pa.Table], has_index: bool) -> list[Figure]:
    """A result of an earlier release has none of these."""
    equity = tables["equity"]
    days = equity["trade_date"]
    figures = []
    if "by_month" in tables:
        months = tables["by_month"]
        figures.append(
            figure(
                Message("Return by month, in percent"),
                bars("return_pct", months["period"], months["return_pct"]),
                xaxis=trading_days(),
            )
        )
        if has_index:
            figures.append(
                figure(Message("Excess return, in percent"), line("excess_pct", days, equity["excess_pct"], LINES[0]))
            )
    if "exposures" in tables and len(tables["exposures"]) > 1:
        exposures = tables["exposures"]
        known = [name for name in exposures.column_names[2:] if exposures[name].null_count < exposures.num_rows]
        curves = [line(name, exposures["period"], exposures[name]) for name in known]
        title = Message("Exposure to styles, in standard deviations from the average stock")
        figures += [figure(title, *curves, is_wide=True, xaxis=trading_days())] if curves else []
    return figures
