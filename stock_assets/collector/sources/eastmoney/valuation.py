"""East Money's reports with a row for each stock on each day: valuations and margin trading."""

from datetime import date
from functools import partial

import pyarrow as pa

from stock_assets.collector.records import with_both_exchanges
from stock_assets.collector.source import WHOLE_MARKET, Feed, FetchRequest
from stock_assets.collector.sources.eastmoney.data_centre import of_stocks, report
from stock_assets.collector.web.client import WebSource
from stock_assets.datasets.batches.layouts import Field, Layout

# If the server caps a page lower, there are only more pages.
_PAGE_ROWS = 5000
_VALUATION: Layout = {
    "total_shares": Field("TOTAL_SHARES"),
    "float_shares": Field("FREE_SHARES_A"),
    "total_value": Field("TOTAL_MARKET_CAP"),
    "float_value": Field("NOTLIMITED_MARKETCAP_A"),
    "pe_ttm": Field("PE_TTM"),
    "pb": Field("PB_MRQ"),
    "ps_ttm": Field("PS_TTM"),
}
_MARGIN: Layout = {
    "financing_balance": Field("RZYE"),
    "financing_bought": Field("RZMRE"),
    "financing_repaid": Field("RZCHE"),
    "short_balance": Field("RQYE"),
    "short_shares": Field("RQYL"),
    "short_sold": Field("RQMCL"),
}


def _valuation(source: WebSource, request: FetchRequest) -> pa.Table:
    condition = f"(TRADE_DATE='{request.last}')"
    return of_stocks(
        report(source, request, "RPT_VALUEANALYSIS_DET", condition, "SECURITY_CODE", _PAGE_ROWS), request.last
    )


def _margin(source: WebSource, request: FetchRequest) -> pa.Table:
    table = report(source, request, "RPTA_WEB_RZRQ_GGMX", f"(DATE='{request.last}')", "SCODE", _PAGE_ROWS)
    # The report has over forty fields, most of them sums over earlier days.
    table = table.drop_columns([name for name in table.column_names if name.endswith(("D", "DCP"))])
    return with_both_exchanges(of_stocks(table, request.last, "SCODE"), request.is_probe)


_by_day = partial(Feed, batch=WHOLE_MARKET, is_by_day=True, rank=2)
FEEDS: tuple[Feed, ...] = (
    _by_day("published_valuation", _valuation, _VALUATION, since=date(2018, 1, 2), ready_after=240),
    _by_day("margin", _margin, _MARGIN, since=date(2010, 3, 31)),
)
