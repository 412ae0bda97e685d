"""BaoStock's settings and feeds."""

from datetime import date
from functools import partial
from itertools import count, pairwise
from pathlib import Path
from typing import Any, Literal

import pyarrow as pa
import pyarrow.compute as pc
import pydantic

from stock_assets.collector.records import field, filed, labelled, parse_json, rows_table, stacked
from stock_assets.collector.remote import Budget, RemoteSettings, RemoteSource
from stock_assets.collector.source import WHOLE_MARKET, Feed, FetchError, FetchRequest, NotThere
from stock_assets.collector.sources.baostock.connection import USER, Connection, message
from stock_assets.datasets.batches.columns import days_of, symbols_of
from stock_assets.datasets.batches.layouts import Field, Layout
from stock_assets.text.messages import Message

PAGE_ROWS = 2000
_MOST_PAGES = 100
# One reply has a day's bars and its ratios. So many are kept, so that a block of days is asked for only once.
_DAYS_KEPT = 64
_INDEX_LISTS = {"000300.SH": ("61", "hs300"), "000016.SH": ("63", "sz50"), "000905.SH": ("65", "zz500")}
# Members are sampled this many trading days apart, and more closely only where they have changed.
_SAMPLING_DAYS = 40
_INDEX_FIELDS = "date,code,open,high,low,close,preclose,volume,amount"
_MINUTE_FIELDS = "date,time,code,open,high,low,close,volume,amount"
_MINUTE_LEVEL = 5

_BAR: Layout = {
    **{name: Field(name) for name in ("open", "high", "low", "close", "volume", "amount")},
    "pre_close": Field("preclose"),
}
_MINUTE_BAR: Layout = {
    **{name: Field(name) for name in ("open", "high", "low", "close", "volume", "amount")},
    # A time is written like 20260821093500000, with milliseconds.
    "bar_time": lambda raw: pc.strptime(
        pc.utf8_slice_codeunits(raw["time"].cast(pa.string()), 0, 14), "%Y%m%d%H%M%S", "us", error_is_null=True
    ),
    "level": lambda raw: pa.repeat(_MINUTE_LEVEL, raw.num_rows),
}
_VALUATION: Layout = {
    "turnover_pct": Field("turn"),
    "pe_ttm": Field("peTTM"),
    "pb": Field("pbMRQ"),
    "ps_ttm": Field("psTTM"),
}
_LIST: Layout = {
    "name": Field("code_name"),
    "industry": Field("industry"),
    "list_date": Field("ipoDate"),
    "delist_date": Field("outDate"),
    "is_listed": Field("status"),
}


class BaoStockSettings(RemoteSettings):
    host: str = "public-api.baostock.com"
    port: int = pydantic.Field(default=10030, ge=1, le=65535)
    concurrency: Literal[1] = 1
    timeout_seconds: float = pydantic.Field(default=60, gt=0, le=3600)


def _table(rows: str, columns: str) -> pa.Table:
    return rows_table(
        [name.strip() for name in columns.split(",")], parse_json(rows.encode())["record"] if rows else []
    )


def _coded(table: pa.Table, days: date | pa.Array) -> pa.Table:
    return filed(table, symbols_of(field(table, "code")), days)


