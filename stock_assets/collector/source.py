"""What a source is: some feeds, each with a way to fetch rows and a layout that says what they mean."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any, ClassVar

import pyarrow as pa
from pydantic import SecretStr

from stock_assets.collector.traffic import Traffic
from stock_assets.datasets import dataset_named
from stock_assets.datasets.batches.columns import map_distinct, where
from stock_assets.datasets.batches.layouts import LIVE, Layout
from stock_assets.market.calendar import Calendar
from stock_assets.market.symbols import kind_of
from stock_assets.text.messages import Message

WHOLE_MARKET = 0
EXCHANGES = ("SH", "SZ", "BJ")


class FetchError(Exception):
    """The source could not answer. That is never the same as answering that there are no rows."""


class NotThere(FetchError):
    """The source does not have what was asked for, and asking again now will not help."""


class NotYetListed(NotThere):
    """The source has the security, and its first row comes after the days asked for."""


class Blocked(FetchError):
    """The host has blocked us or has had its share of requests, so it is left alone for now."""


class Unanswered(FetchError):
    """No reply came, or the reply is not data at all."""

    def __init__(self, message: str, may_be_throttling: bool = True, retry_after: float = 0) -> None:
        super().__init__(message)
        self.may_be_throttling = may_be_throttling
        self.retry_after = retry_after


@dataclass(frozen=True)
class FetchRequest:
    """A request names the securities and days that one call of a feed should fetch."""

    symbols: tuple[str, ...]
    first: date
    last: date
    calendar: Calendar
    # These securities are worth further requests, for a field that the batch reply lacks.
    watchlist: tuple[str, ...] = ()
    # A probe wants only a sample, to check that the reply has the expected shape.
    is_probe: bool = False
    # A whole-market feed may leave out the other exchanges, which an earlier feed has served.
    exchanges: tuple[str, ...] = EXCHANGES
    # This is the last day whose trading is over.
    latest: date = date.min
    # A feed that makes many requests for one answer calls this with the number done and their total.
    progress: Callable[[int, int], None] = lambda done, total: None

    @property
    def symbol(self) -> str:
        (symbol,) = self.symbols
        return symbol


@dataclass(frozen=True)
class Feed:
    dataset: str
    # This returns the source's own fields with `_symbol` and `_day`. It may include rows outside the days asked for.
    fetch: Callable[[Any, FetchRequest], pa.Table]
    layout: Layout
    # The name tells apart a source's feeds of one dataset. It is stored with raw rows, so it must never change.
    name: str = ""
    # One call takes this many securities.
    batch: int = 1
    # A whole-market feed that takes one day at a time is called once for each day, newest first.
    is_by_day: bool = False
    # A whole-market feed has the securities of these exchanges.
    exchanges: tuple[str, ...] = EXCHANGES
    # The feed has nothing before this day.
    since: date = date.min
    # The feed reaches back this many trading days, counting the one that is trading or last traded. None means all.
    depth: int | None = None
    # A heavy feed needs too many requests to spend on every stock, so it is asked for the watchlist only.
    is_heavy: bool = False
    # Such a feed is never asked in a day's collection, but only for the securities and days that a study lacks.
    is_on_request: bool = False
    # If a whole-market feed is exhaustive, a day without rows in its reply truly has none.
    is_exhaustive: bool = False
    # A day is complete this many minutes after the 15:00 close.
    ready_after: int = 40
    # Unless the user gives an order, lower ranks are asked first.
    rank: int = 0
    # A list has this rank for some hours after the close, while the lists that change overnight are behind.
    rank_after_close: int | None = None

    @property
    def is_bulk(self) -> bool:
        """Tells whether one request serves many securities."""
        return self.batch != 1


class Source:
    name: ClassVar[str]
    feeds: ClassVar[tuple[Feed, ...]]
    is_remote = False
    # Users also import this vendor's files, so the rows that are collected from it are labelled apart.
    has_files = False
    proxy: SecretStr | None = None
    concurrency = 1
    is_synthetic = False
    # `doctor` sets this, so that failures are not held against the host. It tries every feed at once, so one outage
    # would count as many failures.
    is_probed = False
    allowance = math.inf

    def __init__(self, entry: dict[str, Any], hosts: Path) -> None:
        """`entry` is the source's own part of config.json, and `hosts` the folder where runs share their limits."""
        self.traffic = Traffic()
        # Whole files are saved here. A home sets its own folder.
        self.downloads = hosts / "downloads"

    @classmethod
    def works_without_setup(cls) -> bool:
        return True

    @classmethod
    def layout_name(cls, feed: Feed) -> str:
        label = cls.name + LIVE if cls.has_files else cls.name
        return f"{label}.{feed.name}" if feed.name else label

    def delivers(self, feed: Feed) -> bool:
        return True

    def symbols(self, dataset: str) -> list[str]:
        """Returns the stocks that the source has rows for, whether or not its stock list names them."""
        return []

    def file_of(self, dataset: str, symbol: str) -> Path | None:
        """Returns the file on this machine from which a security's rows are read, if there is one."""
        return None

    def why_not_ready(self, dataset: str, day: date, previous: date) -> str | None:
        """Says why a day is still incomplete after its publication time, or returns None.

        `previous` is an earlier day on which the market is known to have traded.
        """
        return None

    def find_out(self, day: date) -> None:
        """Learns which feeds the user's account may use. `day` is one that the source should have."""

    def why_blocked(self, feed: Feed) -> Blocked | None:
        """Returns the error that the feed would meet now without making a request, if there is one."""
        return None

    @contextmanager
    def spending_at_most(self, requests: int) -> Iterator[None]:
        """Limits the number of requests that are made inside the `with` block. Retries count."""
        self.allowance = requests
        try:
            yield
        finally:
            self.allowance = math.inf

    def be_brief(self) -> None:
        """Makes the source try each later request only once and without a long wait, because a user is waiting."""


@dataclass(frozen=True)
class SourceFeed:
    """A configured source with one of its feeds."""

    source: Source
    feed: Feed

    @property
    def layout(self) -> str:
        return self.source.layout_name(self.feed)

    def fetch(self, request: FetchRequest) -> pa.Table:
        try:
            table = self.feed.fetch(self.source, request)
        except (LookupError, TypeError, ValueError, AttributeError, OverflowError, pa.ArrowException) as error:
            raise changed_shape(error) from None
        if self.feed.batch == WHOLE_MARKET:
            instrument = dataset_named(self.feed.dataset).instrument
            if instrument:
                # B shares and most bonds are not covered. Text that is not a symbol is kept, so that it is quarantined.
                is_ours = map_distinct(table["_symbol"], lambda text: kind_of(text) in (instrument, None), pa.bool_())
                return where(table, is_ours.fill_null(True))
        return table


def changed_shape(error: Exception) -> FetchError:
    detail = Message("it has no {error}", error=error) if isinstance(error, KeyError) else str(error)[:120]
    return FetchError(Message("the reply does not have the expected shape ({detail})", detail=detail))
