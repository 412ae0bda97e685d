"""China Securities Index's own workbooks of weights. It keeps only the latest month's."""

import pyarrow as pa

from stock_assets.collector.records import field, filed, labelled, stacked
from stock_assets.collector.source import WHOLE_MARKET, Feed, FetchRequest
from stock_assets.collector.web.client import WebSource
from stock_assets.collector.web.download import Download
from stock_assets.datasets.batches.columns import symbols_of
from stock_assets.datasets.batches.layouts import Field, Layout
from stock_assets.market.indices import INDEX_SIZES

_FOLDER = "/static/html/csindex/public/uploads/file/autofile/closeweight"
_WEIGHTS: Layout = {
    "index_symbol": Field("_index"),
    "weight_date": Field("日期date"),
    "weight_pct": Field("权重(%)weight"),
}


def _weights(source: WebSource, request: FetchRequest) -> pa.Table:
    table = stacked(
        [
            labelled(Download(source, "files", f"{_FOLDER}/{index[:6]}closeweight.xls").table(), "_index", index)
            for index in list(INDEX_SIZES)[: 1 if request.is_probe else None]
        ]
    )
    return filed(table, symbols_of(field(table, "成份券代码constituent_code")), request.last)


class Csi(WebSource):
    name = "csi"
    has_files = True
    base_urls = {"files": "https://oss-ch.csindex.com.cn"}
    default_rate = 0.5
    feeds = (Feed("index_weights", _weights, _WEIGHTS, batch=WHOLE_MARKET, ready_after=330, rank=2),)


SOURCE = Csi
