"""All the free sources together, over years of a synthetic market."""

from datetime import date
from functools import cached_property

import numpy as np
import pandas as pd

from stock_assets_tests.support.baostock import BaoStock
from stock_assets_tests.support.downloads import Files
from stock_assets_tests.support.market import Market
from stock_assets_tests.support.standin import StandIn
from stock_assets_tests.support.vendors import QUICK, EastMoney
from stock_assets_tests.support.years import BOND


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
