"""A year of 5,500 synthetic stocks from ig50 files: a backfill in Dagster's UI, against `run --from`.

The backfill's CPU time is that of `up` with all its processes, from the launch until the backfill is complete.
"""

import json
import shutil
import time

import httpx
import numpy as np
from harness import FOLDER, product, verdict
from pages import used
from serving import instance_of, served
from synthetic import SYMBOLS, records

from stock_assets.config.home import Home
from stock_assets.datasets import of_market
from stock_assets.demo.tree import write_file
from stock_assets.orchestrator.opening import open_home

WORK = FOLDER / "synthetic-backfill"
ASSETS = [["raw", "kline"], ["clean", "kline"], *(["analysis", dataset.name] for dataset in of_market("analysis"))]
LAUNCH = """mutation($given: LaunchBackfillParams!) {
    launchPartitionBackfill(backfillParams: $given) { ... on LaunchBackfillSuccess { backfillId } } }"""
SENSORS = "{ repositoriesOrError { ... on RepositoryConnection { nodes { sensors { name sensorState { id } } } } } }"
STOP = "mutation($id: String!) { stopSensor(id: $id) { __typename } }"


def write_files(days):
    listed = [{"dm": symbol[:6], "mc": "模拟", "jys": symbol[7:].lower()} for symbol in SYMBOLS]
    write_file(WORK / "ig50/base/gplist", json.dumps(listed))
    for stock, symbol in enumerate(SYMBOLS):
        bars = records(stock, len(days), is_daily=True)
        prices = np.stack([bars[name] / 100 for name in ("open", "high", "low", "close")], axis=1).tolist()
        rows = [
            {"d": str(day), **dict(zip("ohlc", bar, strict=True)), "zs": bar[0], "v": volume, "e": volume * bar[3]}
            for day, bar, volume in zip(days, prices, bars["v"].tolist(), strict=True)
        ]
        write_file(WORK / f"ig50/time/history/trade/{symbol[:6]}/Day", json.dumps(rows))


def new_home(name, root):
    home = Home(WORK / name)
    write_file(home.config, json.dumps({"sources": {"ig50": {"root": str(root)}}}))
    return home


def backfill(home, days):
    def ask(query, **variables):
        reply = httpx.post(
            f"{url}/graphql", json={"query": query, "variables": variables}, timeout=120, trust_env=False
        )
        return reply.json()["data"]

    # The files appear only once the sensors are stopped, which would otherwise collect the days first.
    with served("stock_assets", "up", "--home", home.path) as (up, url), instance_of(home) as instance:
        while not (locations := ask(SENSORS)["repositoriesOrError"].get("nodes")):
            time.sleep(1)
        for sensor in locations[0]["sensors"]:
            if sensor["name"] in ("daily_after_close", "keep_up"):
                ask(STOP, id=sensor["sensorState"]["id"])
        while any(not run.is_finished for run in instance.get_runs()):
            time.sleep(1)
        (WORK / "later").symlink_to(WORK / "ig50")
        product(home.path, "run", "--dataset", "stock_list")
        before = used(up)
        started = time.monotonic()
        given = {"partitionNames": list(map(str, days)), "assetSelection": [{"path": key} for key in ASSETS]}
        identity = ask(LAUNCH, given=given)["launchPartitionBackfill"]["backfillId"]
        while (status := instance.get_backfill(identity).status.name) == "REQUESTED":
            time.sleep(1)
        assert status == "COMPLETED_SUCCESS", status
        return used(up) - before, time.monotonic() - started


shutil.rmtree(WORK, ignore_errors=True)
by_command = new_home("command", WORK / "ig50")
clock = open_home(by_command).clock
last = clock.calendar.shift(clock.last_finished_day, -1)
year = clock.calendar.days(clock.calendar.shift(last, -241), last)
write_files(year)
began = time.monotonic()
command = product(by_command.path, "run", "--from", year[0], "--to", last, "--dataset", "kline")
print(f"run --from: {command.cpu:.0f} CPU s, and {time.monotonic() - began:.0f} s on the clock")
cpu, seconds = backfill(new_home("ui", WORK / "later"), year)
print(f"The backfill: {cpu:.0f} CPU s, and {seconds:.0f} s on the clock")
verdict("backfill over run --from", cpu / command.cpu, 2)
