"""East Money: the widest free source, and the quickest to block. So it is asked last wherever another will do."""

import pydantic

from stock_assets.collector.sources.eastmoney import quotes, reports, series
from stock_assets.collector.web.client import WebSettings, WebSource


class EastMoneySettings(WebSettings):
    concurrency: int = pydantic.Field(default=1, ge=1, le=32)
    report_page_rows: int = pydantic.Field(default=500, ge=1, le=5000)


class EastMoney(WebSource):
    name = "eastmoney"
    base_urls = {
        "quotes": "https://push2.eastmoney.com",
        "history": "https://push2his.eastmoney.com",
        "reports": "https://datacenter-web.eastmoney.com",
    }
    default_rate = 0.5
    referer = "https://quote.eastmoney.com/"
    settings_model = EastMoneySettings
    feeds = (*quotes.FEEDS, *series.FEEDS, *reports.FEEDS)


SOURCE = EastMoney
