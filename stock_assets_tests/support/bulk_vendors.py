"""Stand-ins for the sources of whole days and whole files, as their recordings and their descriptions show them."""

import io
import json
import re
import socketserver
import struct
import threading
import zipfile
import zlib
from datetime import date, timedelta
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import pandas as pd

import stock_assets.collector.sources.tdx.gbbq as gbbq_module
from stock_assets.market.disclosure import periods_reported
from stock_assets.market.symbols import kind_of
from stock_assets_tests.support.market import Market
from stock_assets_tests.support.standin import Reply, StandIn
from stock_assets_tests.support.vendors import QUICK, EastMoney
from stock_assets_tests.support.years import BOND, PRICES

BOT_CHECK = b"<script>document.cookie='EO_Bot_Ssid=1;__tst_status=1';location.reload()</script>"


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def workbook(columns):
    pd.DataFrame(columns).to_excel(content := io.BytesIO(), index=False)
    return content.getvalue()


def gbbq(records):
    """Enciphers records of a symbol, a day, a category and four numbers."""
    words = np.frombuffer(bytes.fromhex(Path(gbbq_module.__file__).with_name("gbbq_key.txt").read_text()), "<u4")
    keys = words[:18]
    boxes = words[18:].reshape(4, 256)
    packed = (
        struct.pack("<B7sIB4f", ("SZ", "SH", "BJ").index(symbol[7:]), symbol[:6].encode(), int(f"{day:%Y%m%d}"), *rest)
        for symbol, day, *rest in records
    )
    rows = np.frombuffer(b"".join(packed), np.uint8).reshape(-1, 29).copy()
    left, right = np.ascontiguousarray(rows[:, :24]).view("<u4").reshape(-1, 2).T
    for key in keys[:16]:
        left = left ^ key
        mixed = (boxes[0][left >> 24] + boxes[1][left >> 16 & 255] ^ boxes[2][left >> 8 & 255]) + boxes[3][left & 255]
        left, right = right ^ mixed, left
    rows[:, :24] = np.stack([right ^ keys[17], left ^ keys[16]], axis=1).view(np.uint8).reshape(-1, 24)
    return struct.pack("<I", len(rows)) + rows.tobytes()


def gpcw(period, figures, fields=584):
    """`figures` has, for each code, its values by their places from 1."""
    start = 20 + 11 * len(figures)
    values = np.zeros((len(figures), fields), "<f4")
    for row, own in zip(values, figures.values(), strict=True):
        row[np.array(list(own)) - 1] = list(own.values())
    entries = (struct.pack("<6sBI", code.encode(), 0, start + 4 * fields * n) for n, code in enumerate(figures))
    header = struct.pack("<hIHIII", 1, int(f"{period:%Y%m%d}"), len(figures), 0, 4 * fields, 0)
    return header + b"".join(entries) + values.tobytes()


def day_files(day, bars):
    files = {}
    for exchange in ("sh", "sz", "bj"):
        own = bars[bars.symbol.astype(str).str.endswith(exchange.upper())]
        codes = (struct.pack("<6s26xH116x", symbol[:6].encode(), n) for n, symbol in enumerate(own.symbol))
        rows = own[[*PRICES, "volume", "amount"]].itertuples(index=False)
        files[f"{exchange}{day:%y%m%d}.cod"] = b"".join(codes)
        files[f"{exchange}{day:%y%m%d}.md1"] = b"".join(struct.pack("<12x4d12xq8xd432x", *row) for row in rows)
    return files


