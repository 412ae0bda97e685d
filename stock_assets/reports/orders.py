"""The page of a day's orders."""

import pyarrow as pa

from stock_assets.reports.page import Page


def fill(page: Page, tables: dict[str, pa.Table]) -> None:
    titles = {"orders": "Orders", "holdings": "Holdings", "trades": "The day's fills", "refused": "The day's refusals"}
    page.tables = {title: tables[name] for name, title in titles.items() if name in tables}
