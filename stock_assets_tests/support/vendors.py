"""Each vendor's wire format, as its recorded replies show it. Flows, ticks and minute bars are made up."""

import json
import re
from datetime import date, time

from stock_assets.market.clock import at
from stock_assets_tests.support.standin import Reply


def _json(value):
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode()


def _symbol(prefixed):
    return f"{prefixed[2:]}.{prefixed[:2].upper()}"


def _lots(shares):
    return (shares + 50) // 100


def _page(rows, number, size):
    return rows[(int(number) - 1) * size :][:size]


class Vendor:
    def __init__(self, market):
        self.market = market


class Sina(Vendor):
    def __call__(self, request):
        if "sina.com.cn" not in request.headers.get("Referer", ""):
            return Reply(b"Forbidden", 403)
        if request.path.startswith("/list="):
            return "".join(map(self._line, request.path[6:].split(","))).encode("gbk")
        stocks = sorted((s[7:].lower() + s[:6], name) for s, name in self.market.listed.items())
        if request.path.endswith("StockCount"):
            return _json(str(len(stocks)))
        size = min(int(request.query["num"]), 100)
        if request.path.endswith("getHQNodeData"):
            rows = _page(stocks, request.query["page"], size)
            return json.dumps([{"symbol": code, "code": code[2:], "name": name} for code, name in rows]).encode()
        flow = {"netamount": "-5000.0000", "ratioamount": "-0.004", "r0_net": "3000.0000", "r0_ratio": "0.0024"}
        days = sorted(self.market.history(_symbol(request.query["daima"])), reverse=True)
        return _json([{"opendate": str(day), **flow} for day in _page(days, request.query["page"], size)])

    def _line(self, code):
        symbol = _symbol(code)
        quote = self.market.quote(symbol)
        if not quote:
            return f'var hq_str_{code}="";\n'
        day, bar = quote
        volume = _lots(bar.volume) if code.startswith("sh000") else bar.volume
        prices = (f"{p:.3f}" for p in (bar.open, bar.pre_close, bar.close, bar.high, bar.low, bar.close, bar.close))
        fields = [self.market.listed.get(symbol, "其他"), *prices, volume, f"{bar.amount:.3f}", *[0] * 20]
        return f'var hq_str_{code}="{",".join(map(str, fields))},{day},15:35:15,00,";\n'


class Tencent(Vendor):
    page_cap = 640

    def __call__(self, request):
        if request.path.startswith("/q="):
            return ("".join(map(self._line, request.path[3:].split(","))) or 'v_pv_none_match="1";').encode("gbk")
        code, _, _, end, count, _ = request.query["param"].split(",")
        bars = [(day, bar) for day, bar in self.market.history(_symbol(code)).items() if str(day) <= (end or "9")]
        rows = [
            [
                str(day),
                *(f"{p:.2f}" for p in (bar.open, bar.close, bar.high, bar.low, self._volume(code, bar))),
                {},
                "1.00",
                f"{bar.amount / 1e4:.2f}",
                "",
            ]
            for day, bar in bars[-min(int(count), self.page_cap) :]
        ]
        return _json({"code": 0, "msg": "", "data": {code: {"day": rows}}})

    def _volume(self, code, bar):
        return bar.volume if code.startswith("sh68") else _lots(bar.volume)

    def _line(self, code):
        quote = self.market.quote(_symbol(code))
        if not quote:
            return ""
        day, bar = quote
        volume = self._volume(code, bar)
        fields = [""] * 88
        fields[:7] = (
            1,
            self.market.listed.get(_symbol(code), "其他"),
            code[2:],
            bar.close,
            bar.pre_close,
            bar.open,
            volume,
        )
        fields[30] = f"{day:%Y%m%d}161448"
        fields[33] = bar.high
        fields[34] = bar.low
        fields[35:38] = f"{bar.close}/{volume}/{bar.amount:.0f}", volume, f"{bar.amount / 1e4:.0f}"
        return f'v_{code}="{"~".join(map(str, fields))}";\n'


