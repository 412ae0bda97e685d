"""Refreshing after one corrected bar in the last month of the real TDX bars, against a full refresh."""

import shutil

from arena import FOLDER, build_home
from harness import product, verdict

import stock_assets


def size(home):
    return sum(path.stat().st_size for path in (*home.glob("data/**/*.parquet"), *home.glob("*.db")))


full = build_home()
home = FOLDER / "corrected"
shutil.rmtree(home, ignore_errors=True)
shutil.copytree(FOLDER / "home", home)
before = size(home)
bar = stock_assets.connect(home).bars("600519").iloc[-15]
product(home, "correct", "kline", bar.symbol, f"{bar.trade_date:%Y-%m-%d}", f"close={bar.low}", "--reason", "benchmark")
version = stock_assets.connect(home).sql("SELECT max(version) FROM versions WHERE dataset = 'kline'").iloc[0, 0]
partial = product(home, "refresh")
print(f"refresh: {partial.cpu:.1f} against {full.cpu:.0f} CPU s, which peaks at {full.peak_mb:,.0f} MB")
verdict("peak of a full refresh, GB", full.peak_mb * 2**20 / 1e9, 3)
verdict("share of a full refresh", partial.cpu / full.cpu, 0.1)
verdict("growth, percent", 100 * (size(home) / before - 1), 1)
print(f"the store grew by {size(home) - before:,} of {before:,} bytes")
print(f"impact: {product(home, 'impact', version).cpu:.1f} CPU s")
