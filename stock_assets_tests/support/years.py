"""Years of a market, for the stand-ins that serve whole days and whole files. It is synthetic, or real."""

from dataclasses import dataclass, field
from datetime import date
from functools import cached_property

import numpy as np
import pandas as pd

from stock_assets.market.symbols import kind_of, parse_symbol

PRICES = ["open", "high", "low", "close"]
INDEX = "000300.SH"
FUND = "510300.SH"
BOND = "113001.SH"


@dataclass
class Years:
    # The columns are symbol, day, the prices, pre_close, volume, amount, is_st, pe and shares.
    bars: pd.DataFrame
    # The columns are symbol, name, list_date and delist_date.
    stocks: pd.DataFrame
    # Each index has a function from a day to its members.
    members: dict
    # These are gbbq's records: symbol, day, category and four numbers.
    actions: list = field(default_factory=list)
    # Real files, by name, are served in place of those that would be made.
    files: dict = field(default_factory=dict)

    @cached_property
    def _by_day(self):
        return self.bars.groupby("day").indices

    @cached_property
    def _kinds(self):
        return self.bars.symbol.map(kind_of).to_numpy()

    @property
    def days(self):
        return sorted(self._by_day)

    def on(self, day, *kinds):
        rows = self._by_day.get(day, np.zeros(0, int))
        return self.bars.iloc[rows[np.isin(self._kinds[rows], kinds or ["stock"])]]


def synthetic_years(days, stocks=20):
    """Every stock has a billion shares. The first doubles them halfway, and the second is ST from then on."""
    firsts = [(600000, "SH", 0.4), (1, "SZ", 0.3), (300001, "SZ", 0.25), (920001, "BJ", 0.05)]
    codes = [f"{first + n:06}.{at}" for first, at, share in firsts for n in range(max(1, round(share * stocks)))]
    codes = [f"603{code[3:]}" if code.startswith("602") else code for code in codes]
    symbols = np.array([*dict.fromkeys(map(parse_symbol, codes)), INDEX, FUND, BOND])
    middle = len(days) // 2
    random = np.random.default_rng(7)
    start = np.append(np.full(len(symbols) - 3, 20.0), [4000, 4, 120])
    close = (start * np.exp(np.cumsum(random.normal(0, 0.008, (len(days), len(symbols))), axis=0))).round(2)
    shares = np.full(close.shape, 1e9)
    is_st = np.zeros(close.shape, bool)
    close[middle:, 0] = (close[middle:, 0] / 2).round(2)
    shares[middle:, 0] = 2e9
    is_st[middle:, 1] = True
    before = np.vstack([close[:1], close[:-1]])
    before[middle, 0] = np.floor(before[middle, 0] * 50 + 0.5) / 100
    volume = random.integers(1000, 90_000, close.shape) * 100
    columns = {"open": before, "high": np.maximum(before, close), "low": np.minimum(before, close), "close": close}
    columns |= {"pre_close": before, "volume": volume, "amount": (volume * close).round(), "is_st": is_st}
    columns |= {"pe": close.round(1), "shares": shares}
    keys = {"symbol": pd.Categorical(np.tile(symbols, len(days))), "day": np.repeat(np.array(days), len(symbols))}
    bars = pd.DataFrame(keys | {name: values.ravel() for name, values in columns.items()})
    own = symbols[:-3].tolist()
    names = ["ST模拟" if place == 1 else "模拟" for place in range(len(own))]
    listed = pd.DataFrame({"symbol": own, "name": names, "list_date": "2010-01-04", "delist_date": ""})
    actions = [(symbol, date(2010, 1, 4), 5, 0, 0, 1e5, 1e5) for symbol in own]
    actions += [(own[0], days[middle], 1, 0, 0, 10, 0), (own[0], days[middle + 1], 2, 1e5, 1e5, 2e5, 2e5)]
    actions += [(symbol, days[-1], 5, 1e5, 1e5, 1e5, 1e5) for symbol in own[1:]]
    # These dividends are too small to move a price. They show that the file covers each stock in each year.
    for place, symbol in enumerate(own):
        paid = (days[0], days[-1]) if stocks < 1000 else days[place % min(240, len(days)) :: 240]
        actions += [(symbol, day, 1, 1e-4, 0, 0, 0) for day in paid if (day, place) != (days[middle], 0)]
    actions += [(FUND, date(2010, 1, 4), 1, 0.5, 0, 0, 0)]

    def members(size):
        return lambda day: [symbol for symbol in own if symbol[7:] != "BJ"][day >= days[middle] :][:size]

    sizes = {"000016.SH": 5, INDEX: min(300, stocks // 2), "000905.SH": min(500, stocks // 2)}
    return Years(bars, listed, {index: members(size) for index, size in sizes.items()}, actions)


def real_years(real_data, first, last):
    """The 300 stocks whose BaoStock rows are at hand, with TDX's files, Shenwan's workbooks and the CSI 300."""
    rows = pd.concat(pd.read_csv(path) for path in (real_data / "baostock_csi300_2020_2025").glob("*.csv"))
    rows = rows[rows.date.between(str(first), str(last))]
    bars = rows.rename(columns={"preclose": "pre_close", "isST": "is_st", "peTTM": "pe"}).assign(
        symbol=rows.code.map(parse_symbol), day=rows.date.map(date.fromisoformat), shares=np.nan
    )
    listed = pd.read_csv(real_data / "reference/baostock_2023/stock_basic.csv", encoding="gbk", keep_default_na=False)
    listed = listed[listed.code.isin(rows.code)].assign(symbol=lambda each: each.code.map(parse_symbol))
    listed = listed.rename(columns={"code_name": "name", "ipoDate": "list_date", "outDate": "delist_date"})
    weights = pd.read_csv(real_data / "index_members/index_weight.csv")

    def members(day):
        return weights[weights.datetime == weights.datetime[weights.datetime <= int(f"{day:%Y%m%d}")].max()].con_code

    files = {
        path.name: path.read_bytes() for path in (*(real_data / "shenwan").iterdir(), real_data / "tdx_gbbq/2021/gbbq")
    }
    vipdoc = {path.name: path for path in real_data.glob("tdx_vipdoc_2023/**/*.day")}
    for symbol in (*listed.symbol, INDEX):
        name = f"{symbol[7:].lower()}{symbol[:6]}.day"
        files[name] = vipdoc[name].read_bytes() if name in vipdoc else b""
    return Years(bars.reset_index(drop=True), listed, {INDEX: members}, files=files)
