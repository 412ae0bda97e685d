"""The page of a correction's impact."""

import pyarrow as pa

from stock_assets.reports.page import Page
from stock_assets.text.messages import Message

IMPACT_TITLES = {
    "changes": Message("What was changed"),
    "screens": Message("Stocks that entered or left a screen"),
    "backtests": Message("Backtests that changed"),
    "trades": Message("Trades made only before, or only after"),
    "values": Message("Indicators and factors that moved"),
    "cells": Message("Each value that moved"),
}


def fill(page: Page, tables: dict[str, pa.Table]) -> None:
    page.tables = {title: tables[name] for name, title in IMPACT_TITLES.items()}
