"""East Money's series of one security: bars, money flow and ticks."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.collector.records import days_at_every_level, filed, labelled, moments_of, numbered, split_table
from stock_assets.collector.snapshots import stamped
from stock_assets.collector.source import Feed, FetchError, FetchRequest, NotThere
from stock_assets.collector.sources.eastmoney.wire import call, secid, unix_moment
from stock_assets.collector.web.client import WebSource
from stock_assets.datasets.batches.columns import days_of
from stock_assets.datasets.batches.layouts import Field, Layout
from stock_assets.datasets.minute_kline import LEVELS
from stock_assets.text.messages import Message

# Bars before the first day wanted show that a gap at the start is not a new listing, and which days were closed.
LEADING = timedelta(days=20)
# How far back the service goes is not published. These numbers of days are below what its users report.
MINUTE_DAYS = 20
FLOW_DAYS = 100

# The reply's change is not used for `pre_close`, because nothing shows that it allows for an ex-date.
_BAR: Layout = {
    "open": Field("f52"),
    "close": Field("f53"),
    "high": Field("f54"),
    "low": Field("f55"),
    "volume": Field("f56", 100),
    "amount": Field("f57"),
}
_FLOW: Layout = {
    "main_net": Field("f52"),
    "small_net": Field("f53"),
    "medium_net": Field("f54"),
    "large_net": Field("f55"),
    "extra_large_net": Field("f56"),
}
_TICK: Layout = {
    "sequence": Field("_row"),
    "tick_time": Field("f51"),
    "price": Field("f52"),
    "volume": Field("f53", 100),
    "trades": Field("f54"),
    "side": Field("f55", codes={"2": "buy", "1": "sell", "4": "neutral"}),
}


def _series(
    source: WebSource, service: str, path: str, symbol: str, query: Mapping[str, object], last_field: int
) -> pa.Table:
    names = [f"f{number}" for number in range(51, last_field + 1)]

    def read(data: Any) -> pa.Table:
        sent = f"{data['market']}.{data['code']}"
        if sent != secid(symbol):
            raise NotThere(Message("it answered with {sent:.20}, which is another security", sent=sent))
        if data.get("dktotal") == "0":
            raise FetchError(Message("it says that the security has never had a bar, as its delayed host does for all"))
        return split_table(data["details" if path.endswith("details") else "klines"], ",", names)

    fields = {"fields1": "f1,f2,f3,f4,f5,f6" if path == "stock/kline" else "f1,f2,f3,f7", "fields2": ",".join(names)}
    return call(source, service, path, {"secid": secid(symbol), **fields, **query}, read)


def _dated(table: pa.Table, request: FetchRequest) -> pa.Table:
    return filed(table, request.symbol, days_of(table["f51"]))


def _bars(source: WebSource, request: FetchRequest, minutes: int = 101) -> pa.Table:
    """Fetches unadjusted bars. For daily bars, `minutes` is 101.

    The vendor's adjusted series subtracts cash dividends, so it is not a multiple of the raw one.
    """
    query = {"klt": minutes, "fqt": 0, "beg": f"{request.first - LEADING:%Y%m%d}", "end": "20500101"}
    return _dated(_series(source, "history", "stock/kline", request.symbol, query, 61), request)


def _minute_bars(source: WebSource, request: FetchRequest) -> pa.Table:
    levels = LEVELS[:1] if request.is_probe else LEVELS
    table = days_at_every_level([labelled(_bars(source, request, level), "_level", str(level)) for level in levels])
    if not table.num_rows:
        raise NotThere(Message("it has no minute bars for the stock"))
    # A day that stops short of the close is still being written.
    closed = table["_day"].filter(pc.ends_with(table["f51"], "15:00")).unique()
    return table if request.is_probe else table.filter(pc.is_in(table["_day"], closed))


def _daily_flow(source: WebSource, request: FetchRequest) -> pa.Table:
    return _dated(
        _series(source, "history", "stock/fflow/daykline", request.symbol, {"lmt": 0, "klt": 101}, 65), request
    )


def minute_flow(source: WebSource, request: FetchRequest) -> pa.Table:
    table = _series(source, "quotes", "stock/fflow/kline", request.symbol, {"lmt": 0, "klt": 1}, 56)
    return stamped(table, request.symbol, pc.max(moments_of(table["f51"])).as_py(), False, request.calendar)


def _ticks(source: WebSource, request: FetchRequest) -> pa.Table:
    """Fetches a stock's ticks.

    They carry no date, so they take that of the quote, provided that they end at its price.
    """
    query = {"pos": -1_000_000, "fields1": "f1,f2,f3,f4,f5"}
    table = numbered(_series(source, "quotes", "stock/details", request.symbol, query, 55))
    quote = call(source, "quotes", "stock", {"secid": secid(request.symbol), "fields": "f43,f57,f86"}, dict)
    if table.num_rows and float(table["f52"][-1].as_py()) != float(quote["f43"]):
        raise FetchError(Message("its ticks do not end at its last price, so they are cut short or of another day"))
    return stamped(table, request.symbol, unix_moment(quote["f86"]), False, request.calendar)


FEEDS = (
    *(Feed(name, _bars, _BAR, "history", rank=8) for name in ("kline", "fund_kline")),
    Feed("index_kline", _bars, _BAR, "history", rank=5),
    Feed(
        "minute_kline",
        _minute_bars,
        {**_BAR, "level": Field("_level"), "bar_time": Field("f51")},
        depth=MINUTE_DAYS,
        is_heavy=True,
        ready_after=60,
        rank=1,
    ),
    Feed(
        "zjlrqs",
        _daily_flow,
        {**_FLOW, "main_net_pct": Field("f57")},
        "history",
        depth=FLOW_DAYS,
        is_heavy=True,
        rank=2,
    ),
    Feed("zlzjzs", minute_flow, {**_FLOW, "flow_time": Field("f51")}, depth=1, is_heavy=True, ready_after=60, rank=1),
    Feed("onebyone", _ticks, _TICK, depth=1, is_heavy=True, ready_after=60, rank=1),
)
