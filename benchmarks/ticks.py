"""A synthetic whole-market day of ticks, from ig50 files to the store. It needs 3 GB of disk."""

import json
import tempfile
from datetime import time
from itertools import count, islice
from pathlib import Path

import numpy as np
from harness import compare, python, verdict

from stock_assets.market.symbols import kind_of

STOCKS = 5500
TICKS = 4000
DAY = "2026-08-21"
# Ticks are collected only while they are the latest, so the clock is set to that evening.
RUN = f"""import sys, time_machine, stock_assets.cli as cli
time_machine.travel("{DAY}T18:00+08:00").start()
cli.main()"""
PEER = """import duckdb, sys
print(duckdb.execute(f"COPY (FROM read_json('{sys.argv[1]}/*', filename = true)) TO '{sys.argv[2]}'").fetchone()[0])"""


def write_tree(root: Path) -> Path:
    random = np.random.default_rng(1)
    folder = root / "time/real/trace/onebyone"
    starts = ((600000, "SH"), (603000, "SH"), (688000, "SH"), (2000, "SZ"), (300200, "SZ"), (920000, "BJ"))
    codes = (f"{first + n:06}.{exchange}" for n in count() for first, exchange in starts)
    symbols = list(islice((code for code in codes if kind_of(code) == "stock"), STOCKS))
    minutes = [f"{time(*divmod(570 + m + 90 * (m >= 120), 60)):%H:%M}" for m in np.arange(TICKS) * 240 // TICKS]
    folder.mkdir(parents=True)
    for symbol in symbols:
        prices = (20 + random.normal(0, 0.01, TICKS).cumsum()).tolist()
        lots = random.integers(1, 900, TICKS).tolist()
        sides = random.integers(0, 3, TICKS).tolist()
        rows = (
            f'{{"d":"{DAY} 15:30:10","t":"{minute}","v":{v}00,"p":{p:.2f},"ts":{side},"n":{v // 9 + 1}}}'
            for minute, p, v, side in zip(minutes, prices, lots, sides, strict=True)
        )
        (folder / symbol[:6]).write_text(f"[{','.join(rows)}]")
    (root / "base").mkdir()
    (root / "base/gplist").write_text(json.dumps([{"dm": symbol[:6], "mc": "synthetic"} for symbol in symbols]))
    return folder


with tempfile.TemporaryDirectory() as scratch:
    files = write_tree(Path(scratch, "ig50"))
    home = Path(scratch, "home")
    home.mkdir()
    config = {"history_start": "2026-08-03", "sources": {"ig50": {"root": str(Path(scratch, "ig50"))}}}
    (home / "config.json").write_text(json.dumps(config))

    def run():
        return python("-c", RUN, "--home", home, "run", "--dataset", "onebyone", "--format", "csv")

    first, again, peer = compare(
        {
            "stock-assets run": run,
            "the same again, which changes nothing": run,
            "DuckDB, JSON to Parquet, unchecked": lambda: python("-c", PEER, files, Path(scratch, "ticks.parquet")),
        },
        repeats=1,
    ).values()
    assert (
        f"onebyone,{STOCKS * TICKS},{STOCKS * TICKS}," in first.output
        and int(peer.output.split()[-1]) == STOCKS * TICKS
    )
    print(f"  run / DuckDB: {first.cpu / peer.cpu:.2f}")
    verdict("peak, GB", max(first.peak_mb, again.peak_mb) / 1024, 2)
