"""What a source is: some feeds, each with a way to fetch rows and a layout that says what they mean."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from typing import Any, ClassVar

import pyarrow as pa

from stock_assets.datasets.batches import Layout


class FetchError(Exception):
    """The source could not answer. That is never the same as answering that there are no rows."""


class NotThere(FetchError):
    """The source does not have what was asked for, and asking again now will not help."""


@dataclass(frozen=True)
class Ask:
    """One call's worth: a stock, or the whole market, over some days."""

    symbol: str | None
    first: date
    last: date


@dataclass(frozen=True)
class Feed:
    dataset: str
    # Returns the source's own fields with `_symbol` and `_day`. Rows outside the days asked for may be among them.
    fetch: Callable[[Any, Ask], pa.Table]
    layout: Layout
    per_stock: bool = True


class Source:
    name: ClassVar[str]
    feeds: ClassVar[tuple[Feed, ...]]

    def __init__(self, entry: dict[str, Any]) -> None:
        """`entry` is the source's own part of config.json."""

    @property
    def is_synthetic(self) -> bool:
        return False

    def feed(self, dataset: str) -> Feed | None:
        return next((feed for feed in self.feeds if feed.dataset == dataset), None)

    def symbols(self, dataset: str) -> list[str]:
        """Stocks that the source has rows for, whether or not its list names them."""
        return []

    def why_not_ready(self, day: date, previous: date) -> str | None:
        """None once the day's bars are complete. `previous` is the last day known to have traded."""
        raise NotImplementedError
