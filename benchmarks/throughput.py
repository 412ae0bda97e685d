"""Collecting history from a loopback stand-in with 50 ms of latency, alone and with two runs at once."""

import json
import subprocess
import sys
import tempfile
from bisect import bisect_left
from pathlib import Path

from harness import verdict

sys.path.insert(0, str(Path(__file__).parents[1]))
from stock_assets_tests.support.bench import WEEK
from stock_assets_tests.support.market import synthetic_market
from stock_assets_tests.support.standin import StandIn
from stock_assets_tests.support.vendors import Sina, Tencent

SECONDS = 15


def measure(rate: int, concurrency: int, runs: int) -> None:
    market = synthetic_market(rate * SECONDS // runs)
    lists = StandIn(Sina(market))
    history = StandIn(Tencent(market), latency=0.05)
    sources = {
        "sina": {"base_url": lists.url, "rate": 100},
        "tencent": {"base_url": history.url, "rate": rate, "concurrency": concurrency, "daily_requests": 100_000},
    }
    with tempfile.TemporaryDirectory() as home:
        Path(home, "config.json").write_text(json.dumps({"sources": sources}), encoding="utf-8")
        command = [sys.executable, "-m", "stock_assets", "--home", home, "run", "--dataset"]
        subprocess.run([*command, "stock_list"], check=True, capture_output=True)
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        started = [subprocess.Popen([*command, "kline", "--to", str(day)], **quiet) for day in WEEK[:runs]]
        assert not any(process.wait() for process in started)
    times = sorted(request.at for request in history.requests)
    achieved = (len(times) - 1) / (times[-1] - times[0])
    busiest = max(bisect_left(times, start + 1) - position for position, start in enumerate(times))
    print(
        f"rate {rate}, concurrency {concurrency}, runs {runs}: {len(times)} requests, {achieved / rate:.1%} of the rate"
    )
    verdict("shortfall", 1 - achieved / rate, 0.1)
    verdict("busiest second / rate", busiest / rate, 1)
    verdict("most at once / concurrency", history.most_at_once / concurrency, 1)


for rate, concurrency in ((4, 2), (50, 6)):
    for runs in (1, 2):
        measure(rate, concurrency, runs)