class Files:
    """Serves the files of TDX, Shenwan and CSI, and obeys a request for the rest of one."""

    def __init__(self, years):
        self.years = years
        self.edition = '"1"'
        self.content = cache(self._content)

    def __call__(self, request):
        body = self.content(request.path.rpartition("/")[2])
        if body is None:
            return Reply(status=404)
        wanted = request.headers.get("Range")
        if wanted and request.headers.get("If-Range") == self.edition:
            start = int(wanted[6:-1])
            place = f"bytes {start}-{len(body) - 1}/{len(body)}"
            return Reply(body[start:], 206, {"ETag": self.edition, "Content-Range": place})
        return Reply(body, headers={"ETag": self.edition})

    def _content(self, name):
        years = self.years
        codes = self.years.stocks.symbol.str[:6]
        if name in years.files:
            return years.files[name]
        if name == "hsjday.zip":
            files = {name: each for name, each in years.files.items() if name.endswith(".day")} or self._bars()
            return zipped({f"{name[:2]}\\lday\\{name}": content for name, content in files.items()})
        if name == "gbbq.zip":
            return zipped({"gbbq": years.files.get("gbbq") or gbbq(years.actions)})
        if name == "gpcw.txt":
            periods = periods_reported(years.days[0], years.days[-1] - timedelta(days=45))
            return (
                "".join(f"gpcw{each:%Y%m%d}.zip,0a1b,5000\n" for each in periods).encode() + b"gpcw20991231.zip,0a,164"
            )
        if name.startswith("gpcw"):
            period = date.fromisoformat(name[4:12])
            figures = {1: 0.5, 4: 10, 74: 1e9 * period.month, 96: 1e8 * period.month, 271: 1e10}
            figures[314] = int(f"{period + timedelta(days=28):%y%m%d}")
            return zipped({f"{name[:12]}.dat": gpcw(period, dict.fromkeys(codes, figures))})
        if re.fullmatch(r"\d{8}\.zip", name):
            day = date.fromisoformat(name[:8])
            bars = years.on(day, "stock", "fund", "convertible")
            return zipped(day_files(day, bars.dropna(subset="volume").astype({"volume": int}))) if len(bars) else None
        if name == "StockClassifyUse_stock.xls":
            return workbook(
                {"股票代码": codes, "计入日期": "2010-01-04", "行业代码": np.resize(["480301", "340501"], len(codes))}
            )
        if name == "SwClassCode_2021.xls":
            levels = {"一级行业名称": ["银行", "食品饮料"], "二级行业名称": ["股份制银行Ⅱ", "白酒Ⅱ"]}
            return workbook({"行业代码": ["480301", "340501"], **levels, "三级行业名称": ["股份制银行Ⅲ", "白酒Ⅲ"]})
        if name.endswith("closeweight.xls"):
            day = years.days[-2]
            members = list(years.members.get(f"{name[:6]}.SH", years.members["000300.SH"])(day))
            columns = {"日期Date": f"{day:%Y%m%d}", "指数代码 Index Code": name[:6]}
            columns |= {
                "成份券代码Constituent Code": [each[:6] for each in members],
                "权重(%)weight": 100 / len(members),
            }
            return workbook(columns)
        return None

    def _bars(self):
        files = {}
        numbers = self.years.bars.day.map({day: int(f"{day:%Y%m%d}") for day in self.years.days})
        for symbol, bars in self.years.bars.assign(day=numbers).groupby("symbol", observed=True):
            scale = {"fund": 1000, "convertible": 10_000}.get(kind_of(symbol), 100)
            records = np.zeros((len(bars), 8), "<u4")
            records[:, 0] = bars.day
            records[:, 1:5] = (bars[PRICES] * scale).round()
            records[:, 5] = bars.amount.to_numpy("<f4").view("<u4")
            records[:, 6] = bars.volume // (100 if kind_of(symbol) == "index" else 1)
            files[f"{symbol[7:].lower()}{symbol[:6]}.day"] = records.tobytes()
        return files


