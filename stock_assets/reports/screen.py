"""The page of a screen."""

import pyarrow as pa

from stock_assets.reports.page import Page
from stock_assets.text.messages import Message


def fill(page: Page, tables: dict[str, pa.Table]) -> None:
    page.tables = {Message("Hits"): tables["hits"]}
