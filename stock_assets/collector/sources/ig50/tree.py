"""ig50's files on disk. They have no extension, and nothing says that they are written atomically."""

import json
import time
from datetime import date
from pathlib import Path

from stock_assets.collector.source import FetchError, NotThere
from stock_assets.datasets.minute_kline import LEVELS
from stock_assets.market.symbols import kind_of, parse_symbol
from stock_assets.text.messages import Message

MAX_FILE_BYTES = 64 * 2**20
# The service takes about 15 minutes to write the whole market. It has finished when nearly every stock of the day
# before has its bar, or when most have and no file has changed for a while.
NEARLY_ALL = 0.998
MOST = 0.5
QUIET_SECONDS = 120


def read(root: Path, name: str) -> bytes:
    path = root / name
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise NotThere(
                Message(
                    "{name} is larger than the limit of {max_file_bytes} MB",
                    name=name,
                    max_file_bytes=MAX_FILE_BYTES // 2**20,
                )
            )
        return path.read_bytes()
    except FileNotFoundError:
        if not root.is_dir():
            raise NotThere(
                Message("there is no folder {root}. Set sources.ig50.root in config.json", root=root)
            ) from None
        raise NotThere(Message("there is no file {name}", name=name)) from None
    except OSError as error:
        raise FetchError(Message("{name} cannot be read: {cause}", name=name, cause=error.strerror)) from None


def stocks_in(history: Path) -> list[str]:
    symbols = (parse_symbol(path.parent.name) for path in history.glob("[0-9]*/Day"))
    return [symbol for symbol in symbols if symbol and kind_of(symbol) == "stock"]


def why_bars_are_not_ready(history: Path, day: date, previous: date) -> str | None:
    paths = list(history.glob("[0-9]*/Day"))
    newest = [_newest_bar(path) for path in paths]
    active = sum(bar_day >= str(previous) or bar_day == "" for bar_day, _ in newest)
    done = sum(bar_day > str(day) or (bar_day == str(day) and is_final) for bar_day, is_final in newest)
    if done and done >= NEARLY_ALL * active:
        return None
    if done > MOST * active and time.time() - max(path.stat().st_mtime for path in paths) > QUIET_SECONDS:
        return None
    return Message("ig50 has the bars of {day} for {done:,} of {active:,} stocks", day=day, done=done, active=active)


def _newest_bar(path: Path) -> tuple[str, bool]:
    """Returns the last record's day, and whether it was written after the close.

    The day is empty if the file cannot be read, as when it is being written.
    """
    try:
        with path.open("rb") as file:
            file.seek(max(0, path.stat().st_size - 1024))
            tail = file.read()
        record = json.loads(tail[tail.rindex(b"{") : tail.rindex(b"]")])
        day = str(record["d"])[:10]
        return day, not str(record.get("ud") or "9") < f"{day} 15:00"
    except (OSError, ValueError, KeyError):
        return "", False


HISTORY = "time/history/trade"
# The source delivers a dataset if the tree has anything that matches one of its patterns.
FOLDERS = {
    "stock_list": ["base"],
    "kline": [HISTORY],
    "index_kline": [f"{HISTORY}/s[hz]*/Day"],
    "fund_kline": [f"{HISTORY}/[15]*/Day"],
    "minute_kline": [f"{HISTORY}/*/{LEVELS[0]}"],
    "realtime": ["time/real/[0-9]*"],
    "suspensions": ["time/real/[0-9]*"],
    "finance": ["time/f10/fi"],
    "corporate_actions": ["time/f10/share"],
    "l2_sign": ["time/real/trace/l2sign"],
    "onebyone": ["time/real/trace/onebyone"],
    "zlzjzs": ["time/zijin/zlzjzs"],
    "zjlrqs": ["time/zijin/zjlrqs"],
    "longhubang": ["all/ld"],
    "bshgt": ["all/nxbx"],
}
