"""The page of a screen."""

import pyarrow as pa

from stock_assets.reports.page import Page


def fill(page: Page, tables: dict[str, pa.Table]) -> None:
    page.tables = {"Hits": tables["hits"]}
