"""Tushare's settings and feeds."""

from collections.abc import Callable
from contextlib import suppress
from datetime import date, timedelta
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.collector.files.headers import LIMIT_SIDES
from stock_assets.collector.records import clock_times, field, filed, labelled, stacked, with_both_exchanges
from stock_assets.collector.source import WHOLE_MARKET, Feed, FetchError, FetchRequest
from stock_assets.collector.sources.tushare import statements
from stock_assets.collector.sources.tushare.api import LacksPoints, TushareApi
from stock_assets.datasets.batches.columns import days_of, symbols_of
from stock_assets.datasets.batches.layouts import Field, Layout
from stock_assets.market.indices import INDEX_SIZES
from stock_assets.text.messages import Message

_PRICES: Layout = {name: Field(name) for name in ("open", "high", "low", "close", "pre_close")}
_BAR: Layout = {**_PRICES, "volume": Field("vol", 100), "amount": Field("amount", 1000, 2)}
_BOND_BAR: Layout = {**_PRICES, "volume": Field("vol", 10), "amount": Field("amount", 1e4, 2)}
_FACTOR: Layout = {"factor": Field("adj_factor")}
_LIMITS: Layout = {"up_limit": Field("up_limit"), "down_limit": Field("down_limit")}
_VALUATION: Layout = {
    "total_shares": Field("total_share", 1e4, 0),
    "float_shares": Field("float_share", 1e4, 0),
    "total_value": Field("total_mv", 1e4, 0),
    "float_value": Field("circ_mv", 1e4, 0),
    "turnover_pct": Field("turnover_rate"),
    **{name: Field(name) for name in ("pe_ttm", "pb", "ps_ttm")},
    "dividend_yield_pct": Field("dv_ttm"),
}
_MARGIN: Layout = {
    "financing_balance": Field("rzye"),
    "financing_bought": Field("rzmre"),
    "financing_repaid": Field("rzche"),
    "short_balance": Field("rqye"),
    "short_shares": Field("rqyl"),
    "short_sold": Field("rqmcl"),
}
_LIMIT_DETAILS: Layout = {
    "side": Field("limit", codes=LIMIT_SIDES),
    "first_time": lambda raw: clock_times(raw["first_time"]),
    "last_time": lambda raw: clock_times(raw["last_time"]),
    "open_times": Field("open_times"),
    "sealed_amount": Field("fd_amount"),
    "streak": Field("limit_times"),
}
_LIST: Layout = {
    **{name: Field(name) for name in ("name", "industry", "list_date", "delist_date")},
    "is_listed": lambda raw: pc.not_equal(raw["list_status"], "D"),
}
_NAMES: Layout = {name: Field(name) for name in ("name", "start_date", "end_date")}
_WEIGHTS: Layout = {"index_symbol": Field("_index"), "weight_date": Field("trade_date"), "weight_pct": Field("weight")}
_INDUSTRIES: Layout = {"start_date": Field("in_date"), **{f"level_{n}": Field(f"l{n}_name") for n in (1, 2, 3)}}
_BOND_TERMS: Layout = {
    "name": Field("bond_short_name"),
    "stock_symbol": Field("stk_code"),
    **{name: Field(name) for name in ("list_date", "delist_date", "maturity_date", "issue_size")},
    "conversion_start_date": Field("conv_start_date"),
    "first_conversion_price": Field("first_conv_price"),
    "latest_conversion_price": Field("conv_price"),
    "coupons": Field("rate_clause"),
}
_CALLS: Layout = {
    "announce_date": Field("ann_date"),
    "status": Field("is_call"),
    "record_date": Field("call_reg_date"),
    "call_date": Field("call_date"),
    "call_price": Field("call_price"),
}
_CONVERSION_PRICES: Layout = {
    "start_date": Field("change_date"),
    "conversion_price": Field(("convertprice_aft", "convert_price_initial")),
}
_BONDS_AT_ONCE = 50


def _coded(table: pa.Table, day: date, code: str = "ts_code") -> pa.Table:
    return filed(table, symbols_of(field(table, code)), day)


def _of_day(api: str, source: TushareApi, request: FetchRequest) -> pa.Table:
    table = _coded(source.call(api, "", request.is_probe, trade_date=f"{request.last:%Y%m%d}"), request.last)
    if set(days_of(field(table, "trade_date")).unique().to_pylist()) - {request.last}:
        raise FetchError(Message("asked for {last}, it answered with another day", last=request.last))
    return with_both_exchanges(table, request.is_probe) if api == "margin_detail" else table


def _records(api: str, source: TushareApi, request: FetchRequest, fields: str = "", **choices: list[str]) -> pa.Table:
    """Calls an API once for each value of one parameter, because by default some give only the current rows."""
    variants = [{name: value} for name, values in choices.items() for value in values] or [{}]
    tables = [
        source.call(api, fields, request.is_probe, **variant) for variant in variants[: 1 if request.is_probe else None]
    ]
    return _coded(stacked(tables), request.last)


