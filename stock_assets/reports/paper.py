"""The page of a paper account."""

import pyarrow as pa

from stock_assets.reports.figures import LINES, NEUTRAL, figure, line, trading_days
from stock_assets.reports.page import Page
from stock_assets.text.messages import Message


def fill(page: Page, tables: dict[str, pa.Table]) -> None:
    equity = tables["equity"]
    days = tables["equity"]["trade_date"]
    curves = line("paper", days, equity["paper"], LINES[0]), line("backtest", days, equity["backtest"], NEUTRAL)
    page.figures = [
        figure(Message("Equity, in CNY"), *curves, is_wide=True, large_axes=["y"], height=340, xaxis=trading_days())
    ]
    page.tables = {
        Message("The newest orders"): tables["orders"],
        Message("Differences from a backtest on today's data"): tables["differences"],
        Message("Holdings"): tables["holdings"],
        **({Message("Trades, newest first"): tables["trades"][::-1]} if "trades" in tables else {}),
    }
