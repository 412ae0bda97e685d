"""`setup` with no token, for ten synthetic years of 5,500 stocks, against stand-ins that answer at once.

It counts each host's requests and the CPU time. The time on the clock follows from those, the default rates and the
latencies below, with no overlap between waiting and computing. Downloads are left out.
"""

import json
import shutil
import sys
from contextlib import closing
from datetime import timedelta

from harness import FOLDER, product, python, verdict

from stock_assets.market.calendar import Calendar, published_holidays
from stock_assets.market.clock import exchange_now
from stock_assets_tests.support.free_sources import FreeSources
from stock_assets_tests.support.years import INDEX, synthetic_years

# Each is the longer of a reply's latency and the pause that the default rate makes.
SECONDS = {
    "baostock, a whole day": 2.0,
    "baostock, others": 0.5,
    "eastmoney, quotes": 4.0,
    "eastmoney, reports": 1.0,
    "tdx": 1.0,
    "shenwan and csi": 2.0,
}
UNTIL_USABLE = """import sys
from stock_assets.config.home import Home
from stock_assets.open_home import OpenHome
from stock_assets.operations.setup.state import state_for
with open_home(Home.locate(sys.argv[1])) as opened, opened.as_run("benchmark", "benchmark"):
    setup = opened.setup(state_for(opened.sources, opened.settings.history_start))
    steps = setup.plan()
    setup.plan = lambda: steps[: [step.name for step in steps].index("analyses") + 1]
    setup.run()
    assert not setup.state.failed, setup.state.failed"""


def report(what, free, cpu, minutes):
    days = sum(request[0].startswith("query_daily") for request in free.baostock.requests)
    quotes = len(free.eastmoney.asked("/api/qt/"))
    counts = [days, len(free.baostock.requests) - days, quotes, len(free.eastmoney.requests) - quotes]
    counts += [len(free.tdx.requests), len(free.shenwan.requests) + len(free.csi.requests)]
    print(f"{what}: {cpu:.0f} CPU s, and these requests: {dict(zip(SECONDS, counts, strict=True))}")
    waiting = sum(count * seconds for count, seconds in zip(counts, SECONDS.values(), strict=True))
    verdict("minutes", (cpu + waiting) / 60, minutes)


calendar = Calendar(*published_holidays())
home = FOLDER / "synthetic-first-fill"
last = calendar.last_finished(exchange_now())
days = calendar.days(last - timedelta(days=int(365.25 * float(next(iter(sys.argv[1:]), 10)))), last)
shutil.rmtree(home, ignore_errors=True)
home.mkdir(parents=True)
with closing(FreeSources(synthetic_years(days, 5500))) as free:
    free.files.content("hsjday.zip")
    config = {"history_start": str(days[0]), "sources": free.entries(), "indices": [INDEX]}
    (home / "config.json").write_text(json.dumps(config))
    usable = python("-c", UNTIL_USABLE, home)
    report("Usable bars", free, usable.cpu, 20)
    rest = product(home, "setup", "--yes", "--no-search")
    report("Everything", free, usable.cpu + rest.cpu, 180)
print(rest.output)
size = sum(path.stat().st_size for path in home.rglob("*") if path.is_file())
print(f"Peak memory: {usable.peak_mb:.0f} and {rest.peak_mb:.0f} MB. The home takes {size / 1e9:.1f} GB.")