class BaoStock:
    """It blacklists the address when a second connection is open, as the service does.

    `fault` gets the method and the reply's bytes. It may return other bytes, after which the connection closes.
    """

    def __init__(self, years):
        self.years = years
        self.requests = []
        self.fault = None
        self.is_blacklisted = False
        self._open = 0
        stand_in = self

        class Handler(socketserver.StreamRequestHandler):
            def handle(self):
                stand_in._serve(self.rfile, self.wfile)

        self._server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler)
        self._server.daemon_threads = True
        self._server.handle_error = lambda *_: None
        self.entry = {"host": "127.0.0.1", "port": self._server.server_address[1]}
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def asked(self, method):
        return [request for request in self.requests if request[0] == method]

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def _serve(self, reader, writer):
        self._open += 1
        try:
            for line in reader:
                text, _, checksum = line.rpartition(b"\x01")
                assert zlib.crc32(text) == int(checksum)
                assert len(text) == 21 + int(text[11:21])
                fields = text[21:].decode().split("\x01")
                self.requests.append(fields)
                if fields[0] == "logout":
                    return
                self.is_blacklisted |= fields[0] != "login" and self._open > 1
                reply = self.reply("04", "10001011", "黑名单用户") if self.is_blacklisted else self.answer(*fields)
                changed = self.fault and self.fault(fields[0], reply)
                writer.write(changed or reply)
                if changed:
                    return
        finally:
            self._open -= 1

    @staticmethod
    def reply(kind, *fields):
        body = "\x01".join(fields)
        if kind in ("96", "99", "9B", "9D"):
            packed = zlib.compress(body.encode(), 1)
            return f"00.9.00\x01{kind}\x01{len(packed):010}".encode() + packed + b"\x011\n<![CDATA[]]>\n"
        text = f"00.9.00\x01{kind}\x01{len(body):010}{body}".encode()
        return text + f"\x01{zlib.crc32(text)}<![CDATA[]]>\n".encode()

    def answer(self, method, user, *arguments):
        if method == "login":
            return self.reply("01", "0", "success", method, user, "20260422163759563")
        if method.startswith("query_daily"):
            kind, rows = self._of_day(method, date.fromisoformat(arguments[0]))
            return self.reply(kind, "0", "success", method, user, _records(rows), ",".join(rows))
        page, size, *rest = arguments
        rows = self._table(method, *rest)[(int(page) - 1) * int(size) :][: int(size)]
        if method == "query_history_k_data_plus":
            return self.reply("96", "0", "success", method, user, page, size, _records(rows), *rest)
        return self.reply("46", "0", "success", method, user, page, size, _records(rows), *rest, ", ".join(rows))

    def _of_day(self, method, day):
        bars = self.years.on(day, "fund" if method.endswith("ETF") else "stock")
        bars = bars[~bars.symbol.astype(str).str.endswith("BJ")]
        if method.endswith("factor"):
            factors = {"code": _codes(bars.symbol), "dividOperateDate": str(day), "backAdjustFactor": bars.shares / 1e9}
            return "9D", pd.DataFrame(factors).dropna()[:2]
        return "99", _bar_rows(bars)

    def _table(self, method, *arguments):
        stocks = self.years.stocks[~self.years.stocks.symbol.str.endswith("BJ")]
        if method == "query_stock_basic":
            columns = {"code_name": stocks.name, "ipoDate": stocks.list_date, "outDate": stocks.delist_date, "type": 1}
            return pd.DataFrame({"code": _codes(stocks.symbol), **columns, "status": (stocks.delist_date == "") * 1})
        if method == "query_stock_industry":
            return pd.DataFrame(
                {"updateDate": "2026-04-20", "code": _codes(stocks.symbol), "industry": "J66货币金融服务"}
            )
        if method == "query_history_k_data_plus":
            code, fields, first, last = arguments[:4]
            bars = self.years.bars[self.years.bars.symbol == f"{code[3:]}.{code[:2].upper()}"]
            return _bar_rows(bars).query("@first <= date <= @last", local_dict={"first": first, "last": last})[
                fields.split(",")
            ]
        index = {"hs300": "000300.SH", "sz50": "000016.SH", "zz500": "000905.SH"}[method.split("_")[1]]
        day = date.fromisoformat(arguments[0])
        monday = day - timedelta(days=day.weekday())
        members = pd.Series(list(self.years.members.get(index, lambda day: ())(monday)), dtype=str)
        return pd.DataFrame({"updateDate": str(monday), "code": _codes(members), "code_name": "名称"})


def _codes(symbols):
    symbols = symbols.astype(str)
    return symbols.str[7:].str.lower() + "." + symbols.str[:6]


def _bar_rows(bars):
    columns = {name: bars[name] for name in (*PRICES, "volume", "amount")} | {"preclose": bars.pre_close}
    ratios = {"turn": bars.get("turn", 100 * bars.volume / bars.shares), "peTTM": bars.pe, "pbMRQ": 2, "psTTM": 3}
    ratios |= {name: bars[name] for name in ("pbMRQ", "psTTM") if name in bars}
    keys = {"date": bars.day.astype(str), "code": _codes(bars.symbol)}
    return pd.DataFrame(keys | columns | ratios | {"isST": bars.is_st.astype(int)})


def _records(rows):
    return (
        '{"record":' + rows.astype(str).fillna("").to_json(orient="values", force_ascii=False) + "}"
        if len(rows)
        else ""
    )


