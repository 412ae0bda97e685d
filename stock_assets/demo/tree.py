"""Writing a synthetic market as an ig50 tree, with a few faults for the cleaner to find."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from stock_assets.demo.market import Market

# This day is counted back from the last day.
WRONG_UNIT_DAY = -8


def write_tree(market: Market, root: Path) -> None:
    listed = [
        {"dm": symbol[:6], "mc": market.name(stock), "jys": symbol[7:].lower(), "isSt": 0, "isNew": 0}
        for stock, symbol in enumerate(market.symbols)
    ]
    write_file(root / "base/gplist", json.dumps(listed, ensure_ascii=False))
    for stock, bars in _with_faults(_bars(market)).groupby("stock"):
        write_file(root / bar_file(market.symbols[stock]), _as_json(bars))


def bar_file(symbol: str) -> str:
    return f"time/history/trade/{symbol[:6]}/Day"


def bars_of_last_day(market: Market) -> dict[str, list[Any]]:
    """Returns the day's record for the file of each stock that traded."""
    bars = _bars(market, len(market.days) - 1)
    records = json.loads(_as_json(bars))
    return {bar_file(market.symbols[stock]): [record] for stock, record in zip(bars.stock, records, strict=True)}


def _as_json(bars: pd.DataFrame) -> str:
    return str(bars.drop(columns="stock").to_json(orient="records", double_precision=4))


def write_file(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def _bars(market: Market, first: int = 0) -> pd.DataFrame:
    day, stock = np.nonzero(market.traded[first:])
    day += first
    fields = {
        "o": market.open,
        "h": market.high,
        "l": market.low,
        "c": market.close,
        "v": market.volume,
        "e": market.amount,
    }
    bars = pd.DataFrame({"stock": stock, "d": np.array(market.days, dtype=str)[day]})
    bars = bars.assign(**{name: values[day, stock] for name, values in {**fields, "zs": market.pre_close}.items()})
    return bars.assign(
        zde=(bars.c - bars.zs).round(2), zd=((bars.c / bars.zs - 1) * 100).round(2), ud=bars.d + " 15:40:00"
    )


def _with_faults(bars: pd.DataFrame) -> pd.DataFrame:
    days = bars.d.unique()

    def row(days_back: int, nth: int) -> int:
        return int(bars.index[bars.d == days[-days_back]][nth])

    bars.loc[bars.d == days[WRONG_UNIT_DAY], "v"] //= 100  # The whole market is in lots, so the day is held.
    bars.loc[row(3, 10), "h"] = round(bars.l[row(3, 10)] - 0.05, 2)
    bars.loc[row(15, 120), "c"] = -1.0
    bars.loc[row(22, 200), "e"] *= 1000
    bars.loc[row(30, 50), ["o", "h", "l", "c", "v", "e"]] = [*[bars.zs[row(30, 50)]] * 4, 0, 0.0]
    return pd.concat([bars, bars.loc[[row(40, 77)]]]).sort_index()
