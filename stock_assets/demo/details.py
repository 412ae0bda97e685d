"""The rest of the synthetic ig50 tree: the last day's ticks and all that follows from them, flows and reports."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from stock_assets.datasets.minute_kline import LEVELS
from stock_assets.demo.market import SEED, Market
from stock_assets.demo.tree import write_file
from stock_assets.market.stock_connect import is_northbound_closed

INDEX = "000001.SH"
FUND = "510300.SH"
RECENT_DAYS = 20
_ONLY_THE_LATEST = ("time/real/", "time/zijin/zlzjzs/", "all/ld")
# There is one tick at the end of each five minutes.
_TIMES = np.array([f"{m // 60:02}:{m % 60:02}" for start in (570, 780) for m in range(start + 5, start + 121, 5)])


def write_details(market: Market, root: Path) -> None:
    random = np.random.default_rng(SEED)
    files = _whole_market(market, random)
    for stock, symbol in enumerate(market.symbols):
        stock_files = _statements(market, stock, random) | _flows_and_dividends(market, stock, random)
        stock_files |= _last_day(market, stock, random)
        files |= {path.format(symbol[:6]): content for path, content in stock_files.items()}
    for path, content in files.items():
        write_file(root / path, json.dumps(content, ensure_ascii=False))


def files_of_last_day(market: Market) -> tuple[dict[str, Any], dict[str, list[Any]]]:
    """Returns the files that have only the latest day, and the day's records for those that keep history."""
    day = market.days[-1]
    random = np.random.default_rng([SEED, day.toordinal()])
    files = _whole_market(market, random)
    for stock, symbol in enumerate(market.symbols):
        stock_files = _flows_and_dividends(market, stock, random) | _last_day(market, stock, random)
        files |= {path.format(symbol[:6]): content for path, content in stock_files.items()}
    snapshots = {name: content for name, content in files.items() if name.startswith(_ONLY_THE_LATEST)}
    records = {
        name: [record for record in content if _day_of(record) == str(day)]
        for name, content in files.items()
        if name not in snapshots
    }
    return snapshots, records


def _day_of(record: dict[str, Any]) -> str:
    return str(record.get("cdate") or record.get("d") or record["t"])[:10]


def _records(**columns: Any) -> list[dict[str, Any]]:
    values = (np.round(c, 3) if c.dtype.kind == "f" else c for c in np.broadcast_arrays(*columns.values()))
    return [dict(zip(columns, row, strict=True)) for row in zip(*(value.tolist() for value in values), strict=True)]


