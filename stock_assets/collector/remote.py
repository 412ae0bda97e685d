"""A source that is reached over the network: its settings, and one polite, bounded, retried request."""

import json
import math
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from pydantic import Field
from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_exponential, wait_random

from stock_assets.collector.host import Host
from stock_assets.collector.source import Blocked, Feed, FetchError, NotThere, Source, Unanswered, changed_shape
from stock_assets.config.sections import Section, validated
from stock_assets.text.messages import Message

Parsed = TypeVar("Parsed")
Reply = TypeVar("Reply")
BRIEF_SECONDS = 6


class RemoteSettings(Section):
    # One host gets at most this many requests a second, and a day. None means the source's default.
    rate: float | None = Field(default=None, ge=0.001, le=1000)
    daily_requests: int | None = Field(default=None, ge=0, le=10**9)
    concurrency: int = Field(default=2, ge=1, le=32)
    timeout_seconds: float = Field(default=20, gt=0, le=3600)
    retries: int = Field(default=3, ge=0, le=10)
    backoff_seconds: float = Field(default=1, ge=0, le=60)
    failures_to_block: int = Field(default=10, ge=1, le=10**9)
    cooldown_seconds: float = Field(default=900, ge=0, le=7 * 86400)
    max_reply_mb: float = Field(default=32, gt=0, le=10_000)


@dataclass(frozen=True)
class Budget:
    """A budget is what one of a vendor's services may be asked in a day. Services with one name share it."""

    name: str
    requests: int
    rate: float | None = None
    # This many of the requests are kept for the whole market's snapshots, which cannot be collected later.
    reserve: int = 0
    # The vendor bans for many hours, so after a few refusals it is left alone until midnight.
    bans: bool = False


class RemoteSource(Source):
    default_rate: ClassVar[float]
    budgets: ClassVar[Mapping[str, Budget]] = {}
    settings_model: ClassVar[type[RemoteSettings]] = RemoteSettings
    is_remote = True

    def __init__(self, entry: dict[str, Any], hosts: Path) -> None:
        super().__init__(entry, hosts)
        self.settings: Any = validated(self.settings_model, entry, "sources", self.name)
        self.concurrency = self.settings.concurrency
        self.folder = _folder_for(entry, hosts)
        self._hosts: dict[str, Host] = {}
        self._starting = threading.Lock()

    def address(self, service: str) -> str:
        """Returns the host and port of a service."""
        raise NotImplementedError

    def be_brief(self) -> None:
        timeout = min(self.settings.timeout_seconds, BRIEF_SECONDS)
        self.settings = self.settings.model_copy(update={"retries": 0, "timeout_seconds": timeout})

    def rate_of(self, service: str) -> float:
        service_rate = self.budgets[service].rate if service in self.budgets else None
        return float(self.settings.rate or service_rate or self.default_rate)

    def daily_requests(self, service: str, can_wait: bool = False) -> float:
        budget = self.budgets.get(service)
        if self.settings.daily_requests is not None:
            share = 1 - budget.reserve / budget.requests if budget and can_wait else 1
            return round(self.settings.daily_requests * share)
        return budget.requests - budget.reserve * can_wait if budget else math.inf

    def why_blocked(self, feed: Feed) -> Blocked | None:
        """A feed's service is the one of its name, or else the source's only one."""
        service = feed.name if feed.name in self.budgets or len(self.budgets) != 1 else next(iter(self.budgets))
        if service not in self.budgets:
            return None
        return self.host(service).why_closed(self.daily_requests(service, feed.batch <= 1))

    def host(self, service: str) -> Host:
        settings = self.settings
        budget = self.budgets.get(service)
        name = budget.name if budget else self.address(service)
        failures = settings.failures_to_block
        with self._starting:
            if name not in self._hosts:
                self._hosts[name] = Host(name, self.folder, settings.concurrency, failures, settings.cooldown_seconds)
        return self._hosts[name]

    def request(
        self,
        service: str,
        exchange: Callable[[], Reply],
        parse: Callable[[Reply], Parsed],
        rate: float | None = None,
        can_wait: bool = False,
    ) -> Parsed:
        """Makes one request and parses the reply. With `can_wait`, it leaves the budget's reserve alone.

        A reply that `parse` cannot read is retried like a dropped connection, since throttling can look like either.
        """
        settings = self.settings
        host = self.host(service)

        def attempt() -> Parsed:
            if self.allowance <= 0:
                raise Blocked(Message("the budget of requests is spent"))
            self.allowance -= 1
            pace = (settings.rate or rate or self.rate_of(service)) * self.traffic.pace
            try:
                with host.turn(pace, self.daily_requests(service, can_wait)):
                    reply = exchange()
                parsed = _parsed(parse, reply)
            except Blocked:
                raise
            except NotThere:
                host.succeeded()
                self.traffic.count()
                raise
            except FetchError as error:
                self._note_failure(service, error)
                raise
            host.succeeded()
            self.traffic.count()
            return parsed

        return Retrying(
            retry=retry_if_exception(
                lambda error: isinstance(error, FetchError) and not isinstance(error, NotThere | Blocked)
            ),
            stop=stop_after_attempt(settings.retries + 1),
            wait=wait_exponential(settings.backoff_seconds, max=60) + wait_random(0, settings.backoff_seconds),
            reraise=True,
        )(attempt)

    def _note_failure(self, service: str, error: FetchError) -> None:
        is_refusal = isinstance(error, Unanswered) and error.may_be_throttling
        self.traffic.count(True, is_refusal)
        is_ban = is_refusal and service in self.budgets and self.budgets[service].bans
        is_set = bool({"cooldown_seconds", "failures_to_block"} & self.settings.model_fields_set)
        retry_after = getattr(error, "retry_after", 0)
        if retry_after or not self.is_probed:
            self.host(service).failed(retry_after, is_ban and not is_set)


def _folder_for(entry: dict[str, Any], hosts: Path) -> Path:
    """A mirror or a gateway has limits of its own, and must not spend the vendor's."""
    addresses = {key: entry[key] for key in ("base_url", "urls", "host", "port") if entry.get(key)}
    if not addresses:
        return hosts
    return hosts / sha256(json.dumps(addresses, sort_keys=True).encode()).hexdigest()[:12]


def _parsed(parse: Callable[[Reply], Parsed], reply: Reply) -> Parsed:
    try:
        return parse(reply)
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise changed_shape(error) from None
