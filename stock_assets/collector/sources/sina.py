"""Sina: quotes for up to 800 securities at a call, the stock list, and daily money flow."""

import re
from itertools import count
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.collector.records import field, filed, moments_of, parse_json, split_table, text_table
from stock_assets.collector.snapshots import is_nothing, stamped
from stock_assets.collector.source import WHOLE_MARKET, Feed, FetchError, FetchRequest, NotThere
from stock_assets.collector.web.client import WebSettings, WebSource
from stock_assets.collector.web.paging import MAX_PAGES, Row, every_row
from stock_assets.datasets.batches.columns import days_of, map_distinct, symbols_of
from stock_assets.datasets.batches.layouts import Field, Layout
from stock_assets.market.symbols import kind_of, prefixed
from stock_assets.text.messages import Message

QUOTES_AT_ONCE = 800
LIST_PAGE = 100
FLOW_PAGE = 100
_API = "/quotes_service/api/json_v2.php"
_QUOTE_LINE = re.compile(r'var hq_str_(\w+)="([^"]*)";?')
_BOOK = [f"{side}{level}_{what}" for side in ("bid", "ask") for level in range(1, 6) for what in ("size", "price")]
_QUOTE_FIELDS = [
    "name",
    "open",
    "pre_close",
    "last",
    "high",
    "low",
    "bid",
    "ask",
    "volume",
    "amount",
    *_BOOK,
    "date",
    "time",
]


def _shares_per_unit(raw: pa.Table) -> pa.Array:
    """Returns the shares in a unit of volume. Shanghai indices are in lots, and all else is in shares."""
    return map_distinct(
        raw["_symbol"], lambda s: 100.0 if kind_of(s) == "index" and s.endswith("SH") else 1.0, pa.float64()
    )


def _quote_times(raw: pa.Table) -> pa.Array:
    return moments_of(pc.binary_join_element_wise(raw["date"], raw["time"], " "))


_QUOTE: Layout = {
    **{name: Field(name) for name in ("open", "high", "low", "pre_close", "amount")},
    "close": Field("last"),
    "price": Field("last"),
    "volume": Field("volume", _shares_per_unit),
    "quote_time": _quote_times,
}
_FLOW = {
    "net": Field("netamount"),
    "net_pct": Field("ratioamount", 100, 6),
    "main_net": Field("r0_net"),
    "main_net_pct": Field("r0_ratio", 100, 6),
}


class SinaSettings(WebSettings):
    encoding: Literal["gb18030", "utf-8"] = "gb18030"


class Sina(WebSource):
    name = "sina"
    base_urls = {"quotes": "https://hq.sinajs.cn", "lists": "https://vip.stock.finance.sina.com.cn"}
    default_rate = 1
    referer = "https://finance.sina.com.cn/"
    settings_model = SinaSettings

    def _quotes(self, request: FetchRequest) -> pa.Table:
        def parse(body: bytes) -> pa.Table:
            text = body.decode(self.settings.encoding, "replace")
            if _QUOTE_LINE.sub("", text).strip():
                raise FetchError(Message("the reply is cut short, or is not quotes"))
            lines = {symbol: line for symbol, line in _QUOTE_LINE.findall(text) if line}
            table = split_table(list(lines.values()), ",", _QUOTE_FIELDS, exact=False)
            symbols = symbols_of(pa.array(list(lines), pa.string()))
            return stamped(table, symbols, _quote_times(table), is_nothing(table["volume"]), request.calendar)

        return self.get("quotes", "/list=" + ",".join(map(prefixed, request.symbols)), None, parse)

    def _stock_list(self, request: FetchRequest) -> pa.Table:
        def length() -> int:
            return self.get(
                "lists",
                f"{_API}/Market_Center.getHQNodeStockCount",
                {"node": "hs_a"},
                lambda body: int(parse_json(body)),
            )

        def page(number: int) -> tuple[list[Row], int]:
            query = {"node": "hs_a", "page": number, "num": LIST_PAGE, "sort": "symbol", "asc": 1}
            return self.get("lists", f"{_API}/Market_Center.getHQNodeData", query, _rows), total

        total = length()
        table = text_table(every_row(request, page, "symbol"))
        if not request.is_probe and length() != total:
            raise FetchError(Message("its list changed while it was being read"))
        return filed(table, symbols_of(field(table, "symbol")), request.last)

    def _daily_flow(self, request: FetchRequest) -> pa.Table:
        rows: dict[str, Row] = {}
        for number in count(1):
            query = {"daima": prefixed(request.symbol), "page": number, "num": FLOW_PAGE, "sort": "opendate", "asc": 0}
            page = {
                row["opendate"]: row for row in self.get("lists", f"{_API}/MoneyFlow.ssl_qsfx_zjlrqs", query, _rows)
            }
            is_last = page.keys() <= rows.keys() or min(page) <= str(request.first) or number == MAX_PAGES
            rows |= page
            if is_last:
                break
        if not rows:
            raise NotThere(Message("it has no money flow for the stock"))
        table = text_table(list(rows.values()))
        return filed(table, request.symbol, days_of(table["opendate"]))

    feeds = (
        Feed("stock_list", _stock_list, {"name": Field("name")}, batch=WHOLE_MARKET, rank=5, rank_after_close=1),
        Feed("kline", _quotes, _QUOTE, "quotes", QUOTES_AT_ONCE, depth=1, rank=1),
        Feed("realtime", _quotes, _QUOTE, "quotes", QUOTES_AT_ONCE, depth=1, rank=2),
        Feed("index_kline", _quotes, _QUOTE, "quotes", QUOTES_AT_ONCE, depth=1, rank=6),
        Feed("fund_kline", _quotes, _QUOTE, "quotes", QUOTES_AT_ONCE, depth=1, rank=4),
        Feed("zjlrqs", _daily_flow, _FLOW, is_heavy=True, ready_after=300, rank=3),
    )


def _rows(body: bytes) -> list[Row]:
    rows = parse_json(body) or []
    if not isinstance(rows, list):
        raise FetchError(Message("it is not a list of records"))
    return rows


SOURCE = Sina
