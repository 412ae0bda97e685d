"""A real `up`, with Redis and loopback vendors of a synthetic market, beside a home that nothing disturbs."""

import os
import random
import subprocess
import sys
import time as timer
from contextlib import suppress
from datetime import date, time, timedelta
from pathlib import Path

import dagster as dg
import duckdb

from stock_assets.datasets import collected, in_layer
from stock_assets.market.clock import at, exchange_now
from stock_assets.orchestrator.run_history import UNFINISHED
from stock_assets.server.services import end_processes
from stock_assets.storage.files import replacing
from stock_assets.text.errors import StockAssetsError
from stock_assets_tests.support.bench import Bench
from stock_assets_tests.support.market import synthetic_market
from stock_assets_tests.support.services import RedisServer, Webhook, free_port
from stock_assets_tests.support.standin import StandIn
from stock_assets_tests.support.vendors import QUICK, EastMoney, Tencent, ig50_over_http, with_reports

EVENING = time(22, 35)
FIRST_DAYS = 3
DATASETS = ("stock_list", "kline", "realtime", "finance")


def hurried(home, clock, *arguments, machine=None, **options):
    """A command whose clock is ahead by the seconds in a file, and which may take itself to be on another machine."""
    path = os.pathsep.join(filter(None, (str(Path(__file__).parent / "hurried"), os.environ.get("PYTHONPATH"))))
    environment = (
        os.environ | {"PYTHONPATH": path, "RIG_CLOCK": str(clock)} | ({"RIG_MACHINE": machine} if machine else {})
    )
    command = [sys.executable, "-m", "stock_assets", "--home", home.path, *map(str, arguments)]
    return subprocess.Popen(command, env=environment, text=True, **options)


class Rig:
    def __init__(self, folder, seed, datasets=DATASETS):
        self.random = random.Random(seed)
        self.datasets = datasets
        self.process = None
        self.folder = folder
        self.bench = Bench(folder / "disturbed")
        self.calm = Bench(folder / "calm")
        self.days = self.bench.calendar.days(date(2026, 8, 3), date(2026, 9, 30))
        self.market = synthetic_market(30, self.days)
        self.vendors = {
            "ig50": StandIn(ig50_over_http(self.calm.root, "key")),
            "tencent": StandIn(Tencent(self.market)),
            "eastmoney": StandIn(EastMoney(self.market)),
        }
        self.redis = RedisServer(folder)
        self.webhook = Webhook()
        sources = {name: {"base_url": server.url, **QUICK} for name, server in self.vendors.items()}
        sources["ig50"] |= {"licence": "key", "timeout_seconds": 120}
        for bench in (self.bench, self.calm):
            bench.configure(
                sources=sources,
                source_order={"default": ["ig50"], "realtime": ["tencent"], "finance": ["eastmoney"]},
                skip_datasets=[dataset.name for dataset in collected() if dataset.name not in datasets],
                cross_check_stocks=0,
            )
            for day in self.days[:FIRST_DAYS]:
                self._publish(day)
                self._run(bench, day, datasets)
        self.bench.configure(redis={"url": self.redis.url}, alerts={"urls": [self.webhook.url]}, hung_minutes=0.75)
        self.set_clock(at(self.day, EVENING) + timedelta(minutes=5))
        self.instance = self.bench.open_instance()

    def _publish(self, day):
        def bar(symbol, each):
            given = self.market.bars[symbol][each]
            return dict(zip(("d", "o", "h", "l", "c", "zs", "v", "e"), (str(each), *given), strict=True))

        self.day = self.market.today = day
        earlier = self.market.reports.get("RPT_LICO_FN_CPD", [])
        self.market.listed = dict(sorted(self.market.listed.items(), key=lambda _: self.random.random()))
        reports = with_reports(self.market).reports["RPT_LICO_FN_CPD"]
        reports[:] = earlier + [each for each in reports if each["SECUCODE"] not in {e["SECUCODE"] for e in earlier}]
        self.calm.write_market([each for each in self.days if each <= day], sorted(self.market.listed), bar)

    def _run(self, bench, day, datasets):
        bench.now = at(day, EVENING)
        outcome = bench.run([day], datasets)
        assert not outcome.errors, outcome
        assert not outcome.unpublished, outcome

    def next_day(self, is_lost=False):
        """The vendors and the calm home move on. The clock of `up` does not."""
        self._publish(self.days[self.days.index(self.day) + 1])
        self._run(self.calm, self.day, ["kline"] if is_lost else self.datasets)

    def set_clock(self, moment):
        self._offset = moment - exchange_now()
        with replacing(self.folder / "clock") as temporary:
            temporary.write_text(str(self._offset.total_seconds()))

    @property
    def now(self):
        return exchange_now() + self._offset

    def begin_evening(self):
        self.next_day()
        self.set_clock(at(self.day, EVENING))

    def command(self, *arguments, **options):
        return hurried(self.bench.home, self.folder / "clock", *arguments, **options)

    def start(self):
        self.port = free_port()
        with (self.folder / "said.log").open("a") as log:
            self.process = self.command("up", "--port", self.port, stderr=log)

    @property
    def said(self):
        return (self.folder / "said.log").read_text()

    def wait_for(self, condition, seconds=400):
        deadline = timer.monotonic() + seconds
        while not (found := condition()):
            assert timer.monotonic() < deadline, self.said
            assert self.process.poll() is None, self.said
            timer.sleep(0.1)
        return found

    def runs(self, *statuses):
        return self.instance.get_runs(dg.RunsFilter(statuses=list(statuses) or None))

    def differences(self):
        """The tables that differ from the calm home's."""
        found = []
        for dataset in (*(each for each in collected() if each.name in self.datasets), *in_layer("analysis")):
            query = f"FROM {dataset.name} WHERE {'NOT is_live' if dataset.is_live else 'true'} ORDER BY ALL"
            rows = None
            with suppress(duckdb.Error, StockAssetsError):
                rows = self.bench.sql(query, self.bench.version)
            if rows != self.calm.sql(query):
                return [*found, dataset.name]
        return found

    def settle(self, seconds=600):
        """Waits until all is as in the calm home. While nothing runs, the clock leaps over the waits."""
        deadline = timer.monotonic() + seconds
        idle_since = timer.monotonic()
        while (busy := self.runs(*UNFINISHED)) or self.differences():
            assert timer.monotonic() < deadline, (self.differences(), self.said)
            assert self.process.poll() is None, (self.differences(), self.said)
            if busy:
                idle_since = timer.monotonic()
            elif timer.monotonic() - idle_since > 20:
                self.set_clock(self.now + timedelta(minutes=21))
                idle_since = timer.monotonic()
            timer.sleep(2)

    def close(self):
        if self.process:
            self.process.kill()
            self.process.wait()
        end_processes(self.bench.home)
        self.instance.dispose()
        self.redis.stop()
        for server in (*self.vendors.values(), self.webhook):
            server.close()
