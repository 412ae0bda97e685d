"""Sending alerts through Apprise. An address is a secret, so messages give only its position and its service."""

import logging
import time
from datetime import datetime, timedelta
from hashlib import sha256
from typing import Any
from urllib.parse import unquote

from filelock import FileLock
from pydantic import SecretStr

from stock_assets.config.home import Home
from stock_assets.config.proxy import transport_for
from stock_assets.config.settings import AlertSettings
from stock_assets.storage.store import Store
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

log = logging.getLogger(__name__)
# Events and alerts that are older than this are not sent.
RECENT = timedelta(days=3)
# A message of a robot can have this many bytes, and a robot takes 20 messages a minute.
_ROBOT_BYTES = {"dingtalk": 19_000, "wecombot": 2048}
PARTS_AT_ONCE = 15
PAUSE_SECONDS = 4
# This leaves room for the title and a part's number.
_TITLE_BYTES = 60


def channels(alerts: AlertSettings) -> dict[str, Any]:
    """Returns a channel for each address, keyed by a digest of the address."""
    import apprise

    logging.getLogger("apprise").disabled = True
    by_name = {}
    for place, secret in enumerate(alerts.urls, 1):
        url = secret.get_secret_value()
        channel = apprise.Apprise.instantiate(url)
        if not channel:
            raise StockAssetsError(
                Message("config.json: address {place} in alerts.urls is not one that Apprise can send to.", place=place)
            )
        by_name[sha256(url.encode()).hexdigest()[:12]] = channel
    return by_name


def send(home: Home, channel: Any, lines: list[str], proxy: SecretStr | None = None) -> str | None:
    """Sends the lines, in numbered parts if they are long. Returns why the service did not take them, or None."""
    import apprise

    name = Message("stock-assets (synthetic data)") if home.is_synthetic else "stock-assets"
    most_bytes = _ROBOT_BYTES.get(str(channel.secure_protocol))
    parts = parts_of("\n".join(lines), max(_TITLE_BYTES, (most_bytes or channel.body_maxlen) - _TITLE_BYTES))
    for number, text in enumerate(parts, 1):
        title = f"{name} ({number}/{len(parts)})" if len(parts) > 1 else name
        if number > PARTS_AT_ONCE:
            time.sleep(PAUSE_SECONDS)
        if most_bytes:
            why = _send_to_robot(channel, f"{title}\n{text}", proxy)
            if why:
                return why
        # Text is escaped for the services that take HTML.
        elif not apprise.Apprise(channel).notify(text, title, body_format="text"):
            return Message("it cannot be reached, or refused")
    return None


def parts_of(text: str, most_bytes: int) -> list[str]:
    """Cuts text between its lines. Only a line that is too long by itself is cut within."""
    parts = []
    while len(text.encode()) > most_bytes:
        fitting = text.encode()[:most_bytes].decode(errors="ignore")
        part = fitting.rpartition("\n")[0] or fitting
        parts.append(part)
        text = text[len(part) :].removeprefix("\n")
    return [*parts, text]


def _send_to_robot(channel: Any, text: str, proxy: SecretStr | None) -> str | None:
    """DingTalk and WeCom refuse with HTTP 200 and an `errcode`, which Apprise takes for success."""
    import httpx

    logging.getLogger("httpx").setLevel(logging.WARNING)
    message: dict[str, Any] = {"msgtype": "text", "text": {"content": text}}
    if channel.secure_protocol == "wecombot":
        url = httpx.URL(channel.api_url)
    else:
        url = httpx.URL(channel.notify_url.format(token=channel.token))
        message["at"] = {"atMobiles": channel.targets}
        if channel.secret:
            timestamp, signature = channel.get_signature()
            url = url.copy_merge_params({"timestamp": timestamp, "sign": unquote(signature)})
    try:
        with httpx.Client(transport=transport_for(str(url), proxy)) as client:
            code = int(client.post(url, json=message, timeout=10).raise_for_status().json()["errcode"])
    except (httpx.HTTPError, ValueError, LookupError, TypeError):
        return Message("it cannot be reached, or refused")
    return Message("it refused with the errcode {code}", code=code) if code else None


def deliver(store: Store, alerts: AlertSettings, now: datetime, proxy: SecretStr | None = None) -> None:
    """Sends each address its unsent alerts together. An address that fails is tried again next time."""
    journal = store.journal
    query = "SELECT key, text FROM alerts WHERE raised_at > ? AND replace(sent_to, ?, '') = sent_to ORDER BY raised_at"
    with FileLock(store.home.path / "alerts.lock"):
        for place, (digest, channel) in enumerate(channels(alerts).items(), 1):
            unsent = dict(journal.rows(query, (now - RECENT).isoformat(), digest))
            if not unsent:
                continue
            why = send(store.home, channel, list(unsent.values()), proxy)
            if not why:
                journal.write(
                    "UPDATE alerts SET sent_to = sent_to || ' ' || ? WHERE key = ?", [(digest, key) for key in unsent]
                )
            else:
                log.warning(
                    "Warning: address %d in alerts.urls (%s) did not take an alert: %s.",
                    place,
                    channel.service_name,
                    why,
                )
