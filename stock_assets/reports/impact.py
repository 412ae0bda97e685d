"""The page of a correction's impact."""

import pyarrow as pa

from stock_assets.reports.page import Page

IMPACT_TITLES = {
    "changes": "What was changed",
    "screens": "Stocks that entered or left a screen",
    "backtests": "Backtests that changed",
    "trades": "Trades made only before, or only after",
    "values": "Indicators and factors that moved",
    "cells": "Each value that moved",
}


def fill(page: Page, tables: dict[str, pa.Table]) -> None:
    page.tables = {title: tables[name] for name, title in IMPACT_TITLES.items()}
