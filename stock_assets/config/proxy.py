"""Which proxy a request goes through."""

import ipaddress
import urllib.request
from contextlib import suppress
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from pydantic import SecretStr

from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

if TYPE_CHECKING:
    import ssl

    import httpx

NO_PROXY = "none"


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def proxy_for(url: str, setting: SecretStr | None) -> str | None:
    """Returns the proxy for a URL: the setting's, or else the system's. This machine is never reached through one.

    httpx would find the system's proxy by itself, but it ignores the list of hosts that are to bypass it.
    """
    parts = urlsplit(url)
    if is_loopback(parts.hostname or ""):
        return None
    if setting:
        proxy = setting.get_secret_value()
    else:
        proxies = {} if urllib.request.proxy_bypass(parts.hostname or "") else urllib.request.getproxies()
        proxy = proxies.get(parts.scheme) or proxies.get("all") or NO_PROXY
    if proxy == NO_PROXY:
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def without_password(proxy: str) -> str:
    scheme, _, rest = proxy.partition("://")
    return f"{scheme}://{rest.rpartition('@')[2]}"


def transport_for(url: str, setting: SecretStr | None, verify: "ssl.SSLContext | bool" = True) -> "httpx.HTTPTransport":
    import httpx

    proxy = proxy_for(url, setting)
    try:
        return httpx.HTTPTransport(proxy=proxy, verify=verify)
    except (ValueError, httpx.InvalidURL):
        raise StockAssetsError(
            Message(
                "The proxy {without_password} cannot be used. Set `proxy` in config.json to an address that starts "
                'with http:// or socks5://, or to "{no_proxy}".',
                without_password=without_password(proxy or ""),
                no_proxy=NO_PROXY,
            )
        ) from None
