"""Who may use the workbench: this machine's browser, or one that knows the password, and never another site's page."""

import hmac
import secrets
import time
from collections import deque
from contextlib import suppress

from starlette.requests import Request

from stock_assets.config.home import Home
from stock_assets.config.sections import validated
from stock_assets.config.settings import LOOPBACK, WebSettings
from stock_assets.storage.engines.json import read_config
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

SESSION_COOKIE = "stock_assets_session"
ATTEMPTS_A_MINUTE = 5
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src data: blob:; connect-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}


class Guard:
    def __init__(self, home: Home, settings: WebSettings) -> None:
        self._home = home
        self._password = settings.password
        self._secret = secrets.token_bytes(32)
        self._failures = deque[float](maxlen=ATTEMPTS_A_MINUTE)
        self._is_local = settings.is_local
        self.scheme = settings.scheme

    def _current_password(self) -> bytes | None:
        """Reads it anew for each request. Other machines are never let in without one, even if it is removed."""
        with suppress(StockAssetsError, OSError):
            password = validated(WebSettings, read_config(self._home.config).get("web", {})).password
            if password or self._is_local:
                self._password = password
        return self._password.get_secret_value().encode() if self._password else None

    def _session(self, password: bytes | None) -> str:
        """A new password ends every session."""
        return hmac.new(self._secret, password or b"", "sha256").hexdigest()

    def allows(self, request: Request) -> bool:
        host = request.headers.get("host", "")
        headers = request.headers
        # Another site could point a name of its own at this machine. Elsewhere that fails for want of the cookie.
        if self._is_local and host.partition(":")[0] not in LOOPBACK:
            return False
        if request.method == "POST":
            return headers.get("origin") == f"{self.scheme}://{host}"
        # Another site may link to a page, as Dagster's UI does, but not load one behind the user's back.
        is_own = headers.get("sec-fetch-site", "none") in ("same-origin", "none")
        return is_own or headers.get("sec-fetch-dest") == "document"

    def knows(self, request: Request) -> bool:
        cookie = request.cookies.get(SESSION_COOKIE, "")
        password = self._current_password()
        return not password or secrets.compare_digest(cookie.encode(), self._session(password).encode())

    def session_for(self, offered: str) -> str:
        if len(self._failures) == ATTEMPTS_A_MINUTE and time.monotonic() - self._failures[0] < 60:
            raise StockAssetsError(Message("There were too many wrong passwords. Wait a minute."))
        password = self._current_password()
        if password and not secrets.compare_digest(offered.encode(), password):
            self._failures.append(time.monotonic())
            raise StockAssetsError(Message("That is not the password. It is `web.password` in config.json."))
        return self._session(password)