class Tushare:
    POINTS = {"daily": 120, "fund_daily": 5000, "cb_call": 5000, "limit_list_d": 5000, "cb_price_chg": 10_000}

    def __init__(self, years, points=10_000, token="s3cret-token", cap=6000):
        self.years = years
        self.points = points
        self.token = token
        self.cap = cap
        # Rows that are put here, by API, are served in place of those that would be made.
        self.tables = {}

    def __call__(self, request):
        asked = json.loads(request.body)
        api = asked["api_name"]
        given = asked["params"]
        if asked["token"] != self.token:
            return self.error(40101, f"您的token不对，请确认。{asked['token']}")
        if self.points < self.POINTS.get(api, 5000 if api.endswith("_vip") else 2000):
            return self.error(
                40203, "抱歉，您没有接口访问权限，权限的具体详情访问：https://tushare.pro/document/1?doc_id=108。"
            )
        rows = self.tables[api] if api in self.tables else self._rows(api.removesuffix("_vip"), given, asked["fields"])
        for name in {"report_type", "list_status", "is_new"} & set(given) & set(rows):
            rows = rows[rows[name] == given[name]]
        if "period" in given and "end_date" in rows:
            rows = rows[rows.end_date == given["period"]]
        start = given.get("offset", 0)
        size = min(self.cap, given.get("limit", self.cap))
        items = json.loads(rows[start : start + size].to_json(orient="values"))
        data = {"fields": list(rows), "items": items, "has_more": start + size < len(rows), "count": -1}
        return json.dumps({"request_id": "1", "code": 0, "msg": "", "data": data}).encode()

    @staticmethod
    def error(code, message):
        return json.dumps({"request_id": "1", "code": code, "data": None, "msg": message}, ensure_ascii=False).encode()

    def _rows(self, api, given, fields):
        stocks = self.years.stocks
        last = f"{self.years.days[-1]:%Y%m%d}"
        codes = {"ts_code": stocks.symbol}
        bond = {"ts_code": [BOND]}
        if api in ("income", "balancesheet", "cashflow", "fina_indicator"):
            period = given.get("period", "20260630")
            dates = {"ann_date": f"{date.fromisoformat(period) + timedelta(days=28):%Y%m%d}", "f_ann_date": None}
            rows = dict.fromkeys(fields.split(","), 1.5) | codes | dates | {"end_date": period}
            rows = pd.DataFrame(rows | {"report_type": "1", "update_flag": "0"})
            return rows[rows.ts_code == given["ts_code"]] if "ts_code" in given else rows
        if api == "index_weight":
            days = [
                day
                for day in self.years.days[::20]
                if given.get("start_date", "") <= f"{day:%Y%m%d}" <= given.get("end_date", "9")
            ]
            members = self.years.members.get(given.get("index_code"), lambda day: ())
            rows = [(each, f"{day:%Y%m%d}", 100 / len(members(day))) for day in days for each in members(day)]
            return pd.DataFrame(rows, columns=["con_code", "trade_date", "weight"])
        records = {
            "stock_basic": codes
            | {
                "name": stocks.name,
                "industry": "银行",
                "list_date": "20100104",
                "delist_date": None,
                "list_status": "L",
            },
            "namechange": codes | {"name": "模拟", "start_date": "20100104", "end_date": None},
            "index_member_all": codes
            | {"in_date": "20100104", "is_new": "Y"}
            | {f"l{n}_name": "银行" for n in (1, 2, 3)},
            "cb_basic": bond
            | dict.fromkeys(("list_date", "delist_date", "maturity_date", "conv_start_date"), last)
            | dict.fromkeys(("issue_size", "first_conv_price", "conv_price"), 10)
            | {"bond_short_name": "模拟转债", "stk_code": stocks.symbol[0], "rate_clause": "1%"},
            "cb_call": bond
            | dict.fromkeys(("ann_date", "call_reg_date", "call_date"), last)
            | {"is_call": "公告实施强赎", "call_price": 100.5},
            "cb_price_chg": bond | {"change_date": last, "convertprice_aft": 9.5},
        }
        return pd.DataFrame(records[api]) if api in records else self._by_day(api, given)

    def _by_day(self, api, given):
        if "trade_date" in given:
            kind = {"fund": "fund", "cb": "convertible"}.get(api.split("_")[0], "stock")
            bars = self.years.on(date.fromisoformat(given["trade_date"]), kind)
        else:
            bars = self.years.bars[self.years.bars.symbol == given["ts_code"]]
        lot, unit = (10, 1e4) if api == "cb_daily" else (100, 1000)
        prices = {name: bars[name] for name in (*PRICES, "pre_close")} | {
            "vol": bars.volume / lot,
            "amount": bars.amount / unit,
        }
        values = dict.fromkeys(("total_share", "float_share"), bars.shares / 1e4) | dict.fromkeys(
            ("total_mv", "circ_mv"), bars.shares * bars.close / 1e4
        )
        columns = {
            "daily_basic": values | dict.fromkeys(("turnover_rate", "pe_ttm", "pb", "ps_ttm", "dv_ttm"), 2),
            **{name: {"adj_factor": bars.shares / 1e9} for name in ("adj_factor", "fund_adj")},
            "stk_limit": {"up_limit": (bars.pre_close * 1.1).round(2), "down_limit": (bars.pre_close * 0.9).round(2)},
            "margin_detail": dict.fromkeys(("rzye", "rzmre", "rzche", "rqye", "rqyl", "rqmcl"), bars.amount),
            "limit_list_d": {
                "limit": "U",
                "first_time": "93000",
                "last_time": "140001",
                "open_times": 1,
                "fd_amount": 5,
                "limit_times": 1,
            },
        }
        days = bars.day.astype(str).str.replace("-", "")
        return pd.DataFrame({"ts_code": bars.symbol, "trade_date": days, **columns.get(api, prices)})


