"""East Money's settings and feeds."""

import pydantic

from stock_assets.collector.remote import Budget
from stock_assets.collector.source import Blocked, Feed
from stock_assets.collector.sources.eastmoney import quotes, reports, series, valuation
from stock_assets.collector.web.client import WebSettings, WebSource
from stock_assets.text.messages import Message

# A ban comes within about 200 requests, covers both quote hosts, and lasts over 20 hours.
_QUOTES = Budget(Message("East Money's quote service"), 150, rate=0.25, reserve=60, bans=True)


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
    budgets = {
        "quotes": _QUOTES,
        "history": _QUOTES,
        "reports": Budget(Message("East Money's data centre"), 8000, rate=1),
    }
    referer = "https://quote.eastmoney.com/"
    settings_model = EastMoneySettings
    feeds = (*quotes.FEEDS, *series.FEEDS, *reports.FEEDS, *valuation.FEEDS)

    def why_blocked(self, feed: Feed) -> Blocked | None:
        service = "quotes" if feed in (*quotes.FEEDS, *series.FEEDS) else "reports"
        return self.host(service).why_closed(self.daily_requests(service, feed.batch <= 1))


SOURCE = EastMoney
