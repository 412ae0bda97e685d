"""Calling Tushare Pro."""

import re
from hashlib import sha256
from pathlib import Path
from typing import Any

import pyarrow as pa
import pydantic

from stock_assets.collector.records import parse_json, rows_table, stacked
from stock_assets.collector.remote import Budget
from stock_assets.collector.source import Blocked, FetchError, NotThere, Unanswered
from stock_assets.collector.sources.tushare.access import FREE_A_MINUTE, FREE_API, PAID_A_MINUTE, Access, Quota
from stock_assets.collector.web.client import WebSettings, WebSource
from stock_assets.config.proxy import is_loopback
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

_BAD_TOKEN = "40101"
_TOO_MANY_ADDRESSES = "40204"
# A lack of points and too many calls have one code. The older message about calls mentions permission too.
_TOO_FAST = re.compile("最多访问|频率超限")
_NO_POINTS = re.compile("权限")
_MOST_OFFSET = 100_000
_PAID_REQUESTS = 100_000


class LacksPoints(NotThere):
    """The token's points do not reach the API."""


class TushareSettings(WebSettings):
    token: pydantic.SecretStr
    concurrency: int = pydantic.Field(default=1, ge=1, le=32)
    timeout_seconds: float = pydantic.Field(default=60, gt=0, le=3600)


class TushareApi(WebSource):
    base_urls = {"api": "https://api.tushare.pro"}
    default_rate = FREE_A_MINUTE / 60
    budgets = {"api": Budget("Tushare", 8000)}
    settings_model = TushareSettings

    def __init__(self, entry: dict[str, Any], hosts: Path) -> None:
        super().__init__(entry, hosts)
        if self.url("api").startswith("http:") and not is_loopback(self.address("api").partition(":")[0]):
            raise StockAssetsError(
                Message("config.json: sources.tushare.base_url must be https, or the token is sent in clear.")
            )
        self._token: str = self.settings.token.get_secret_value().strip()
        self.access = Access(self.folder / "tushare" / sha256(self._token.encode()).hexdigest()[:12])

    @classmethod
    def works_without_setup(cls) -> bool:
        return False

    def rate_of(self, service: str) -> float:
        return float(self.settings.rate or (PAID_A_MINUTE if self.access.has_points else FREE_A_MINUTE) / 60)

    def daily_requests(self, service: str, can_wait: bool = False) -> float:
        is_paid = self.access.has_points and self.settings.daily_requests is None
        return _PAID_REQUESTS if is_paid else super().daily_requests(service)

    def call(self, api: str, fields: str = "", is_probe: bool = False, /, **parameters: object) -> pa.Table:
        """Returns all the rows. A reply over the API's cap is cut, and says only that there is more."""
        if self.access.is_resting(api):
            raise Blocked(Message("the token has had its calls of {api} for now", api=api))
        pages: list[pa.Table] = []
        while True:
            offset = sum(page.num_rows for page in pages)
            # Some APIs obey an offset only if there is a limit too.
            if pages:
                paging = {"offset": offset, "limit": pages[0].num_rows}
            elif is_probe:
                paging = {"limit": 50}
            else:
                paging = {}
            content = {"api_name": api, "token": self._token, "params": parameters | paging, "fields": fields}
            rate = self.access.calls_a_minute(api) / 60
            page, has_more = self.post("api", content, lambda body: self._page(api, body), rate)
            if (pages and page.equals(pages[-1])) or (has_more and not page.num_rows) or offset > _MOST_OFFSET:
                raise FetchError(Message("its {api} has more rows than can be paged through", api=api))
            pages.append(page)
            if not has_more or is_probe:
                return stacked(pages)

    def _page(self, api: str, body: bytes) -> tuple[pa.Table, bool]:
        reply = parse_json(body)
        if reply["code"] != "0":
            raise self._error(api, reply["code"], str(reply.get("msg")).replace(self._token, "<token>"))
        self.access.note_answer(api)
        data = reply["data"]
        return rows_table(data["fields"], data["items"]), bool(data.get("has_more"))

    def _error(self, api: str, code: str, said: str) -> FetchError:
        if code == _BAD_TOKEN:
            return Blocked(Message("it does not know the token. Copy it again from your page at tushare.pro"))
        if code == _TOO_MANY_ADDRESSES:
            return Unanswered(
                Message("the token is in use from too many addresses, and is locked for now"), retry_after=3600
            )
        quota = Quota.in_refusal(said) if _TOO_FAST.search(said) else None
        if quota and quota.is_trial and api == "stock_basic":
            # Its one call is enough for a list, so it is asked again the next time.
            return LacksPoints(Message("the token has too few points for {api}", api=api))
        if quota and (api == FREE_API or not quota.is_trial):
            self.access.note_quota(api, quota)
            if quota.seconds > 60:
                return Blocked(Message("the token has had its calls of {api} for now", api=api))
            return Unanswered(Message("the token has had its calls of {api} for this minute", api=api), retry_after=60)
        if quota or _NO_POINTS.search(said):
            self.access.note_too_few_points(api)
            return LacksPoints(Message("the token has too few points for {api}", api=api))
        return FetchError(Message("it answered with the code {code:.20}, {text:.80}", code=code, text=said))
