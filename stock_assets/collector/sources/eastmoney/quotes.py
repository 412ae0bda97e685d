"""East Money's list and batch quotes, which also carry the day's money flow."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial, reduce
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.collector.records import field, filed, moments_of, text_table
from stock_assets.collector.snapshots import is_nothing, stamped
from stock_assets.collector.source import WHOLE_MARKET, Feed, FetchError, FetchRequest
from stock_assets.collector.sources.eastmoney.series import minute_flow
from stock_assets.collector.sources.eastmoney.wire import call, secid, unix_moment
from stock_assets.collector.web.client import WebSource
from stock_assets.collector.web.paging import Row, every_row
from stock_assets.datasets.batches.columns import map_distinct, symbols_of
from stock_assets.datasets.batches.layouts import Field, Layout, Total
from stock_assets.text.messages import Message

QUOTES_AT_ONCE = 400
LIST_PAGE = 100
_A_SHARES = {"SZ": "m:0 t:6,m:0 t:80", "SH": "m:1 t:2,m:1 t:23", "BJ": "m:0 t:81 s:2048"}


def _quote_times(raw: pa.Table) -> pa.Array:
    return moments_of(raw["f124"], unix_moment)


def _has_value(raw: pa.Table) -> pa.Array:
    """Marks the stocks that have a market value. The list keeps the codes of delisted stocks, which have none."""
    return pc.invert(is_nothing(raw["f20"]))


def _dd(name: str) -> Callable[[pa.Table], pa.Array]:
    """Makes a reader for DDX, DDY or DDZ. East Money may no longer fill them in, so three zeros count as no value."""

    def values(raw: pa.Table) -> pa.Array:
        if not {"f88", "f89", "f90"}.issubset(raw.column_names):
            return pa.nulls(raw.num_rows, pa.string())
        return pc.if_else(reduce(pc.and_, (is_nothing(raw[n]) for n in ("f88", "f89", "f90"))), None, raw[name])

    return values


_LIST: Layout = {"name": Field("f14"), "industry": Field("f100"), "list_date": Field("f26"), "is_listed": _has_value}
_BAR: Layout = {
    "close": Field("f2"),
    "volume": Field("f5", 100),
    "amount": Field("f6"),
    "high": Field("f15"),
    "low": Field("f16"),
    "open": Field("f17"),
    "pre_close": Field("f18"),
}
_QUOTE: Layout = {
    **_BAR,
    "price": Field("f2"),
    "quote_time": _quote_times,
    "turnover_pct": Field("f8"),
    "total_value": Field("f20"),
    "float_value": Field("f21"),
    "pb": Field("f23"),
}
_FLOW: Layout = {
    "main_net": Field("f62"),
    "main_net_pct": Field("f184"),
    "extra_large_net": Field("f66"),
    "large_net": Field("f72"),
    "medium_net": Field("f78"),
    "small_net": Field("f84"),
}
_L2: Layout = {
    "quote_time": _quote_times,
    "main_net": Field("f62"),
    "main_net_pct": Field("f184"),
    "retail_net_pct": Field("f87"),
    "main_net_5d": Field("f164"),
    "main_net_5min": Total((Field("_main_at_close"), Field("_main_5min_before", -1)), 2),
    "ddx": _dd("f88"),
    "ddy": _dd("f89"),
    "ddz": _dd("f90"),
}


def _rows(data: Any) -> list[Row]:
    return list(data["diff"].values()) if isinstance(data["diff"], dict) else data["diff"]


def _symbols(table: pa.Table) -> pa.Array:
    codes = field(table, "f12")
    if "f13" not in table.column_names:
        return symbols_of(codes)
    # A bare code is read as a Shenzhen or Beijing one wherever Shanghai has the same.
    return symbols_of(pc.binary_join_element_wise(pc.if_else(pc.equal(table["f13"], "1"), "sh", ""), codes, ""))


def _stock_list(source: WebSource, request: FetchRequest) -> pa.Table:
    boards = ",".join(board_filter for exchange, board_filter in _A_SHARES.items() if exchange in request.exchanges)

    def page(number: int) -> tuple[list[Row], int]:
        # The list is sorted by code, because sorting by a live value moves rows between pages.
        query = {"pn": number, "pz": LIST_PAGE, "po": 0, "np": 1, "fid": "f12", "fs": boards}
        query["fields"] = "f12,f13,f14,f20,f26,f100"
        return call(source, "quotes", "clist", query, lambda data: (_rows(data), int(data["total"])))

    table = text_table(every_row(request, page, "f12"))
    has_value = _has_value(table)
    # Two kinds of row without a market value are dropped. One with no listing date is a stock that has not yet listed,
    # and one under a former code would conflict with its stock's current row.
    is_current_code = pc.equal(pc.utf8_slice_codeunits(_symbols(table).cast(pa.string()), 0, 6), table["f12"])
    if not request.is_probe and 2 * pc.sum(has_value).as_py() <= pc.sum(is_current_code).as_py():
        raise FetchError(
            Message("most of its list has no market value, so listed stocks cannot be told from delisted ones")
        )
    table = table.filter(pc.or_(has_value, pc.and_not(is_current_code, is_nothing(table["f26"]))))
    return filed(table, _symbols(table), request.last)


def _snapshot(fields: str, source: WebSource, request: FetchRequest) -> pa.Table:
    def read(data: Any) -> pa.Table:
        table = text_table(_rows(data))
        return stamped(table, _symbols(table), _quote_times(table), is_nothing(table["f5"]), request.calendar)

    query = {"secids": ",".join(map(secid, request.symbols)), "np": 1, "fields": f"f5,f12,f13,f124,{fields}"}
    return call(source, "quotes", "ulist.np", query, read)


def _l2_signs(source: WebSource, request: FetchRequest) -> pa.Table:
    """Fetches the order-flow indicators.

    No field holds the last five minutes' flow, so for the watchlist it is worked out from the minute series.
    """
    table = _snapshot("f62,f184,f87,f164,f88,f89,f90", source, request)
    ends: dict[str, tuple[str, str]] = {}
    for symbol in set(request.symbols) & set(request.watchlist):
        with suppress(FetchError, KeyError):
            flow = minute_flow(source, replace(request, symbols=(symbol,)))
            main = dict(zip(flow["f51"].to_pylist(), flow["f52"].to_pylist(), strict=True))
            ends[symbol] = main[f"{request.last} 15:00"], main[f"{request.last} 14:55"]
    for place, name in enumerate(("_main_at_close", "_main_5min_before")):
        values = map_distinct(table["_symbol"], {s: pair[place] for s, pair in ends.items()}.get, pa.string())
        table = table.add_column(0, name, values.cast(pa.string()))
    return table


_quotes = partial(_snapshot, "f2,f6,f8,f15,f16,f17,f18,f20,f21,f23")
FEEDS = (
    Feed("stock_list", _stock_list, _LIST, batch=WHOLE_MARKET, rank=4),
    Feed("kline", _quotes, _BAR, "quotes", QUOTES_AT_ONCE, depth=1, rank=3),
    Feed("realtime", _quotes, _QUOTE, "quotes", QUOTES_AT_ONCE, depth=1, rank=3),
    Feed("index_kline", _quotes, _BAR, "quotes", QUOTES_AT_ONCE, depth=1, rank=8),
    Feed("fund_kline", _quotes, _BAR, "quotes", QUOTES_AT_ONCE, depth=1, rank=6),
    Feed("l2_sign", _l2_signs, _L2, "quotes", QUOTES_AT_ONCE, depth=1, ready_after=60, rank=1),
    Feed(
        "zjlrqs",
        partial(_snapshot, "f62,f184,f66,f72,f78,f84"),
        _FLOW,
        "quotes",
        QUOTES_AT_ONCE,
        depth=1,
        ready_after=60,
        rank=1,
    ),
)
