"""The page of a day's orders."""

import pyarrow as pa

from stock_assets.reports.page import Page
from stock_assets.text.messages import Message


def fill(page: Page, tables: dict[str, pa.Table]) -> None:
    titles = {
        "orders": Message("Orders"),
        "by_strategy": Message("Each strategy's orders, before netting"),
        "holdings": Message("Holdings"),
        "trades": Message("The day's fills"),
        "refused": Message("The day's refusals"),
        "log": Message("The script's log"),
    }
    page.tables = {title: tables[name] for name, title in titles.items() if name in tables}
