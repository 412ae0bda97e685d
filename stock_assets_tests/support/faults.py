"""What can befall a rig. Each fault takes a trading day of its own, and strikes at a seeded moment of it."""

import os
import threading
import time as timer
from contextlib import suppress
from datetime import time

import dagster as dg
import psutil

from stock_assets.market.clock import at
from stock_assets.pipeline.workers.heartbeat import beats
from stock_assets.pipeline.workers.processes import is_alive, pid_of
from stock_assets.server.services import processes_of
from stock_assets.storage.maintenance.integrity import in_standby
from stock_assets.storage.store import Store
from stock_assets_tests.support.rig import EVENING
from stock_assets_tests.support.standin import Reply


def _process(rig, name):
    store = Store(rig.bench.home)
    beat = beats(store.journal).get(name)
    return psutil.Process(pid_of(beat.process)) if beat and is_alive(store, beat.process) else None


def _worker_in_the_days_run(rig):
    rig.begin_evening()

    def worker():
        runs = [run for run in rig.runs(dg.DagsterRunStatus.STARTED) if run.job_name == "daily"]
        return runs and _process(rig, runs[0].run_id)

    found = rig.wait_for(worker)
    timer.sleep(rig.random.uniform(0, 4))
    return found


def no_fault(rig):
    rig.begin_evening()


def worker_killed(rig):
    _worker_in_the_days_run(rig).kill()


def worker_frozen(rig):
    worker = _worker_in_the_days_run(rig)
    worker.suspend()
    rig.wait_for(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)


def daemon_webserver_and_code_server_killed(rig):
    _worker_in_the_days_run(rig)
    names = ("daemon", "webserver", "code server")
    killed = [rig.wait_for(lambda name=name: _process(rig, name)) for name in names]
    for process in killed:
        process.kill()
    rig.wait_for(lambda: all(_process(rig, name) not in (None, *killed) for name in names))


def everything_killed(rig):
    _worker_in_the_days_run(rig)
    for process in (rig.process, *processes_of(rig.bench.home)):
        with suppress(psutil.Error):
            process.kill()
    rig.process.wait()
    rig.start()


def source_hung(rig):
    vendor = rig.vendors["ig50"]
    released = threading.Event()
    rig.next_day()
    after = len(vendor.requests) + rig.random.randrange(2, 25)
    vendor.fault = lambda *_: len(vendor.requests) > after and released.wait() and None
    rig.set_clock(at(rig.day, EVENING))
    rig.wait_for(lambda: rig.bench.sql(f"FROM messages WHERE text LIKE '%no progress%' AND created_at > '{rig.day}'"))
    released.set()


def redis_stopped_and_restarted(rig):
    rig.next_day()
    vendor = rig.vendors["tencent"]
    live = "SELECT count(*) FROM realtime WHERE is_live"
    vendor.fault = lambda _, reply: Reply(reply.body.replace(b"161448", b"100000"))
    rig.set_clock(at(rig.day, time(10)))
    rig.wait_for(lambda: rig.redis.size == len(rig.market.listed))
    rig.redis.stop()
    assert rig.bench.sql(live) == [(len(rig.market.listed),)]
    rig.wait_for(lambda: any("Live quotes failed over" in line for line in rig.webhook.lines))
    rig.redis.start()
    rig.wait_for(lambda: rig.redis.size == len(rig.market.listed))
    vendor.fault = None
    rig.set_clock(at(rig.day, EVENING))


def data_folder_unavailable(rig):
    store = Store(rig.bench.home)
    away = store.parquet.folder.rename(store.home.path / "away")
    rig.begin_evening()
    rig.wait_for(
        lambda: in_standby(store) >= 3 and any("failed over to SQLite on" in each for each in rig.webhook.lines)
    )
    timer.sleep(rig.random.uniform(5, 20))
    away.rename(store.parquet.folder)
    rig.settle()
    rig.wait_for(lambda: not in_standby(store))


def disk_full(rig):
    """The home must be on a small disk of its own."""
    filler = rig.bench.home.path / "filler"
    assert psutil.disk_usage(str(filler.parent)).total < 2**30
    _worker_in_the_days_run(rig)
    descriptor = os.open(filler, os.O_WRONLY | os.O_CREAT)
    deadline = timer.monotonic() + 45
    while timer.monotonic() < deadline:
        try:
            os.write(descriptor, bytes(2**20))
        except OSError:
            timer.sleep(0.05)
    os.close(descriptor)
    filler.unlink()


def parquet_files_damaged(rig):
    store = Store(rig.bench.home)
    for name in ("kline", "technical"):
        path = store.parquet.path(rig.random.choice(store.catalog.parts(name)).segment)
        content = bytearray(path.read_bytes())
        content[rig.random.randrange(len(content))] ^= 0xFF
        path.write_bytes(content if name == "kline" else content[:100])
    rig.begin_evening()


def five_trading_days_asleep(rig):
    sleepers = [psutil.Process(rig.process.pid), *processes_of(rig.bench.home)]
    for process in sleepers:
        with suppress(psutil.Error):
            process.suspend()
    for _ in range(5):
        rig.next_day(is_lost=True)
    rig.begin_evening()
    for process in sleepers:
        with suppress(psutil.Error):
            process.resume()
    rig.settle()
    assert rig.bench.sql("SELECT dataset, count(*) FROM verdicts WHERE state = 'lost' GROUP BY 1 ORDER BY 1") == [
        ("raw/realtime", 5),
        ("realtime", 5),
    ]


FAULTS = (
    no_fault,
    worker_killed,
    daemon_webserver_and_code_server_killed,
    everything_killed,
    worker_frozen,
    source_hung,
    redis_stopped_and_restarted,
    data_folder_unavailable,
    disk_full,
    parquet_files_damaged,
    five_trading_days_asleep,
)