def _stock_list(source: TushareApi, request: FetchRequest) -> pa.Table:
    """A free token's one trial call gives the listed stocks. The delisted and the paused ones need points."""
    fields = "ts_code,name,industry,list_date,delist_date,list_status"
    tables = [source.call("stock_basic", fields, request.is_probe, list_status="L")]
    with suppress(LacksPoints):
        if not request.is_probe:
            for status in ("D", "P"):
                tables.append(source.call("stock_basic", fields, list_status=status))
    return _coded(stacked(tables), request.last)


def _index_bars(source: TushareApi, request: FetchRequest) -> pa.Table:
    span = {"start_date": f"{request.first:%Y%m%d}", "end_date": f"{request.last:%Y%m%d}"}
    table = source.call("index_daily", ts_code=request.symbol, **span)
    return filed(table, request.symbol, days_of(field(table, "trade_date")))


def _weights(source: TushareApi, request: FetchRequest) -> pa.Table:
    # The last month's weights come out after its end. A year of them stays under the limit on paging.
    first = request.first - timedelta(days=62)
    years = [(index, year) for index in INDEX_SIZES for year in range(request.last.year, first.year - 1, -1)]
    tables = []
    for done, (index, year) in enumerate(years[: 2 if request.is_probe else None]):
        request.progress(done, len(years))
        span = {"start_date": f"{max(first, date(year, 1, 1)):%Y%m%d}", "end_date": f"{year}1231"}
        tables.append(
            labelled(source.call("index_weight", "", request.is_probe, index_code=index, **span), "_index", index)
        )
    return _coded(stacked(tables), request.last, "con_code")


def _conversion_prices(source: TushareApi, request: FetchRequest) -> pa.Table:
    codes = field(source.call("cb_basic", "ts_code", request.is_probe), "ts_code").to_pylist()
    some = [",".join(codes[at : at + _BONDS_AT_ONCE]) for at in range(0, len(codes), _BONDS_AT_ONCE)]
    return _records("cb_price_chg", source, request, ts_code=some)


def _by_day(dataset: str, api: str, layout: Layout, ready_after: int, rank: int = 1, since: date = date.min) -> Feed:
    fetch = partial(_of_day, api)
    return Feed(
        dataset, fetch, layout, api, WHOLE_MARKET, is_by_day=True, since=since, ready_after=ready_after, rank=rank
    )


def _whole(dataset: str, api: str, fetch: Callable[..., pa.Table] | None, layout: Layout, rank: int = 1) -> Feed:
    ready_after = 40 if dataset == "stock_list" else 390
    return Feed(
        dataset,
        fetch or partial(_records, api),
        layout,
        api,
        WHOLE_MARKET,
        is_exhaustive=True,
        ready_after=ready_after,
        rank=rank,
    )


class Tushare(TushareApi):
    name = "tushare"
    has_files = True
    # Each feed is named for the API that it needs.
    feeds = (
        _whole("stock_list", "stock_basic", _stock_list, _LIST, rank=2),
        _by_day("kline", "daily", _BAR, 75, rank=4),
        _by_day("published_valuation", "daily_basic", _VALUATION, 150),
        _by_day("published_factors", "adj_factor", _FACTOR, 75),
        _by_day("published_limits", "stk_limit", _LIMITS, 40),
        _by_day("margin", "margin_detail", _MARGIN, 40, since=date(2010, 3, 31)),
        _by_day("limit_details", "limit_list_d", _LIMIT_DETAILS, 180, since=date(2020, 1, 2)),
        _by_day("fund_kline", "fund_daily", _BAR, 150),
        _by_day("published_fund_factors", "fund_adj", _FACTOR, 150),
        _by_day("bond_kline", "cb_daily", _BOND_BAR, 150),
        Feed("index_kline", _index_bars, _BAR, "index_daily", ready_after=150, rank=5),
        _whole("name_changes", "namechange", None, _NAMES),
        _whole("index_weights", "index_weight", _weights, _WEIGHTS),
        _whole(
            "industry_changes",
            "index_member_all",
            partial(_records, "index_member_all", is_new=["Y", "N"]),
            _INDUSTRIES,
            rank=2,
        ),
        _whole("finance", "income_vip", statements.of_the_market, statements.LAYOUT),
        Feed("finance", statements.of_one_stock, statements.LAYOUT, "income", is_heavy=True, ready_after=390, rank=1),
        _whole("bond_terms", "cb_basic", None, _BOND_TERMS),
        _whole("bond_calls", "cb_call", None, _CALLS),
        _whole("conversion_prices", "cb_price_chg", _conversion_prices, _CONVERSION_PRICES),
    )

    def delivers(self, feed: Feed) -> bool:
        return self.access.allows(feed.name) is not False

    def find_out(self, day: date) -> None:
        """Tries each API of which it is not known whether the token's points reach it."""
        asked = {"ts_code": "000001.SZ", "trade_date": f"{day:%Y%m%d}", "period": f"{day.year - 1}1231"}
        # A free token may have one call of `stock_basic` an hour, which is not to be spent here.
        for api in (feed.name for feed in self.feeds if feed.name != "stock_basic"):
            # Only a second call tells points from a trial.
            for _ in range(2):
                if self.access.allows(api) is None:
                    with suppress(LacksPoints):
                        self.call(api, "", True, **asked)


SOURCE = Tushare
