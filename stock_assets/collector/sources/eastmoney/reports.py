"""East Money's data centre: reports on the whole market."""

from datetime import date
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.collector.records import days_in_both_channels, field, filed, labelled, stacked
from stock_assets.collector.source import WHOLE_MARKET, Feed, FetchRequest
from stock_assets.collector.sources.eastmoney.data_centre import of_stocks, report, report_of_days
from stock_assets.collector.web.client import WebSource
from stock_assets.datasets.batches.columns import days_of, symbols_of
from stock_assets.datasets.batches.layouts import Field, Layout
from stock_assets.market.disclosure import periods_reported

# These reports have a statement's lines as last restated, and date them by their latest reprint. So only the lines are
# taken from them, and the date from the report of results.
_STATEMENTS = {
    "RPT_DMSK_FN_INCOME": {
        "operating_cost": "OPERATE_COST",
        "selling_expense": "SALE_EXPENSE",
        "admin_expense": "MANAGE_EXPENSE",
        "finance_expense": "FINANCE_EXPENSE",
        "operating_profit": "OPERATE_PROFIT",
        "total_profit": "TOTAL_PROFIT",
    },
    "RPT_DMSK_FN_BALANCE": {
        "monetary_funds": "MONETARYFUNDS",
        "receivables": "ACCOUNTS_RECE",
        "inventory": "INVENTORY",
        "payables": "ACCOUNTS_PAYABLE",
        "total_assets": "TOTAL_ASSETS",
        "total_liabilities": "TOTAL_LIABILITIES",
        "total_equity": "TOTAL_EQUITY",
    },
    "RPT_DMSK_FN_CASHFLOW": {
        "operating_cash_flow": "NETCASH_OPERATE",
        "investing_cash_flow": "NETCASH_INVEST",
        "financing_cash_flow": "NETCASH_FINANCE",
        "capital_expenditure": "CONSTRUCT_LONG_ASSET",
    },
}
_FINANCE: Layout = {
    "report_date": Field("REPORTDATE"),
    "announce_date": Field("NOTICE_DATE"),
    "eps": Field("BASIC_EPS"),
    "book_value_per_share": Field("BPS"),
    "cash_flow_per_share": Field("MGJYXJJE"),
    "revenue": Field("TOTAL_OPERATE_INCOME"),
    "net_profit": Field("PARENT_NETPROFIT"),
    "roe_pct": Field("WEIGHTAVG_ROE"),
    "gross_margin_pct": Field("XSMLL"),
    "revenue_growth_pct": Field("YSTZ"),
    "profit_growth_pct": Field("SJLTZ"),
    **{column: Field(name) for lines in _STATEMENTS.values() for column, name in lines.items()},
}
_ACTIONS: Layout = {
    "kind": Field("_kind"),
    "ex_date": Field("EX_DIVIDEND_DATE"),
    "plan_date": Field("REPORT_DATE"),
    "record_date": Field("EQUITY_RECORD_DATE"),
    "cash": Field("PRETAX_BONUS_RMB", 0.1, 8),
    "bonus_shares": Field("BONUS_IT_RATIO", 0.1, 8),
    "rights_shares": Field("PLACING_RATIO", 0.1, 8),
    "rights_price": Field("ISSUE_PRICE"),
}
# The report's D1 to D30 columns are later returns. They are left out, so that no row knows its future.
_DRAGON_TIGER: Layout = {
    "reason": Field("EXPLANATION"),
    "close": Field("CLOSE_PRICE"),
    "amount": Field("ACCUM_AMOUNT"),
    "buy_amount": Field("BILLBOARD_BUY_AMT"),
    "sell_amount": Field("BILLBOARD_SELL_AMT"),
    "net_amount": Field("BILLBOARD_NET_AMT"),
}
_NORTHBOUND: Layout = {
    "channel": Field("MUTUAL_TYPE", codes={"001": "shanghai", "003": "shenzhen"}),
    "net_buy": Field("NET_DEAL_AMT", 1e6, 0),
    "buy_amount": Field("BUY_AMT", 1e6, 0),
    "sell_amount": Field("SELL_AMT", 1e6, 0),
    "inflow": Field("FUND_INFLOW", 1e6, 0),
    "quota_left": Field("QUOTA_BALANCE", 1e6, 0),
    "amount": Field("DEAL_AMT", 1e6, 0),
    "trades": Field("DEAL_NUM"),
}
_SUSPENSIONS: Layout = {
    "start_time": Field("SUSPEND_START_TIME"),
    "end_time": Field("SUSPEND_END_TIME"),
    "reason": Field("SUSPEND_REASON"),
    "is_partial": Field("_is_partial"),
}
_BONDS: Layout = {
    "name": Field("SECURITY_NAME_ABBR"),
    "stock_symbol": lambda raw: symbols_of(raw["CONVERT_STOCK_CODE"]),
    "list_date": Field("LISTING_DATE"),
    "delist_date": Field("DELIST_DATE"),
    "maturity_date": Field("EXPIRE_DATE"),
    "conversion_start_date": Field("TRANSFER_START_DATE"),
    "first_conversion_price": Field("INITIAL_TRANSFER_PRICE"),
    "issue_size": Field("ACTUAL_ISSUE_SCALE", 1e8, 0),
    "coupons": Field("INTEREST_RATE_EXPLAIN"),
}