class BaoStock(RemoteSource):
    name = "baostock"
    has_files = True
    default_rate = 5
    # It allows 50,000, and logging in and out counts too.
    budgets = {"": Budget("BaoStock", 40_000)}
    settings_model = BaoStockSettings

    def __init__(self, entry: dict[str, Any], hosts: Path) -> None:
        super().__init__(entry, hosts)
        self._connection = Connection(self.settings.host, self.settings.port, self.folder / "baostock.lock")
        self._days: dict[date, pa.Table] = {}

    def _ask(self, kind: str, *fields: str, rows_at: int, columns: str = "") -> pa.Table:
        def exchange() -> list[str]:
            most_bytes = int(self.settings.max_reply_mb * 2**20)
            return self._connection.ask(message(kind, *fields), self.settings.timeout_seconds, most_bytes)

        return self.request("", exchange, lambda reply: _table(reply[rows_at], columns or reply[-1]))

    def _paged(self, kind: str, method: str, *arguments: str, columns: str = "", is_probe: bool = False) -> pa.Table:
        pages: list[pa.Table] = []
        for number in count(1):
            paging = str(number), str(PAGE_ROWS)
            pages.append(self._ask(kind, method, USER, *paging, *arguments, rows_at=4, columns=columns))
            if pages[-1].num_rows != PAGE_ROWS or is_probe:
                break
            if number == _MOST_PAGES:
                raise FetchError(Message("its pages do not end"))
        return stacked(pages)

    def _of_day(self, kind: str, method: str, day: date, day_field: str = "date") -> pa.Table:
        table = self._ask(kind, method, USER, str(day), rows_at=2)
        if set(field(table, day_field).unique().to_pylist()) - {str(day)}:
            raise FetchError(Message("asked for {day}, it answered with another day", day=day))
        return _coded(table, day)

    def _stocks(self, request: FetchRequest) -> pa.Table:
        table = self._days.get(request.last)
        if table is None:
            table = self._of_day("98", "query_daily_history_k_AStock", request.last)
            if table.num_rows and request.last < request.latest:
                self._days = dict([*self._days.items(), (request.last, table)][-_DAYS_KEPT:])
        return table

    def _valuation(self, request: FetchRequest) -> pa.Table:
        return self._stocks(request).select(["turn", "peTTM", "pbMRQ", "psTTM", "_symbol", "_day"])

    def _funds(self, request: FetchRequest) -> pa.Table:
        return self._of_day("9A", "query_daily_history_k_ETF", request.last)

    def _factors(self, request: FetchRequest) -> pa.Table:
        return self._of_day("9C", "query_daily_adjust_factor", request.last, "dividOperateDate")

    def _history(self, request: FetchRequest, fields: str, frequency: str) -> pa.Table:
        if request.symbol.endswith("BJ"):
            raise NotThere(Message("it has nothing of Beijing"))
        code = f"{request.symbol[7:].lower()}.{request.symbol[:6]}"
        span = (str(request.first), str(request.last))
        table = self._paged("95", "query_history_k_data_plus", code, fields, *span, frequency, "3", columns=fields)
        return filed(table, request.symbol, days_of(table["date"]))

    def _index(self, request: FetchRequest) -> pa.Table:
        return self._history(request, _INDEX_FIELDS, "d")

    def _minutes(self, request: FetchRequest) -> pa.Table:
        return self._history(request, _MINUTE_FIELDS, str(_MINUTE_LEVEL))

    def _stock_list(self, request: FetchRequest) -> pa.Table:
        table = self._paged("45", "query_stock_basic", "sh.600000" if request.is_probe else "", "")
        table = table.filter(pc.equal(field(table, "type"), "1"))
        industries = self._paged("59", "query_stock_industry", "sh.600000" if request.is_probe else "", "")
        places = pc.index_in(table["code"], field(industries, "code"))
        return _coded(table.append_column("industry", industries["industry"].take(places)), request.last)

    def _members(self, request: FetchRequest, index: str) -> list[pa.Table]:
        """Returns a list for each half year, the last one, and those that differ from the one before."""
        kind, short_name = _INDEX_LISTS[index]
        days = request.calendar.days(request.first, request.last)[-1 if request.is_probe else 0 :]
        lists: dict[int, pa.Table] = {}

        def members(at: int) -> set[str]:
            if at not in lists:
                lists[at] = self._paged(kind, f"query_{short_name}_stocks", str(days[at]))
                request.progress(list(_INDEX_LISTS).index(index) * len(days) + at, len(_INDEX_LISTS) * len(days))
            return set(lists[at]["code"].to_pylist())

        def changes(before: int, after: int) -> list[int]:
            if members(before) == members(after):
                return []
            middle = (before + after) // 2
            return [after] if middle == before else changes(before, middle) + changes(middle, after)

        samples = sorted({*range(0, len(days), _SAMPLING_DAYS), len(days) - 1})
        members(0)
        asked_days = {*samples[::3], samples[-1]}.union(*(changes(*pair) for pair in pairwise(samples)))
        by_date = {lists[at]["updateDate"][0]: lists[at] for at in sorted(asked_days) if lists[at].num_rows}
        return [labelled(table, "_index", index) for table in by_date.values()]

    def _index_lists(self, request: FetchRequest) -> pa.Table:
        tables = [table for index in _INDEX_LISTS for table in self._members(request, index)]
        if not tables:
            raise FetchError(Message("it has no members for any index"))
        return _coded(stacked(tables), request.last)


_whole = partial(Feed, batch=WHOLE_MARKET, exchanges=("SH", "SZ"))
_by_day = partial(_whole, is_by_day=True, ready_after=165)
BaoStock.feeds = (
    _whole("stock_list", BaoStock._stock_list, _LIST, rank=3),
    # `is_st` is no column of the bars, and goes to `stock_history`.
    _by_day("kline", BaoStock._stocks, {**_BAR, "is_st": Field("isST")}, rank=5),
    _by_day("published_valuation", BaoStock._valuation, _VALUATION, rank=3),
    _by_day("fund_kline", BaoStock._funds, _BAR, since=date(2026, 1, 5), rank=2),
    _by_day(
        "published_factors",
        BaoStock._factors,
        {"factor": Field("backAdjustFactor")},
        is_exhaustive=True,
        ready_after=210,
        rank=2,
    ),
    Feed("index_kline", BaoStock._index, _BAR, ready_after=165, rank=5),
    Feed("minute_kline", BaoStock._minutes, _MINUTE_BAR, is_on_request=True, ready_after=330),
    Feed(
        "index_lists",
        BaoStock._index_lists,
        {"index_symbol": Field("_index"), "member_date": Field("updateDate")},
        batch=WHOLE_MARKET,
        ready_after=330,
    ),
)
SOURCE = BaoStock
