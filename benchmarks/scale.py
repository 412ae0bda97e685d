"""Jobs and studies on a synthetic market of 5,500 stocks, at the usual size and at ten times the rows.

It takes about a quarter of an hour and 25 GB of disk. Name `daily` or `minutes` to run one half.
"""

import json
import shutil
import sys
from functools import partial

from harness import Cost, compare, product, summarize, verdict
from synthetic import BARS_IN_A_DAY, DAYS, STOCKS, SYMBOLS, WORK, write_files

USUAL_ROWS = 17_000_000
# On ten times the rows, the other jobs may take 12 times as long.
MOST_TIMES = {"one day's update": 1.3, "one day's cross-section": 2}


def measure(table, rows):
    is_daily = table == "kline"
    home = WORK / "home"
    days = rows // STOCKS // (1 if is_daily else BARS_IN_A_DAY)
    shutil.rmtree(WORK, ignore_errors=True)
    write_files(days, is_daily)
    print(f"{table}, {days:,} days", flush=True)

    def read(condition):
        # Every value is read, and little is printed.
        query = f"SELECT count(*) AS rows, sum(hash(*COLUMNS(*))) FROM {table} WHERE {condition}"
        return product(home, "sql", query, "--format", "json")

    def update():
        cost = product(home, "import", WORK / "last")
        analysed = product(home, "refresh") if is_daily else cost
        return Cost(cost.cpu + analysed.cpu * is_daily, max(cost.peak_mb, analysed.peak_mb), "")

    costs = compare({"import": lambda: product(home, "import", WORK / "history")}, 1)
    # No analysis reads minute bars.
    costs |= compare({"full refresh": lambda: product(home, "refresh")} if is_daily else {}, 1)
    costs |= compare({"one day's update": update}, 1)
    reads = {
        "one stock's history": f"symbol = '{SYMBOLS[2000]}'",
        "one day's cross-section": f"trade_date = '{DAYS[-20]}'",
    }
    costs |= compare({name: lambda own=condition: read(own) for name, condition in reads.items()}, 5)
    if is_daily:
        studies = {"screen": "CROSS(MA(C, 5), MA(C, 20))", "backtest": "REF(C, 20) / C", "factor": "REF(C, 20) / C"}
        for name, formula in studies.items():
            costs |= compare({f"{name}, first": partial(product, home, name, formula)}, 1)
            costs |= compare({name: partial(product, home, name, formula)}, 3)
    stored = json.loads(read("true").output)[0]["rows"]
    assert stored == (days + 1) * STOCKS * (1 if is_daily else BARS_IN_A_DAY), stored
    print(f"{stored:,} rows", flush=True)
    return costs


def small_and_large(table, rows):
    """A short job feels a change in the machine's load most, so the small size is the median of three."""
    first, large, *later = (measure(table, size) for size in (rows, 10 * rows, rows, rows))
    print(f"{table}, medians of the small size")
    return summarize([first, *later]), large


def judge(what, small, large):
    print(what)
    for job in large:
        if job.startswith(("screen", "backtest", "factor")):
            verdict(f"{job}, peak in GB", large[job].peak_mb / 1000, 2.5)
            if job.startswith("screen"):
                verdict(f"{job}, time", large[job].cpu / small[job].cpu, 1.3)
            continue
        verdict(f"{job}, time", large[job].cpu / small[job].cpu, MOST_TIMES.get(job, 12))
        verdict(f"{job}, memory", large[job].peak_mb / small[job].peak_mb, 1.5)


halves = sys.argv[1:] or ["daily", "minutes"]
if "daily" in halves:
    tenth, usual = small_and_large("kline", USUAL_ROWS // 10)
    judge("17M daily bars over 1.7M", tenth, usual)
if "minutes" in halves:
    few, many = small_and_large("minute_kline", USUAL_ROWS)
    judge("170M minute bars over 17M", few, many)
if len(halves) == 2:
    judge("170M minute bars over 17M daily bars", usual, many)