def _last_day(market: Market, stock: int, random: np.random.Generator) -> dict[str, Any]:
    day = market.days[-1]
    code = market.symbols[stock][:6]
    opening, high, low, close, before, volume, amount = (
        getattr(market, name)[-1, stock].item()
        for name in ("open", "high", "low", "close", "pre_close", "volume", "amount")
    )
    stamp = {"t": f"{day} 15:00:03", "sud": f"{day} 15:00:00"}
    quote = {"dm": code, "mc": market.name(stock), **stamp, "yc": before, "hs": round(volume / 1e7, 2), "sjl": 2.0}
    quote |= {"sz": round(close * 1e9), "lt": round(close * 1e9), "bpl": 0, "spl": 0}
    if not market.traded[-1, stock]:
        return {"time/real/{}": quote | dict.fromkeys(("p", "o", "h", "l", "v", "cje"), 0)}
    turns = [opening, *((low, high) if close >= opening else (high, low)), close]
    prices = np.interp(np.arange(len(_TIMES)), [0, 12, 33, len(_TIMES) - 1], turns).round(2)
    volumes = 100 * random.multinomial(volume // 100, np.full(len(_TIMES), 1 / len(_TIMES)))
    sides = random.integers(1, 3, len(_TIMES))
    values = prices * volumes
    inflow = np.cumsum(values * (sides == 1))
    outflow = np.cumsum(values * (sides == 2))
    net = inflow - outflow
    moments = np.char.add(f"{day} ", _TIMES)
    share = 100 * net / (inflow + outflow)
    signs = _records(
        mna=net[-1:] * 0.6, mnr=share[-1] * 0.6, rna=share[-1] * 0.4, m5ma=(net[-1] - net[-2]) * 0.6, mbna=net[-1]
    )[0]
    signs |= dict(zip(("m3da", "m5da", "m10da"), random.normal(0, amount / 20, 3).round().tolist(), strict=True))
    signs |= dict(zip(("ddx", "ddy", "ddz", "ddf"), random.normal(0, 1, 4).round(2).tolist(), strict=True))
    files = {
        "time/real/{}": quote | {"p": close, "o": opening, "h": high, "l": low, "v": volume, "cje": amount},
        "time/real/trace/onebyone/{}": _records(
            d=f"{day} 15:30:00", t=_TIMES, p=prices, v=volumes, ts=sides, n=volumes // 900 + 1
        ),
        "time/real/trace/l2sign/{}": signs | stamp,
        "time/zijin/zlzjzs/{}": _records(
            t=moments, lrzj=inflow, lczj=outflow, jlr=net, jlrl=share, lrl=share * 0.6, shlrl=share * 0.4
        )[::-1],
    }
    for level in LEVELS:
        p, v, e = (column.reshape(-1, level // 5) for column in (prices, volumes, values))
        ends = moments[level // 5 - 1 :: level // 5]
        files[f"time/history/trade/{{}}/{level}"] = _records(
            d=ends, o=p[:, 0], h=p.max(1), l=p.min(1), c=p[:, -1], v=v.sum(1), e=e.sum(1)
        )
    return files


def _statements(market: Market, stock: int, random: np.random.Generator) -> dict[str, Any]:
    periods = pd.date_range(end=pd.Timestamp(market.days[-1]) - pd.Timedelta(days=120), periods=4, freq="QE")[::-1]
    book = market.close[-1, stock] / 2
    roe = random.normal(8, 4) * np.asarray(periods.quarter) / 4
    return {
        "time/f10/fi/{}": _records(
            date=np.array(periods.date, dtype=str),
            **{"jqmg": book * roe / 100, "mgjzad": book, "mgjy": book * roe / 90, "kflr": book * roe * 9e6},
            **{"zzc": book * 2e9, "jqjz": roe, "xsml": 30.0, "xsjl": 10.0, "zcfzl": 50.0},
            **{"zysr": random.normal(5, 10, 4), "jlzz": random.normal(5, 20, 4)},
        )
    }


def _flows_and_dividends(market: Market, stock: int, random: np.random.Generator) -> dict[str, Any]:
    days = np.array(market.days, dtype=str)
    recent = np.flatnonzero(market.traded[-RECENT_DAYS:, stock])[::-1] - RECENT_DAYS
    share = random.normal(0, 6, len(recent))
    net = share / 100 * market.amount[recent, stock]
    paid = np.flatnonzero(market.dividend[:, stock])
    return {
        "time/zijin/zjlrqs/{}": _records(t=days[recent], jlr=net, jlrl=share, zljlr=net * 0.6, zljlrl=share * 0.6),
        "time/f10/share/{}": _records(
            sdate=days[np.maximum(paid - 5, 0)],
            give=0,
            change=0,
            send=market.dividend[paid, stock] * 10,
            cdate=days[paid],
            edate=days[paid - 1],
        ),
    }


def _whole_market(market: Market, random: np.random.Generator) -> dict[str, Any]:
    days = np.array(market.days, dtype=str)
    last = market.days[-1]
    change = np.where(market.traded, market.close / market.pre_close - 1, 0)

    def bars(start: float, decimals: int) -> list[dict[str, Any]]:
        close = (start * np.cumprod(1 + change.mean(axis=1))).round(decimals)
        before = np.concatenate([[start], close[:-1]])
        high = np.maximum(before, close)
        low = np.minimum(before, close)
        return _records(d=days, o=before, h=high, l=low, c=close, zs=before, v=10**8, e=(high + low) / 2 * 10**8)

    def listed(stocks: np.ndarray) -> list[dict[str, Any]]:
        codes = np.array([symbol[:6] for symbol in market.symbols])[stocks]
        return _records(
            dm=codes, c=market.close[-1, stocks], v=market.volume[-1, stocks] / 1e4, e=market.amount[-1, stocks] / 1e4
        )

    def channel() -> list[dict[str, Any]]:
        bought, sold = random.normal(50_000, 5000, (2, len(days))).round(2)
        net = bought - sold
        records = _records(t=days, mr=bought, mc=sold, jme=net, drlr=net, drye=52_000 - net)
        return [record for day, record in zip(market.days, records, strict=True) if not is_northbound_closed(day)][::-1]

    ranked = np.argsort(change[-1])
    return {
        f"time/history/trade/sh{INDEX[:6]}/Day": bars(3000.0, 2),
        f"time/history/trade/{FUND[:6]}/Day": bars(4.0, 3),
        "all/ld": {"t": str(last), "zpl7": listed(ranked[-5:]), "dpl7": listed(ranked[:5])},
        "all/nxbx/hgtlssj": channel(),
        "all/nxbx/sgtlssj": channel(),
    }
