"""Reading ig50's paths, from the disk or over HTTP."""

import os
from collections.abc import Callable
from datetime import date
from pathlib import Path
from typing import Any

import pydantic

from stock_assets.collector.files.format import BAR_DATASETS
from stock_assets.collector.remote import Parsed
from stock_assets.collector.source import Feed, FetchError, NotThere
from stock_assets.collector.sources.ig50 import tree
from stock_assets.collector.sources.ig50.tree import FOLDERS, HISTORY
from stock_assets.collector.web.client import WebSettings, WebSource
from stock_assets.config.home import SYNTHETIC_MARKER
from stock_assets.market.renumbering import former_codes
from stock_assets.market.symbols import kind_of, prefixed
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

DEFAULT_ROOT = Path("C:/ig50-data" if os.name == "nt" else "/ig50-data")
# These are the requests allowed a second over HTTP, by how the path starts.
_RATES = {"time/real": 5, "time/history": 3, "time/zijin": 3, "time/f10": 2}


class Ig50Settings(WebSettings):
    root: Path | None = None
    licence: pydantic.SecretStr | None = None
    # These give the shares in one unit of volume. The vendor's example leaves an index's unit in doubt, so by default
    # an index's volume is not stored.
    volume_unit: float = pydantic.Field(default=1, gt=0)
    index_volume_unit: float | None = pydantic.Field(default=None, gt=0)


class Ig50Client(WebSource):
    name = "ig50"
    base_urls = {}
    default_rate = 1
    settings_model = Ig50Settings

    def __init__(self, entry: dict[str, Any], hosts: Path) -> None:
        super().__init__(entry, hosts)
        self.is_remote = self.settings.base_url is not None
        self.root: Path = (self.settings.root or DEFAULT_ROOT).expanduser()
        if self.is_remote and (self.settings.root or not self.settings.licence):
            raise StockAssetsError(
                Message("config.json: sources.ig50 takes either `root`, or `base_url` with `licence`.")
            )
        if not self.root.is_absolute():
            raise StockAssetsError(
                Message("config.json: sources.ig50.root must be a full path, and is {root}.", root=self.root)
            )
        self.is_synthetic = not self.is_remote and (self.root / SYNTHETIC_MARKER).exists()

    @classmethod
    def works_without_setup(cls) -> bool:
        return DEFAULT_ROOT.is_dir()

    def delivers(self, feed: Feed) -> bool:
        """Tells whether the feed's category is deployed, which its folder shows.

        If there is no tree at all, every feed counts as delivered, because fetching then gives the clearer message.
        """
        if self.is_remote:
            return feed.dataset != "suspensions"
        return not self.root.is_dir() or any(next(self.root.glob(pattern), None) for pattern in FOLDERS[feed.dataset])

    def is_absence(self, status: int) -> bool:
        return status == 404

    def read(self, path: str, parse: Callable[[bytes], Parsed], symbol: str | None = None) -> Parsed:
        """Reads and parses a path, from disk or over HTTP. `{}` in the path stands for the security's code."""
        code = _code_of(symbol) if symbol else ""
        if self.is_remote:
            rate = next((rate for start, rate in _RATES.items() if path.startswith(start)), None)
            return self.get(
                "", "/" + path.format(code), {"licence": self.settings.licence.get_secret_value()}, parse, rate
            )
        name = self._name_on_disk(path, code, symbol)
        content = tree.read(self.root, name)
        try:
            return parse(content)
        except NotThere:
            raise
        except FetchError as error:
            raise FetchError(Message("{root}: {error}", root=self.root / name, error=error)) from None

    def _name_on_disk(self, path: str, code: str, symbol: str | None) -> str:
        """Returns the name of a security's file. A renumbered stock's file may still be under a former code."""
        if symbol:
            formers = former_codes(symbol)
            if formers:
                names = (path.format(spelling) for spelling in (code, *formers))
                return next((name for name in names if (self.root / name).exists()), path.format(code))
        return path.format(code)

    def symbols(self, dataset: str) -> list[str]:
        # The list is written after the bars, so it lacks the day's new listings. It also lacks delisted stocks.
        return tree.stocks_in(self.root / HISTORY) if dataset == "kline" and not self.is_remote else []

    def file_of(self, dataset: str, symbol: str) -> Path | None:
        if self.is_remote or dataset not in BAR_DATASETS.values():
            return None
        return self.root / self._name_on_disk(f"{HISTORY}/{{}}/Day", _code_of(symbol), symbol)

    def why_not_ready(self, dataset: str, day: date, previous: date) -> str | None:
        if dataset != "kline" or self.is_remote:
            return None
        return tree.why_bars_are_not_ready(self.root / HISTORY, day, previous)


def _code_of(symbol: str) -> str:
    return prefixed(symbol) if kind_of(symbol) == "index" else symbol[:6]
