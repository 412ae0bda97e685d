"""Whole commands on the real TDX bars, in floors, with the peers from the same run.

A floor is the CPU time of a process that only imports the libraries. It takes about a quarter of an hour.
"""

import shutil
import sys

from arena import FOLDER, build_home
from harness import Cost, floor, product, python

import stock_assets

RANK = "REF(C, 20) / C"
# Each has its arguments, and its aims in floors and in MB.
COMMANDS = {
    "screen": (("screen", "CROSS(MA(C, 5), MA(C, 20))"), 2, 400),
    "screen with MACD": (("screen", "CROSS(macd_dif, macd_dea)"), 2, 400),
    "backtest from 2016": (("backtest", RANK, "--from", "2016-01-01"), 4, 1000),
    "factor": (("factor", RANK), 5, 1200),
    "report of a stock": (("report", "600519"), 1.5, None),
    "status": (("status",), 1.5, None),
}
# These are the floors that the first release took, of which the aims are shares.
RELEASED_REFRESH = 168
RELEASED_NEW_DAY = 14.8


def megabytes(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def show(name: str, cost: Cost, aim: float, aim_mb: float | None = None, first: Cost | None = None) -> None:
    floors = cost.cpu / FLOOR
    note = f"first {first.cpu / FLOOR:5.1f} floors {first.peak_mb:5.0f} MB" if first else ""
    verdicts = f"aim {aim:g}: {'met' if floors <= aim else 'MISSED'}"
    verdicts += f", {aim_mb} MB: {'met' if cost.peak_mb <= aim_mb else 'MISSED'}" if aim_mb else ""
    print(f"{name:<24} {floors:6.1f} floors {cost.peak_mb:5.0f} MB   {note:<30} {verdicts}", flush=True)


def median_of(*arguments: object) -> Cost:
    return sorted((product(home, *arguments) for _ in range(5)), key=lambda cost: cost.cpu)[2]


FLOOR = floor()
home = FOLDER / "home"
print(f"A floor is {FLOOR:.2f} CPU s")
show("full refresh", build_home(), RELEASED_REFRESH / 3)
print(f"the home takes {megabytes(home):,.0f} MB, aim 900")
after_refresh = FOLDER / "cache-after-refresh"
shutil.copytree(home / "cache", after_refresh, dirs_exist_ok=True)
for name, (arguments, *aims) in COMMANDS.items():
    # The first run compiles the kernels. `first` then has only the cache that a refresh leaves, as after a new day.
    product(home, *arguments)
    shutil.rmtree(home / "cache")
    shutil.copytree(after_refresh, home / "cache")
    first = product(home, *arguments)
    show(name, median_of(*arguments), *aims, first)
    size = megabytes(home / "cache")
    if size > 100:
        print(f"  its cache takes {size:,.0f} MB")
shutil.rmtree(after_refresh)

copy = FOLDER / "corrected"
shutil.rmtree(copy, ignore_errors=True)
shutil.copytree(home, copy)
bar = stock_assets.connect(copy).bars("600519").iloc[-15]
product(copy, "correct", "kline", bar.symbol, f"{bar.trade_date:%Y-%m-%d}", f"close={bar.low}", "--reason", "benchmark")
show("a correction's refresh", product(copy, "refresh"), 5)
show("  with nothing to do", product(copy, "refresh"), 5)
shutil.rmtree(copy)

here = __file__.rpartition("/")[0] or "."
last = python(f"{here}/daily.py").output.splitlines()[-1]
show("a new day on ten years", Cost(*map(float, last.split()[-2:]), ""), RELEASED_NEW_DAY / 2)
if "--no-peers" not in sys.argv:
    for script in ("indicators", "backtest", "factor"):
        print(script, next(line for line in python(f"{here}/{script}.py").output.splitlines() if "cold:" in line))
