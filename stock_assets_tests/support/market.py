"""The bars that the stand-ins serve: the real ones of 2026, or a small synthetic market."""

import csv
from dataclasses import dataclass, field, replace
from datetime import date
from itertools import count, islice
from typing import NamedTuple

from stock_assets.market.symbols import kind_of
from stock_assets_tests.support.bench import WEEK


class Bar(NamedTuple):
    open: float
    high: float
    low: float
    close: float
    pre_close: float
    volume: int
    amount: float


@dataclass
class Market:
    bars: dict[str, dict[date, Bar]]
    # The listed stocks, with their names.
    listed: dict[str, str]
    # The day of the vendors' latest quotes.
    today: date
    list_dates: dict[str, date] = field(default_factory=dict)
    delisted: list[str] = field(default_factory=list)
    # East Money's data centre, by report name.
    reports: dict[str, list[dict]] = field(default_factory=dict)

    def history(self, symbol):
        return {day: bar for day, bar in self.bars.get(symbol, {}).items() if day <= self.today}

    def quote(self, symbol):
        """The day and the bar. A suspended stock's is frozen, with no volume."""
        history = self.history(symbol)
        if not history:
            return None
        day = max(history)
        close = history[day].close
        return day, history[day] if day == self.today else Bar(0, 0, 0, close, close, 0, 0)

    def on(self, day):
        return replace(self, today=day)

    def rows(self, days):
        """As `SELECT symbol, trade_date, open, high, low, close FROM kline ORDER BY ALL` should give them."""
        stocks = sorted({*self.listed, *self.delisted})
        return [(s, day, *bar[:4]) for s in stocks for day, bar in self.bars.get(s, {}).items() if day in days]


def synthetic_market(stocks=60, days=WEEK):
    starts = [(600000, "SH"), (2001, "SZ"), (301001, "SZ"), (688001, "SH"), (920001, "BJ")]
    codes = (f"{first + n:06}.{exchange}" for n in count() for first, exchange in starts)
    symbols = sorted(islice((code for code in codes if kind_of(code) == "stock"), stocks))

    def series(price):
        closes = [round(price + n / 100, 2) for n in range(len(days) + 1)]
        return {
            day: Bar(
                before, round(close + 0.1, 2), round(before - 0.1, 2), close, before, 123_400, round(close * 123_400, 2)
            )
            for day, before, close in zip(days, closes, closes[1:], strict=False)
        }

    bars = {symbol: series(10 + n / 10) for n, symbol in enumerate(symbols)}
    # In GBK, the second byte of 亊 is that of `~`.
    listed = {symbol: f"模拟亊{n}" for n, symbol in enumerate(symbols)}
    others = {"000001.SH": series(3800), "000001.SZ": series(11.7), "510300.SH": series(4)}
    return Market(others | bars, listed, days[-1])


def real_market(real_data, days):
    def read(day, name):
        with (real_data / f"tushare_by_day_2026/{day:%Y%m%d}/{name}.csv").open(encoding="utf-8-sig") as file:
            return list(csv.DictReader(file))

    bars = {}
    for day in days:
        for row in read(day, "daily"):
            row.setdefault("pre_close", 0)  # The earlier files have none.
            prices = (float(row[name]) for name in Bar._fields[:5])
            quantities = round(float(row["vol"]) * 100), round(float(row["amount"]) * 1000, 2)
            bars.setdefault(row["ts_code"], {})[day] = Bar(*prices, *quantities)
    stocks = read(days[-1], "stock_basic")
    list_dates = {row["ts_code"]: date.fromisoformat(row["list_date"]) for row in stocks}
    listed = {row["ts_code"]: row["name"] for row in stocks}
    return Market(bars, listed, days[-1], list_dates, sorted(set(bars) - set(listed)))
