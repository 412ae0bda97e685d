"""Serving pages beside the UI, because a browser will not follow a link from there to a file."""

import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from stock_assets.errors import StockAssetsError
from stock_assets.home import Home
from stock_assets.market.dates import day_of
from stock_assets.orchestrator.platform import Platform
from stock_assets.orchestrator.services import HOST
from stock_assets.orchestrator.steps.pages import OVERVIEW, page_of
from stock_assets.orchestrator.steps.work import Work


def _port(platform: Platform) -> int:
    """Stored links must still work after a restart, and two homes must not share one."""
    return platform.settings.report_port or 20_000 + zlib.crc32(bytes(platform.home.path)) % 10_000


def page_url(platform: Platform, subject: str, day: date | None = None) -> str:
    return f"http://{HOST}:{_port(platform)}/?" + urlencode({"subject": subject} | ({"date": str(day)} if day else {}))


def _html(home: Home, asked: dict[str, str]) -> str:
    platform = Platform(home)
    with platform.store.connect() as duck:
        _, page = page_of(Work(platform, duck), asked.get("subject", OVERVIEW), day_of(asked.get("date")))
    return page.html(home.is_synthetic, is_served=True)


def _handler(home: Home) -> type[BaseHTTPRequestHandler]:
    drawing = threading.Lock()

    class Handler(BaseHTTPRequestHandler):
        timeout = 60

        def do_GET(self) -> None:
            address = urlsplit(self.path)
            # Another site could point a name of its own at this machine, and then read the pages.
            if self.headers.get("Host", "").partition(":")[0] not in (HOST, "localhost"):
                return self.send_error(HTTPStatus.FORBIDDEN)
            if address.path != "/":
                return self.send_error(HTTPStatus.NOT_FOUND)
            try:
                with drawing:
                    body = _html(home, dict(parse_qsl(address.query))).encode()
            except StockAssetsError as error:
                return self.send_error(HTTPStatus.NOT_FOUND, explain=str(error).removesuffix("."))
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)
            return None

        def log_message(self, *arguments: object) -> None:
            """The terminal is for progress."""

    return Handler


@contextmanager
def serving_pages(platform: Platform, say: Callable[[str], None]) -> Iterator[None]:
    try:
        server = ThreadingHTTPServer((HOST, _port(platform)), _handler(platform.home))
    except OSError as error:
        say(
            f"Links to pages will not work, as port {_port(platform)} is not free: {error.strerror}. Set `report_port`."
        )
        yield
        return
    with server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        say(f"Charts and reports are at http://{HOST}:{_port(platform)}.")
        try:
            yield
        finally:
            server.shutdown()
