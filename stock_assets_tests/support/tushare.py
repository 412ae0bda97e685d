"""A stand-in for Tushare, as its recordings and its documentation show it."""

import json
from datetime import date, timedelta

import pandas as pd

from stock_assets_tests.support.years import BOND, PRICES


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