class EastMoneyOfYears(EastMoney):
    """It has Beijing's list, and the reports that have a row for each stock on each day."""

    def __init__(self, years):
        self.years = years

    @cached_property
    def market(self):
        stocks = self.years.stocks[self.years.stocks.delist_date == ""]
        listings = dict(zip(stocks.symbol, map(date.fromisoformat, stocks.list_date), strict=True))
        bond = {"SECURITY_CODE": BOND[:6], "SECUCODE": BOND, "CONVERT_STOCK_CODE": stocks.symbol.iloc[0][:6]}
        reports = {
            "RPT_MUTUAL_DEAL_HISTORY": [{"TRADE_DATE": "2014-11-17", "MUTUAL_TYPE": "002"}],
            "RPT_BOND_CB_LIST": [bond],
        }
        return Market(
            {}, dict(zip(stocks.symbol, stocks.name, strict=True)), self.years.days[-1], listings, [], reports
        )

    def _report(self, query):
        if query["reportName"] not in ("RPT_VALUEANALYSIS_DET", "RPTA_WEB_RZRQ_GGMX"):
            return super()._report(query)
        bars = self.years.on(date.fromisoformat(query["filter"].split("'")[1]))
        if query["reportName"].endswith("GGMX"):
            bars = bars[np.arange(len(bars)) % 4 > 0]
            columns = dict.fromkeys(("RZYE", "RZMRE", "RZCHE", "RQYE", "RQYL", "RQMCL"), bars.amount)
        else:
            columns = dict.fromkeys(("TOTAL_SHARES", "FREE_SHARES_A"), bars.shares)
            columns |= dict.fromkeys(("TOTAL_MARKET_CAP", "NOTLIMITED_MARKETCAP_A"), bars.shares * bars.close)
            columns |= dict.fromkeys(("PE_TTM", "PB_MRQ", "PS_TTM"), bars.pe)
        codes = bars.symbol.astype(str)
        rows = pd.DataFrame({"SECUCODE": codes, query["sortColumns"]: codes.str[:6], **columns})
        page = rows[(int(query["pageNumber"]) - 1) * int(query["pageSize"]) :][: int(query["pageSize"])]
        if not len(page):
            return b'{"result":null,"success":false,"code":9201}'
        return f'{{"result":{{"data":{page.to_json(orient="records")},"count":{len(rows)}}},"code":0}}'.encode()


class FreeSources:
    """All the sources of whole days and whole files that need no account."""

    def __init__(self, years):
        self.files = Files(years)
        self.baostock = BaoStock(years)
        self.tdx, self.shenwan, self.csi = (StandIn(self.files) for _ in range(3))
        self.eastmoney = StandIn(EastMoneyOfYears(years))

    def entries(self, **settings):
        over_http = {name: {"base_url": getattr(self, name).url} for name in ("tdx", "shenwan", "csi", "eastmoney")}
        return {name: own | QUICK | settings for name, own in {"baostock": self.baostock.entry, **over_http}.items()}

    def close(self):
        for server in (self.baostock, self.tdx, self.shenwan, self.csi, self.eastmoney):
            server.close()
