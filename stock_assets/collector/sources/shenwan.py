"""Shenwan's own workbooks: every stock's industries by date, and the names of their codes."""

from functools import partial

import pyarrow as pa

from stock_assets.collector.records import field, filed
from stock_assets.collector.source import WHOLE_MARKET, Feed, FetchRequest
from stock_assets.collector.web.client import WebSource
from stock_assets.collector.web.download import Download
from stock_assets.datasets.batches.columns import symbols_of
from stock_assets.datasets.batches.layouts import Field, Layout

_FOLDER = "/swindex/pdf/SwClass2021"
_CHANGES: Layout = {"start_date": Field("计入日期"), "industry_code": Field("行业代码")}
_NAMES: Layout = {
    "industry_code": Field("行业代码"),
    "level_1": Field("一级行业名称"),
    "level_2": Field("二级行业名称"),
    "level_3": Field("三级行业名称"),
}


def _changes(source: WebSource, request: FetchRequest) -> pa.Table:
    table = Download(source, "files", f"{_FOLDER}/StockClassifyUse_stock.xls").table()
    return filed(table, symbols_of(field(table, "股票代码")), request.last)


def _names(source: WebSource, request: FetchRequest) -> pa.Table:
    return filed(Download(source, "files", f"{_FOLDER}/SwClassCode_2021.xls").table(), "", request.last)


_whole = partial(Feed, batch=WHOLE_MARKET, ready_after=330, rank=1)


class Shenwan(WebSource):
    name = "shenwan"
    has_files = True
    base_urls = {"files": "https://www.swsresearch.com"}
    default_rate = 0.5
    uses_system_certificates = True
    feeds = (_whole("industry_changes", _changes, _CHANGES), _whole("industry_names", _names, _NAMES))


SOURCE = Shenwan
