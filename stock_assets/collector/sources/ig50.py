"""ig50: a licensed service that writes JSON files on the user's own disk. The files have no extension."""

import json
import os
import time
from datetime import date
from pathlib import Path
from typing import Any

import pyarrow as pa

from stock_assets.collector.records import field, filed, parse_json, text_table, typed_table
from stock_assets.collector.source import Ask, Feed, FetchError, NotThere, Source
from stock_assets.datasets.batches import Field
from stock_assets.datasets.batches.columns import days_of, symbols_of
from stock_assets.errors import StockAssetsError
from stock_assets.home import SYNTHETIC_MARKER
from stock_assets.market.renumbering import former_codes
from stock_assets.market.symbols import kind_of, parse_symbol
from stock_assets.settings import Section, validated

MAX_FILE_BYTES = 64 * 2**20
HISTORY = "time/history/trade"
# The service takes about 15 minutes over the market. It has finished when nearly every stock of the day before has
# its bar, or when most have and no file has changed for a while.
NEARLY_ALL, MOST, QUIET_SECONDS = 0.998, 0.5, 120

_BAR_TYPES = {
    "d": pa.string(),
    **dict.fromkeys(("o", "h", "l", "c", "v", "e", "zf", "hs", "zd", "zde", "zs"), pa.float64()),
    "ud": pa.string(),
}
_BAR_LAYOUT = {
    "open": Field("o"),
    "high": Field("h"),
    "low": Field("l"),
    "close": Field("c"),
    "pre_close": Field("zs"),
    "volume": Field("v"),
    "amount": Field("e"),
    "_change": Field("zde"),
    "_change_pct": Field("zd"),
    "_written_at": Field("ud"),
}


class Ig50Settings(Section):
    root: Path = Path("C:/ig50-data" if os.name == "nt" else "/ig50-data")


class Ig50(Source):
    name = "ig50"

    def __init__(self, entry: dict[str, Any]) -> None:
        self.root = validated(Ig50Settings, entry, "sources", self.name).root.expanduser()
        if not self.root.is_absolute() and "root" in entry:
            raise StockAssetsError(f"config.json: sources.ig50.root must be a full path, and is {self.root}.")

    @property
    def is_synthetic(self) -> bool:
        return (self.root / SYNTHETIC_MARKER).exists()

    def _read(self, name: str) -> bytes:
        path = self.root / name
        try:
            if path.stat().st_size > MAX_FILE_BYTES:
                raise NotThere(f"{name} is larger than the limit of {MAX_FILE_BYTES // 2**20} MB")
            return path.read_bytes()
        except FileNotFoundError:
            if not self.root.is_dir():
                raise NotThere(f"there is no folder {self.root}. Set sources.ig50.root in config.json") from None
            raise NotThere(f"there is no file {name}") from None
        except OSError as error:
            raise FetchError(f"{name} cannot be read: {error.strerror}") from None

    def _stock_list(self, ask: Ask) -> pa.Table:
        table = text_table(parse_json(self._read("base/gplist")))
        return filed(table, symbols_of(field(table, "dm")), ask.last)

    def _daily_bars(self, ask: Ask) -> pa.Table:
        assert ask.symbol
        table = typed_table(self._read(f"{HISTORY}/{self._code(ask.symbol)}/Day"), _BAR_TYPES)
        return filed(table, ask.symbol, days_of(field(table, "d")))

    def _code(self, symbol: str) -> str:
        if not (self.root / HISTORY / symbol[:6]).exists():
            return next((code for code in former_codes(symbol) if (self.root / HISTORY / code).exists()), symbol[:6])
        return symbol[:6]

    def symbols(self, dataset: str) -> list[str]:
        # The list is written after the bars, so it lacks the day's new listings. It also lacks delisted stocks.
        found = (parse_symbol(path.parent.name) for path in (self.root / HISTORY).glob("[0-9]*/Day"))
        return [symbol for symbol in found if symbol and kind_of(symbol) == "stock"]

    def why_not_ready(self, day: date, previous: date) -> str | None:
        paths = list((self.root / HISTORY).glob("[0-9]*/Day"))
        newest = [_newest_bar(path) for path in paths]
        active = sum(bar_day >= str(previous) or bar_day == "" for bar_day, _ in newest)
        done = sum(bar_day > str(day) or (bar_day == str(day) and is_final) for bar_day, is_final in newest)
        if done and done >= NEARLY_ALL * active:
            return None
        if done > MOST * active and time.time() - max(path.stat().st_mtime for path in paths) > QUIET_SECONDS:
            return None
        return f"ig50 has the bars of {day} for {done:,} of {active:,} stocks"

    feeds = (
        Feed("stock_list", _stock_list, {"name": Field("mc")}, per_stock=False),
        Feed("kline", _daily_bars, _BAR_LAYOUT),
    )


def _newest_bar(path: Path) -> tuple[str, bool]:
    """The last record's day, and whether it was written after the close. No day if the file is being written."""
    try:
        with path.open("rb") as file:
            file.seek(max(0, path.stat().st_size - 1024))
            tail = file.read()
        record = json.loads(tail[tail.rindex(b"{") : tail.rindex(b"]")])
        day = str(record["d"])[:10]
        return day, not str(record.get("ud") or "9") < f"{day} 15:00"
    except (OSError, ValueError, KeyError):
        return "", False


SOURCE = Ig50