def _between(request: FetchRequest) -> str:
    return f"(TRADE_DATE>='{request.first}')(TRADE_DATE<='{request.last}')"


def _finance(source: WebSource, request: FetchRequest) -> pa.Table:
    periods = periods_reported(request.first, request.last)[: 1 if request.is_probe else None]
    tables = []
    for done, period in enumerate(periods):
        request.progress(done, len(periods))
        table = report(source, request, "RPT_LICO_FN_CPD", f"(REPORTDATE='{period}')", "SECURITY_CODE")
        if table.num_rows:
            for name, lines in _STATEMENTS.items():
                statement = report(source, request, name, f"(REPORT_DATE='{period}')", "SECURITY_CODE")
                places = pc.index_in(field(table, "SECUCODE"), field(statement, "SECUCODE"))
                for line in (line for line in lines.values() if line in statement.column_names):
                    table = table.append_column(line, statement[line].take(places))
        tables.append(table)
    return of_stocks(stacked(tables), request.last)


def _bonds(source: WebSource, request: FetchRequest) -> pa.Table:
    return of_stocks(report(source, request, "RPT_BOND_CB_LIST", "", "SECURITY_CODE"), request.last)


def _actions(source: WebSource, request: FetchRequest) -> pa.Table:
    parts = []
    for kind, name in (("dividend", "RPT_SHAREBONUS_DET"), ("rights", "RPT_IPO_ALLOTMENT")):
        order = "EX_DIVIDEND_DATE,SECURITY_CODE"
        table = report_of_days(source, request, name, "EX_DIVIDEND_DATE", order, has_future=True)
        parts.append(labelled(table, "_kind", kind))
    return of_stocks(stacked(parts), request.last)


def _dragon_tiger(source: WebSource, request: FetchRequest) -> pa.Table:
    order = "TRADE_DATE,SECURITY_CODE,TRADE_ID"
    table = report_of_days(source, request, "RPT_DAILYBILLBOARD_DETAILSNEW", "TRADE_DATE", order)
    return of_stocks(table, days_of(field(table, "TRADE_DATE")))


def _northbound(source: WebSource, request: FetchRequest) -> pa.Table:
    conditions = (f'(MUTUAL_TYPE="{channel}"){_between(request)}' for channel in ("001", "003"))
    channels = [report(source, request, "RPT_MUTUAL_DEAL_HISTORY", condition, "TRADE_DATE") for condition in conditions]
    return days_in_both_channels([filed(rows, "", days_of(field(rows, "TRADE_DATE"))) for rows in channels])


def _suspensions(source: WebSource, request: FetchRequest) -> pa.Table:
    """The report has all that has been in force since a day, so it is asked once and spread over the days.

    It may keep only each stock's latest suspension, so a day that is collected late is marked as partial.
    """
    first = request.last if request.is_probe else request.first
    condition = f"(MARKET=\"全部\")(DATETIME='{first}')"
    order = "SECURITY_CODE,SUSPEND_START_TIME"
    every = report(source, request, "RPT_CUSTOM_SUSPEND_DATA_INTERFACE", condition, order)
    starts = days_of(field(every, "SUSPEND_START_TIME"))

    def on(day: date) -> pa.Table:
        table = every
        if table.num_rows:
            ended = pc.less_equal(table["SUSPEND_END_TIME"], f"{day} 09:30:00").fill_null(False)
            table = table.filter(pc.and_not(pc.less_equal(starts, pa.scalar(day)).fill_null(True), ended))
        return of_stocks(labelled(table, "_is_partial", str(day < request.latest)), day)

    return stacked([on(day) for day in request.calendar.days(first, request.last)])


_whole = partial(Feed, batch=WHOLE_MARKET, is_exhaustive=True, rank=1)
FEEDS: tuple[Feed, ...] = (
    _whole("finance", _finance, _FINANCE, ready_after=450, rank=2),
    _whole("corporate_actions", _actions, _ACTIONS, ready_after=420),
    _whole("longhubang", _dragon_tiger, _DRAGON_TIGER, ready_after=300),
    _whole("bshgt", _northbound, _NORTHBOUND, ready_after=300),
    _whole("bond_terms", _bonds, _BONDS, ready_after=300, rank=2),
    _whole("suspensions", _suspensions, _SUSPENSIONS, ready_after=60),
)
