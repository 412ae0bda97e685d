"""A synthetic market of 5,500 stocks, as TDX's files."""

import shutil
from datetime import date
from itertools import count, islice
from pathlib import Path

import numpy as np
import pandas as pd
from harness import FOLDER, product

from stock_assets.market.calendar import Calendar, published_holidays
from stock_assets.market.symbols import kind_of

STOCKS = 5500
BARS_IN_A_DAY = 48
WORK = FOLDER / "synthetic-scale"
DAYS = Calendar(*published_holidays()).days(date(2012, 1, 1), date(2026, 8, 21))
_CODES = (f"{first + n:06}.{exchange}" for n in count() for first, exchange in ((600000, "SH"), (1, "SZ")))
SYMBOLS = list(islice((code for code in _CODES if kind_of(code) == "stock"), STOCKS))
_NUMBERS = np.array([(day.year, 100 * day.month + day.day) for day in DAYS])
_ENDS = 575 + 5 * np.arange(BARS_IN_A_DAY) + 90 * (np.arange(BARS_IN_A_DAY) >= 24)


def records(stock, days, is_daily):
    """TDX's, of 32 bytes each."""
    random = np.random.default_rng(stock)
    years, month_days = _NUMBERS[-days:].T
    size = days * (1 if is_daily else BARS_IN_A_DAY)
    price = "<u4" if is_daily else "<f4"
    close = np.round(2000 * np.exp(random.normal(0, 0.01 if is_daily else 0.002, size).cumsum()))
    opening = np.append(close[0], close[:-1])
    volume = 100 * random.integers(100, 9000, size)
    prices = {"open": opening, "high": np.maximum(opening, close) + 1, "low": np.minimum(opening, close) - 1}
    rows = np.zeros(size, [("when", "<u4"), *((n, price) for n in (*prices, "close")), ("amount", "<f4"), ("v", "<u8")])
    for name, values in (prices | {"close": close}).items():
        rows[name] = values if is_daily else values / 100
    rows["amount"] = close * volume / 100
    rows["v"] = volume
    if is_daily:
        rows["when"] = 10_000 * years + month_days
    else:
        rows["when"] = (((years - 2004) * 2048 + month_days)[:, None] + (_ENDS << 16)).ravel()
    return rows


def write_files(days, is_daily):
    for stock, symbol in enumerate(SYMBOLS):
        rows = records(stock, days + 1, is_daily)
        name = f"{symbol[7:].lower()}{symbol[:6]}"
        for folder, part in zip(("history", "last"), np.split(rows, [len(rows) // (days + 1) * days]), strict=True):
            (WORK / folder).mkdir(parents=True, exist_ok=True)
            part.tofile(WORK / folder / f"{name}.{'day' if is_daily else 'lc5'}")


def ten_synthetic_years() -> Path:
    """Returns a new home. A script starts after the first of its eleven years."""
    shutil.rmtree(WORK, ignore_errors=True)
    days = 250 + 10 * 242
    write_files(days, is_daily=True)
    # Shares count as known for as long as some stock's keep changing.
    shares = pd.MultiIndex.from_product([SYMBOLS, [DAYS[-days - 1], DAYS[-2]]], names=["ts_code", "change_date"])
    counts = np.random.default_rng(0).integers(10**8, 10**10, len(shares))
    pd.DataFrame({"total_shares": counts}, shares).to_csv(WORK / "share_changes.csv")
    product(WORK / "home", "import", WORK / "history", WORK / "share_changes.csv")
    product(WORK / "home", "refresh")
    return WORK / "home"
