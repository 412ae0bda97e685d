"""One whole-market day from ig50 files to factors, on ten years of synthetic history and on one."""

import json
import shutil
from datetime import date

import numpy as np
import pandas as pd
from harness import FOLDER, compare, product, python, verdict

from stock_assets.demo.market import synthetic_market
from stock_assets.demo.tree import write_file
from stock_assets.market.calendar import Calendar, published_holidays

DAYS = Calendar(*published_holidays()).days(date(2016, 8, 22), date(2026, 8, 21))
FIRST_CODES = {"600000.SH": 1200, "603000.SH": 900, "000001.SZ": 2400, "300001.SZ": 900}
SYMBOLS = np.array(
    [f"{int(first[:6]) + n:06}{first[6:]}" for first, count in FIRST_CODES.items() for n in range(count)]
)
WORK = FOLDER / "synthetic-daily"
READ = """import sys, datetime as d
from stock_assets.datasets import dataset_named as named
import stock_assets, time
collection, before = stock_assets.connect(sys.argv[1])._open().collection, time.process_time()
collection.collect_days(named("kline"), [d.date.fromisoformat(sys.argv[2])]).changes[0].draft.discard()
print(time.process_time() - before)"""


def bars(market, days):
    """Each stock repeats one of the demo's main-board stocks."""
    day, stock = np.nonzero(market.traded[days][:, np.arange(len(SYMBOLS)) % 170])
    day = day + days.start
    model = stock % 170
    names = ("open", "high", "low", "close", "pre_close", "volume", "amount")
    keys = {"ts_code": SYMBOLS[stock], "trade_date": np.array(DAYS, str)[day]}
    return pd.DataFrame(keys | {name: getattr(market, name)[day, model] for name in names})


def build():
    market = synthetic_market(DAYS)
    last = len(DAYS) - 1
    listed = [{"dm": symbol[:6], "mc": "模拟", "jys": symbol[7:].lower()} for symbol in SYMBOLS]
    write_file(WORK / "ig50/base/gplist", json.dumps(listed))
    for symbol, own in bars(market, slice(last - 1, None)).groupby("ts_code"):
        records = own.iloc[:, 1:].set_axis(["d", "o", "h", "l", "c", "zs", "v", "e"], axis=1).to_json(orient="records")
        write_file(WORK / f"ig50/time/history/trade/{symbol[:6]}/Day", records)
    files = [WORK / f"daily{year}.parquet" for year in range(10)]
    for year, path in enumerate(files):
        table = bars(market, slice(max(0, last - 243 * (year + 1)), last - 243 * year))
        table.assign(vol=table.pop("volume") / 100, amount=table.amount / 1000).to_parquet(path)
    for years in (1, 10):
        write_file(WORK / f"{years}/config.json", json.dumps({"sources": {"ig50": {"root": str(WORK / "ig50")}}}))
        product(WORK / str(years), "import", *files[:years])
        product(WORK / str(years), "run", "--to", DAYS[-2], "--dataset", "kline")
    (WORK / "ready").touch()


def day_on(years):
    copy = WORK / "copy"
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(WORK / str(years), copy)
    return product(copy, "run", "--to", DAYS[-1], "--dataset", "kline")


if not (WORK / "ready").exists():
    shutil.rmtree(WORK, ignore_errors=True)
    build()
one, ten = compare({f"{years} years": lambda years=years: day_on(years) for years in (1, 10)}, 1).values()
reading = float(python("-c", READ, WORK / "1", DAYS[-1]).output)
print(f"Reading the files takes {reading:.1f} CPU s of each")
verdict("ten years over one", (ten.cpu - reading) / (one.cpu - reading), 1.5)
print(f"CPU s and peak MB on ten years, without the reading: {ten.cpu - reading:.1f} {ten.peak_mb:.0f}")
