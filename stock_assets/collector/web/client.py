"""A source that is reached over HTTP."""

import logging
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import Annotated, Any, ClassVar
from urllib.parse import urlsplit

import httpx
from pydantic import AfterValidator, HttpUrl

from stock_assets.collector.remote import Parsed, RemoteSettings, RemoteSource
from stock_assets.collector.source import FetchError, NotThere, Unanswered
from stock_assets.config.proxy import transport_for
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

USER_AGENT = (
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0 Safari/537.36"
)
# Sina refuses with 456, and Tencent's firewall with 501.
_THROTTLING = (403, 429, 456, 501, 503)

# httpx logs each URL, and the URLs of ig50 hold the licence key.
logging.getLogger("httpx").setLevel(logging.WARNING)


def _bare(url: HttpUrl) -> HttpUrl:
    if url.query or url.fragment:
        raise ValueError(Message("it must end before any ? or #"))
    return url


BaseUrl = Annotated[HttpUrl, AfterValidator(_bare)]


class WebSettings(RemoteSettings):
    # This replaces every base URL of the source. `urls` replaces them one by one.
    base_url: BaseUrl | None = None
    urls: dict[str, BaseUrl] = {}


def _seconds(retry_after: str) -> float:
    try:
        return (
            int(retry_after)
            if retry_after.isdecimal()
            else parsedate_to_datetime(retry_after).timestamp() - time.time()
        )
    except ValueError:
        return 0


class WebSource(RemoteSource):
    base_urls: ClassVar[Mapping[str, str]]
    referer: ClassVar[str] = ""
    settings_model: ClassVar[type[WebSettings]] = WebSettings
    # Windows and macOS fetch an intermediate certificate that a server leaves out, and Python by itself does not.
    uses_system_certificates: ClassVar[bool] = False

    def __init__(self, entry: dict[str, Any], hosts: Path) -> None:
        super().__init__(entry, hosts)
        unknown = set(self.settings.urls) - set(self.base_urls)
        if unknown:
            known = ", ".join(self.base_urls)
            raise StockAssetsError(
                Message(
                    "config.json: sources.{name}.urls has {unknown!r}. The names are: {known}.",
                    name=self.name,
                    unknown=min(unknown),
                    known=known,
                )
            )
        self._clients: dict[str, httpx.Client] = {}

    def url(self, service: str, path: str = "") -> str:
        settings = self.settings
        return str(settings.urls.get(service) or settings.base_url or self.base_urls[service]).rstrip("/") + path

    def address(self, service: str) -> str:
        return urlsplit(self.url(service)).netloc.rpartition("@")[2]

    def get(
        self,
        service: str,
        path: str,
        query: Mapping[str, object] | None,
        parse: Callable[[bytes], Parsed],
        rate: float | None = None,
        can_wait: bool = False,
    ) -> Parsed:
        return self.request(service, lambda: self._body(service, "GET", path, params=query), parse, rate, can_wait)

    def post(
        self, service: str, content: Mapping[str, object], parse: Callable[[bytes], Parsed], rate: float | None = None
    ) -> Parsed:
        """Sends `content` as JSON."""
        return self.request(service, lambda: self._body(service, "POST", "", json=content), parse, rate)

    def is_absence(self, status: int) -> bool:
        """Tells whether the status means that the thing asked for does not exist.

        From a free vendor, a 404 means instead that the service has moved.
        """
        return False

    @contextmanager
    def replying(
        self, service: str, method: str, path: str, accepted: tuple[int, ...] = (200,), **options: Any
    ) -> Iterator[httpx.Response]:
        """Yields a reply whose body is still to be read. It turns what can go wrong meanwhile into our errors."""
        timeout = self.settings.timeout_seconds
        try:
            with self._client(service).stream(method, self.url(service, path), timeout=timeout, **options) as reply:
                status = reply.status_code
                if self.is_absence(status):
                    raise NotThere(Message("it answered HTTP {status}", status=status))
                if status not in accepted:
                    wait = _seconds(reply.headers.get("Retry-After", ""))
                    raise Unanswered(Message("it answered HTTP {status}", status=status), status in _THROTTLING, wait)
                yield reply
        # httpx's own messages can quote the URL.
        except httpx.TimeoutException:
            raise Unanswered(Message("it did not answer within {timeout:g} seconds", timeout=timeout), False) from None
        except (httpx.ConnectError, httpx.ProxyError) as error:
            is_distrusted = "CERTIFICATE_VERIFY_FAILED" in str(error)
            raise Unanswered(
                Message("its certificate is not trusted") if is_distrusted else Message("it cannot be reached"), False
            ) from None
        except httpx.HTTPError:
            raise Unanswered(Message("the connection closed before the reply was complete")) from None

    def _client(self, service: str) -> httpx.Client:
        with self._starting:
            if service not in self._clients:
                headers = {"User-Agent": USER_AGENT} | ({"Referer": self.referer} if self.referer else {})
                verify: Any = True
                if self.uses_system_certificates:
                    import ssl

                    import truststore

                    verify = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
                transport = transport_for(self.url(service), self.proxy, verify)
                self._clients[service] = httpx.Client(headers=headers, transport=transport)
        return self._clients[service]

    def _body(self, service: str, method: str, path: str, **options: Any) -> bytes:
        limit = self.settings.max_reply_mb
        deadline = time.monotonic() + self.settings.timeout_seconds
        body = bytearray()
        with self.replying(service, method, path, **options) as reply:
            for chunk in reply.iter_bytes():
                body += chunk
                if len(body) > limit * 2**20:
                    raise FetchError(Message("the reply is larger than the limit of {limit:g} MB", limit=limit))
                if time.monotonic() > deadline:
                    raise httpx.ReadTimeout("")
        if not body.strip():
            raise Unanswered(Message("the reply is empty"))
        if body.lstrip().startswith(b"<"):
            raise Unanswered(Message("the reply is a web page, not data"))
        return bytes(body)