class EastMoney(Vendor):
    page_cap = 100

    def __call__(self, request):
        if request.path == "/api/data/v1/get":
            return self._report(request.query)
        assert request.query["fltt"] == "2"
        endpoint = request.path.removeprefix("/api/qt/").removesuffix("/get")
        data = self._list(request.query) if endpoint in ("clist", "ulist.np") else self._series(endpoint, request.query)
        return _json({"rc": 100 if data is None else 0, "data": data})

    def _symbol(self, secid):
        return secid[2:] + (".SH" if secid[0] == "1" else ".BJ" if secid[2] in "98" else ".SZ")

    def _list(self, query):
        if "secids" in query:
            known = shown = [s for s in map(self._symbol, query["secids"].split(",")) if self.market.quote(s)]
        else:
            exchanges = [
                name for name, board in (("SZ", "t:6"), ("SH", "t:2,"), ("BJ", "t:81")) if board in query["fs"]
            ]
            known = sorted(s for s in {*self.market.listed, *self.market.delisted} if s[7:] in exchanges)
            shown = _page(known, query["pn"], min(int(query["pz"]), self.page_cap))
        rows = [{name: row.get(name, "-") for name in query["fields"].split(",")} for row in map(self._row, shown)]
        return {"total": len(known), "diff": rows} if rows else None

    def _row(self, symbol):
        listed = self.market.list_dates.get(symbol, date(2000, 1, 4))
        row = {"f12": symbol[:6], "f13": int(symbol.endswith("SH")), "f14": self.market.listed.get(symbol, "退市")}
        row |= {"f26": int(f"{listed:%Y%m%d}"), "f20": 10**9 if symbol in self.market.listed else "-"}
        quote = self.market.quote(symbol)
        if quote:
            day, bar = quote
            row |= {"f124": int(at(day, time(15, 34)).timestamp()), "f18": bar.pre_close}
            if bar.volume:
                row |= {
                    "f2": bar.close,
                    "f5": _lots(bar.volume),
                    "f6": bar.amount,
                    "f15": bar.high,
                    "f16": bar.low,
                    "f17": bar.open,
                }
                row |= {"f62": 3000.0, "f184": 0.24, "f66": 1000.0, "f72": 2000.0, "f78": -500.0, "f84": -2500.0}
                row |= {"f87": -0.2, "f164": 9000.0, "f88": 0.1, "f89": 0.2, "f90": 0.3}
        return row

    def _series(self, endpoint, query):
        history = self.market.history(self._symbol(query["secid"]))
        if not history:
            return None
        data = {"code": query["secid"][2:], "market": int(query["secid"][0])}
        last = max(history)
        if endpoint == "stock":
            return {"f43": history[last].close, "f57": data["code"], "f86": int(at(last, time(16, 11)).timestamp())}
        if endpoint == "stock/details":
            close = history[last].close
            return data | {
                "details": [f"09:15:10,{close},1,0,4", f"09:25:01,{close},158,117,2", f"15:00:00,{close},12,7,1"]
            }
        if endpoint == "stock/fflow/kline":
            return data | {
                "klines": [
                    f"{last} 14:55,2600.0,-2100.0,-500.0,1600.0,1000.0",
                    f"{last} 15:00,3000.0,-2500.0,-500.0,2000.0,1000.0",
                ]
            }
        if endpoint == "stock/fflow/daykline":
            return data | {
                "klines": [f"{day},3000.0,-2500.0,-500.0,2000.0,1000.0,0.24,0,0,0,0,1,0,0,0" for day in history]
            }
        assert query["fqt"] == "0"
        moment = "" if query["klt"] == "101" else " 15:00"
        rows = [
            f"{day}{moment},{b.open:.2f},{b.close:.2f},{b.high:.2f},{b.low:.2f},{_lots(b.volume)},{b.amount:.2f},1,1,1,1"
            for day, b in history.items()
            if query["beg"] <= f"{day:%Y%m%d}" <= query["end"]
        ]
        return data | {"dktotal": len(history), "klines": rows}

    def _report(self, query):
        rows = self.market.reports.get(query["reportName"], [])
        for name, operator, value in re.findall(r"""\((\w+)([<>]?=)['"]([^)]*)['"]\)""", query.get("filter", "")):
            holds = {"=": str.__eq__, ">=": str.__ge__, "<=": str.__le__}[operator]
            if name not in ("MARKET", "DATETIME"):
                rows = [row for row in rows if holds(row[name][:10], value)]
        size = min(int(query["pageSize"]), 500)
        shown = _page(rows, query["pageNumber"], size)
        if not shown:
            return _json({"version": None, "result": None, "success": False, "message": "返回数据为空", "code": 9201})
        result = {"pages": -(-len(rows) // size), "data": shown, "count": len(rows)}
        return _json({"result": result, "success": True, "message": "ok", "code": 0})


def ig50_over_http(root, licence):
    def vendor(request):
        path = root / request.path.lstrip("/")
        if request.query.get("licence") != licence:
            return Reply(status=403)
        return path.read_bytes() if path.is_file() else Reply(status=404)

    return vendor


FREE = {"sina": Sina, "tencent": Tencent, "eastmoney": EastMoney}
_STATEMENTS = {
    "RPT_DMSK_FN_INCOME": "OPERATE_COST SALE_EXPENSE MANAGE_EXPENSE FINANCE_EXPENSE OPERATE_PROFIT TOTAL_PROFIT",
    "RPT_DMSK_FN_BALANCE": "MONETARYFUNDS ACCOUNTS_RECE INVENTORY ACCOUNTS_PAYABLE TOTAL_ASSETS TOTAL_LIABILITIES "
    "TOTAL_EQUITY",
    "RPT_DMSK_FN_CASHFLOW": "NETCASH_OPERATE NETCASH_INVEST NETCASH_FINANCE CONSTRUCT_LONG_ASSET",
}
QUICK = {"rate": 1000, "backoff_seconds": 0}


def with_reports(market):
    """A few made-up rows of each report, on the market's last day."""
    first, second = list(market.listed)[:2]
    day = f"{market.today} 00:00:00"

    def stock(symbol):
        return {"SECUCODE": symbol, "SECURITY_CODE": symbol[:6]}

    figures = (
        "BASIC_EPS",
        "BPS",
        "MGJYXJJE",
        "TOTAL_OPERATE_INCOME",
        "PARENT_NETPROFIT",
        "WEIGHTAVG_ROE",
        "XSMLL",
        "YSTZ",
        "SJLTZ",
    )
    seats = {"BILLBOARD_BUY_AMT": 300, "BILLBOARD_SELL_AMT": 100, "BILLBOARD_NET_AMT": 200}
    flows = dict.fromkeys(("NET_DEAL_AMT", "BUY_AMT", "SELL_AMT", "FUND_INFLOW", "QUOTA_BALANCE"))
    dates = {"EX_DIVIDEND_DATE": day, "EQUITY_RECORD_DATE": "2026-08-20 00:00:00"}
    market.reports = {
        "RPT_LICO_FN_CPD": [
            stock(symbol) | {"REPORTDATE": f"{period} 00:00:00", "NOTICE_DATE": day} | dict.fromkeys(figures, 1.5)
            for symbol in (first, "830001.NQ")
            for period in ("2025-12-31", "2026-03-31", "2026-06-30")
        ],
        **{
            name: [
                stock(first)
                | {"REPORT_DATE": f"{period} 00:00:00", "NOTICE_DATE": "2099-01-05"}
                | dict.fromkeys(lines.split(), 2.5)
                for period in ("2025-12-31", "2026-03-31", "2026-06-30")
            ]
            for name, lines in _STATEMENTS.items()
        },
        "RPT_BOND_CB_LIST": [
            stock("113001.SH")
            | {"SECURITY_NAME_ABBR": "模拟转债", "CONVERT_STOCK_CODE": first[:6], "INTEREST_RATE_EXPLAIN": "1%"}
            | dict.fromkeys(("LISTING_DATE", "DELIST_DATE", "EXPIRE_DATE", "TRANSFER_START_DATE"), day)
            | {"INITIAL_TRANSFER_PRICE": 10, "ACTUAL_ISSUE_SCALE": 5}
        ],
        "RPT_VALUEANALYSIS_DET": [
            stock(symbol)
            | {"TRADE_DATE": day, "PE_TTM": 8, "PB_MRQ": 1, "PS_TTM": 2}
            | dict.fromkeys(("TOTAL_SHARES", "FREE_SHARES_A", "TOTAL_MARKET_CAP", "NOTLIMITED_MARKETCAP_A"), 10**9)
            for symbol in market.listed
        ],
        "RPTA_WEB_RZRQ_GGMX": [
            {"SECUCODE": symbol, "SCODE": symbol[:6], "DATE": f"{each} 00:00:00"}
            | dict.fromkeys(("RZYE", "RZMRE", "RZCHE", "RQYE", "RQYL", "RQMCL"), 500)
            for symbol in market.listed
            for each in market.history(symbol)
        ],
        "RPT_SHAREBONUS_DET": [
            stock(first) | dates | {"REPORT_DATE": day, "PRETAX_BONUS_RMB": 4.2, "BONUS_IT_RATIO": None}
        ],
        "RPT_IPO_ALLOTMENT": [stock(second) | dates | {"PLACING_RATIO": 3, "ISSUE_PRICE": 8}],
        "RPT_DAILYBILLBOARD_DETAILSNEW": [
            stock(symbol) | seats | {"TRADE_DATE": day, "EXPLANATION": "模拟", "CLOSE_PRICE": 10, "ACCUM_AMOUNT": 900}
            for symbol in (first, "113001.SH")
        ],
        "RPT_MUTUAL_DEAL_HISTORY": [
            flows | {"MUTUAL_TYPE": kind, "TRADE_DATE": day, "DEAL_AMT": 1000.5, "DEAL_NUM": 7}
            for kind in ("001", "002", "003")
        ],
        "RPT_CUSTOM_SUSPEND_DATA_INTERFACE": [
            stock(symbol)
            | {"SUSPEND_START_TIME": f"{start} 09:30:00", "SUSPEND_END_TIME": None, "SUSPEND_REASON": "模拟"}
            for symbol, start in ((second, market.today), ("900901.SH", market.today), (first, "2099-01-05"))
        ],
    }
    return market
