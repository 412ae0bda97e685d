"""Tencent: quotes in batches, and each security's daily bars. Of the free histories, it is the slowest to block."""

import re
from datetime import date, datetime, timedelta
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc
import pydantic

from stock_assets.collector.records import filed, moments_of, parse_json, split_table
from stock_assets.collector.remote import Budget
from stock_assets.collector.snapshots import is_nothing, stamped
from stock_assets.collector.source import Feed, FetchError, FetchRequest, NotThere, NotYetListed
from stock_assets.collector.web.client import WebSettings, WebSource
from stock_assets.datasets.batches.columns import days_of, map_distinct, symbols_of
from stock_assets.datasets.batches.layouts import Field, Layout
from stock_assets.market.symbols import board_of, prefixed
from stock_assets.text.messages import Message

QUOTES_AT_ONCE = 80
# Bars before the first day wanted show that a gap at the start is not a new listing, and which days were closed.
LEADING_BARS = 10
_QUOTE_LINE = re.compile(r'v_(\w+)="([^"]*)";')
# Fields are known by their place, from 0. The shortest layout on record has more than these.
_QUOTE_FIELDS = [f"f{place}" for place in range(52)]
_BAR_FIELDS = {"date": 0, "open": 1, "close": 2, "high": 3, "low": 4, "volume": 5, "turnover": 7, "amount": 8}


def _shares_per_unit(raw: pa.Table) -> pa.Array:
    """Returns the shares in a unit of volume. STAR stocks are in shares, and all else is in lots."""
    return map_distinct(raw["_symbol"], lambda symbol: 1.0 if board_of(symbol) == "star" else 100.0, pa.float64())


def _moment(text: str) -> datetime | None:
    try:
        return datetime.strptime(text, "%Y%m%d%H%M%S")
    except ValueError:
        return None


_QUOTE: Layout = {
    "close": Field("f3"),
    "price": Field("f3"),
    "pre_close": Field("f4"),
    "open": Field("f5"),
    "volume": Field("f6", _shares_per_unit),
    "quote_time": lambda raw: moments_of(raw["f30"], _moment),
    "high": Field("f33"),
    "low": Field("f34"),
    # Field 37 is rounded to 10,000 yuan. Field 35 is price/volume/amount, exactly.
    "amount": lambda raw: pc.replace_substring_regex(raw["f35"], "^.*/", ""),
    "turnover_pct": Field("f38"),
    "float_value": Field("f44", 1e8, 0),
    "total_value": Field("f45", 1e8, 0),
    "pb": Field("f46"),
    "up_limit": Field("f47"),
    "down_limit": Field("f48"),
}
_BAR = {
    **{name: Field(name) for name in ("open", "high", "low", "close")},
    "volume": Field("volume", _shares_per_unit),
    "amount": Field("amount", 10_000, 2),
}


class TencentSettings(WebSettings):
    page_bars: int = pydantic.Field(default=640, ge=2, le=2000)


class Tencent(WebSource):
    name = "tencent"
    base_urls = {"quotes": "https://qt.gtimg.cn", "history": "https://proxy.finance.qq.com"}
    default_rate = 4
    settings_model = TencentSettings
    # Users report blocks after 150, 600 and about 5,000 requests.
    budgets = {"history": Budget(Message("Tencent's history service"), 500)}

    def _quotes(self, request: FetchRequest) -> pa.Table:
        def parse(body: bytes) -> pa.Table:
            # A name's second byte can be that of `~`, so the text is decoded before it is split.
            text = body.decode("gb18030", "replace")
            if _QUOTE_LINE.sub("", text).strip():
                raise FetchError(Message("the reply is cut short, or is not quotes"))
            lines = {symbol: line for symbol, line in _QUOTE_LINE.findall(text) if symbol != "pv_none_match"}
            table = split_table(list(lines.values()), "~", _QUOTE_FIELDS, exact=False)
            symbols = symbols_of(pa.array(list(lines), pa.string()))
            return stamped(table, symbols, moments_of(table["f30"], _moment), is_nothing(table["f6"]), request.calendar)

        return self.get("quotes", "/q=" + ",".join(map(prefixed, request.symbols)), None, parse)

    def _page(self, symbol: str, end: date | str, bars: int) -> list[list[str]]:
        """Fetches one page of unadjusted bars.

        The vendor's adjusted series subtracts cash dividends, so it is not a multiple of the raw one.
        """
        query = {"param": f"{prefixed(symbol)},day,,{end},{min(bars, self.settings.page_bars)},"}
        return self.get("history", "/ifzqgtimg/appstock/app/newfqkline/get", query, partial(_bars, prefixed(symbol)))

    def _daily_bars(self, request: FetchRequest) -> pa.Table:
        rows: list[list[str]] = []
        end = request.last
        # A short page may be the server's cap, so only an empty one ends a history.
        while end >= request.first and (
            page := self._page(request.symbol, end, len(request.calendar.days(request.first, end)) + LEADING_BARS)
        ):
            oldest = date.fromisoformat(page[0][0])
            if oldest > end:
                break
            rows = [row for row in page if not rows or row[0] <= str(end)] + rows
            end = oldest - timedelta(days=1)
        if not rows:
            rows = self._page(request.symbol, "", self.settings.page_bars)
            if not rows:
                raise NotThere(Message("it has no bars for the security"))
            if rows[0][0] > str(request.last):
                raise NotYetListed(Message("it has no bars for the security until after {last}", last=request.last))
        columns = list(zip(*rows, strict=False))
        table = pa.table({name: pa.array(columns[place], pa.string()) for name, place in _BAR_FIELDS.items()})
        return filed(table, request.symbol, days_of(table["date"]))

    feeds = (
        Feed("kline", _quotes, _QUOTE, "quotes", QUOTES_AT_ONCE, depth=1, rank=2),
        Feed("realtime", _quotes, _QUOTE, "quotes", QUOTES_AT_ONCE, depth=1, rank=1),
        Feed("index_kline", _quotes, _QUOTE, "quotes", QUOTES_AT_ONCE, depth=1, rank=7),
        Feed("fund_kline", _quotes, _QUOTE, "quotes", QUOTES_AT_ONCE, depth=1, rank=5),
        Feed("kline", _daily_bars, _BAR, "history", rank=7),
        Feed("index_kline", _daily_bars, _BAR, "history", ready_after=80, rank=4),
        Feed("fund_kline", _daily_bars, _BAR, "history", rank=7),
    )


def _bars(code: str, body: bytes) -> list[list[str]]:
    reply = parse_json(re.sub(rb"^\s*\w+=", b"", body))
    if reply["code"] != "0":
        raise FetchError(Message("it answered with the code {code!s:.20}", code=reply["code"]))
    if not reply["data"]:
        return []
    of_code = reply["data"][code]
    if "day" not in of_code and {"qfqday", "hfqday"} & set(of_code):
        raise FetchError(Message("it sent adjusted bars"))
    return of_code.get("day", [])


SOURCE = Tencent
