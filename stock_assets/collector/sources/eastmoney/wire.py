"""What East Money's quote endpoints share. An `fNN` means different things on different endpoints."""

import re
from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from stock_assets.collector.records import parse_json
from stock_assets.collector.remote import Parsed
from stock_assets.collector.source import FetchError, NotThere
from stock_assets.collector.web.client import WebSource
from stock_assets.market.clock import TIMEZONE
from stock_assets.text.messages import Message

# Its own pages send this fixed value, and some clients report that it is needed.
_UT = "bd1d9ddb04089700cf9c27f6f7426281"
_JSONP = re.compile(rb"\s*\w+\((.*)\);?\s*", re.S)


def secid(symbol: str) -> str:
    """Returns East Money's id of a security.

    Market 1 is Shanghai, and 0 is both Shenzhen and Beijing. Only the market tells an index from a stock.
    """
    market = 1 if symbol.endswith("SH") else 0
    return f"{market}.{symbol[:6]}"


def unix_moment(text: str) -> datetime | None:
    if not re.fullmatch(r"[1-9]\d{8,9}", text):
        return None
    return datetime.fromtimestamp(int(text), ZoneInfo(TIMEZONE)).replace(tzinfo=None)


def call(
    source: WebSource, service: str, path: str, query: Mapping[str, object], read: Callable[[Any], Parsed]
) -> Parsed:
    """Calls a quote endpoint, and hands the reply's `data` to `read`."""

    def parse(body: bytes) -> Parsed:
        wrapped = _JSONP.fullmatch(body)
        reply = parse_json(wrapped[1] if wrapped else body)
        if reply["rc"] == "100":
            raise NotThere(Message("it does not know the security"))
        if reply["rc"] != "0" or not reply["data"]:
            raise FetchError(Message("it sent no data, with the code {code!s:.20}", code=reply["rc"]))
        return read(reply["data"])

    # Without fltt=2, prices come as whole numbers of an unstated scale.
    query = {**query, "fltt": 2, "invt": 2, "ut": _UT}
    return source.get(service, f"/api/qt/{path}/get", query, parse, can_wait=path != "ulist.np")
