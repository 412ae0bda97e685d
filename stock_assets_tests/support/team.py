"""A home in PostgreSQL with `up` and workers, each as if on a machine of its own, beside a home on one machine."""

import time as timer
from datetime import time, timedelta

import dagster as dg
import httpx
from dagster._core.definitions.run_request import InstigatorType
from dagster._core.remote_origin import RegisteredCodeLocationOrigin, RemoteRepositoryOrigin
from dagster._core.scheduler.instigation import InstigatorState, InstigatorStatus, SensorInstigatorData

from stock_assets.config.machine import machine_number
from stock_assets.datasets import in_layer
from stock_assets.market.clock import at, exchange_now
from stock_assets.orchestrator.run_history import UNFINISHED
from stock_assets.pipeline.workers.heartbeat import beats, live_workers
from stock_assets.server.services import LOCATION, end_processes
from stock_assets_tests.support.bench import Bench
from stock_assets_tests.support.rig import hurried
from stock_assets_tests.support.services import RedisServer, free_port
from stock_assets_tests.support.standin import StandIn
from stock_assets_tests.support.vendors import EastMoney, Tencent

ANALYSES = [dataset.name for dataset in in_layer("analysis") if not dataset.is_of_accounts]
_BACKFILL = """mutation($given: LaunchBackfillParams!) { launchPartitionBackfill(backfillParams: $given) {
    ... on LaunchBackfillSuccess { backfillId } ... on Error { message } } }"""


class Team:
    def __init__(self, folder, postgres_url, market, rate):
        self.folder = folder
        self.processes = {}
        self.port = free_port()
        self.shared = Bench(folder / "shared")
        self.single = Bench(folder / "single")
        self.lists = StandIn(EastMoney(market))
        self.history = StandIn(Tencent(market))
        self.redis = RedisServer(folder)
        for bench in (self.shared, self.single):
            bench.now = at(market.today + timedelta(1), time(10))
            bench.configure(
                history_start="2026-01-05",
                sources={
                    "tencent": {
                        "base_url": self.history.url,
                        "rate": rate if bench is self.shared else 1000,
                        "daily_requests": 6000,
                    },
                    "eastmoney": {"base_url": self.lists.url, "rate": 1000},
                },
                source_order={"kline": ["tencent"]},
                cross_check_stocks=0,
            )
            assert not bench.run([market.today], ["stock_list"]).errors
        (folder / "clock").write_text(str((self.shared.now - exchange_now()).total_seconds()))
        self.shared.configure(postgres={"url": postgres_url}, workers={"broker_url": self.redis.url})
        assert self.shared.cli("move-catalog").exit_code == 0
        self.instance = self.shared.open_instance()

    def start(self, machine, *arguments):
        with (self.folder / f"{machine}.log").open("a") as log:
            home = self.shared.home
            clock = self.folder / "clock"
            self.processes[machine] = hurried(home, clock, *arguments, machine=machine, stdout=log, stderr=log)

    def start_workers(self, *machines):
        for machine in machines:
            self.start(machine, "worker", "--runs", 1)
        self.wait_for(lambda: len(live_workers(self.shared.store)) == len(machines))

    def serve(self):
        """Without the sensors that collect, which would leave a backfill nothing to do."""
        repository = RemoteRepositoryOrigin(RegisteredCodeLocationOrigin(LOCATION), "__repository__")
        for name in ("daily_after_close", "keep_up"):
            origin = repository.get_instigator_origin(name)
            stopped = InstigatorStatus.STOPPED
            self.instance.add_instigator_state(
                InstigatorState(origin, InstigatorType.SENSOR, stopped, SensorInstigatorData())
            )
        self.start("server", "up", "--port", self.port)
        self.wait_for(lambda: "The UI is at" in self.said)

    @property
    def said(self):
        return "\n".join(path.read_text() for path in self.folder.rglob("*.log"))

    @property
    def state(self):
        runs = [(run.run_id[:8], run.job_name, run.status.name, self.machine_of(run), run.tags) for run in self.runs()]
        exits = {machine: process.poll() for machine, process in self.processes.items()}
        return "\n".join(map(str, [exits, *runs]))

    def wait_for(self, condition, seconds=600):
        deadline = timer.monotonic() + seconds
        while not (found := condition()):
            is_up = all(process.poll() is None for process in self.processes.values())
            assert timer.monotonic() < deadline, f"{self.state}\n{self.said}"
            assert is_up, f"{self.state}\n{self.said}"
            timer.sleep(0.3)
        return found

    def request(self, query, **variables):
        reply = httpx.post(
            f"http://127.0.0.1:{self.port}/graphql", json={"query": query, "variables": variables}, timeout=120
        )
        return reply.json()["data"]

    def backfill(self, days):
        keys = [["raw", "kline"], ["clean", "kline"], *(["analysis", name] for name in ANALYSES)]
        given = {"partitionNames": list(map(str, days)), "assetSelection": [{"path": key} for key in keys]}
        return self.request(_BACKFILL, given=given)["launchPartitionBackfill"]["backfillId"]

    def runs(self, *statuses):
        return self.instance.get_runs(dg.RunsFilter(statuses=list(statuses) or None))

    def machine_of(self, run):
        last = beats(self.shared.store.journal).get(run.run_id)
        return next((m for m in self.processes if last and last.process.endswith(f"@{machine_number(m)}")), None)

    def kill(self, machine):
        process = self.processes.pop(machine)
        process.kill()
        process.wait()

    def differences(self):
        queries = {name: f"FROM {name} ORDER BY ALL" for name in ("stock_list", "kline", *ANALYSES)}
        return [name for name, query in queries.items() if self.shared.sql(query) != self.single.sql(query)]

    def finish(self, backfill, seconds=600):
        self.wait_for(lambda: self.instance.get_backfill(backfill).status.name != "REQUESTED", seconds)
        assert self.instance.get_backfill(backfill).status.name == "COMPLETED_SUCCESS", self.said
        self.wait_for(lambda: not self.runs(*UNFINISHED) and not self.differences(), seconds)

    @property
    def most_requests_in_a_second(self):
        moments = sorted(request.at for request in self.history.requests)
        return max(sum(at <= other < at + 1 for other in moments[n : n + 2000]) for n, at in enumerate(moments))

    def close(self):
        for machine in list(self.processes):
            self.kill(machine)
        end_processes(self.shared.home)
        self.instance.dispose()
        self.redis.stop()
        self.lists.close()
        self.history.close()
