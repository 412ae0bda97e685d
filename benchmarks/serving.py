"""The UI on three years of a synthetic market against an empty home, and an idle `up` against Dagster idling.

It needs chromium. Set STOCK_ASSETS_SCREENSHOTS to a folder to keep the pictures.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import timedelta
from statistics import median

import dagster as dg
import httpx
import psutil
from harness import FOLDER, verdict
from playwright.sync_api import expect, sync_playwright

from stock_assets.config.home import Home
from stock_assets.datasets import collected
from stock_assets.demo.details import FUND, INDEX, write_details
from stock_assets.demo.market import synthetic_market
from stock_assets.demo.tree import write_file, write_tree
from stock_assets.orchestrator.build import build_definitions
from stock_assets.orchestrator.instance import open_instance
from stock_assets.orchestrator.opening import open_home
from stock_assets.orchestrator.run_history import UNFINISHED
from stock_assets.pipeline.planning.attempts import WAITS, note_attempts
from stock_assets.pipeline.planning.gaps import Gaps
from stock_assets.pipeline.run import plan_run
from stock_assets.server.services import require_free

WORK = FOLDER / "synthetic-serving"
IDLE_SECONDS = 120
# Each page, and what it shows once it is drawn.
PAGES = {
    "lineage": ("/asset-groups", r"text=/^\d+ assets|fetching statuses/"),
    "partitions": ("/assets/clean/kline?view=partitions", r"text=/^20\d\d-\d\d-\d\d$/"),
}


def instance_of(home):
    opened = open_home(home)
    return open_instance(opened.store, opened.settings.workers)


def build(home):
    """The tree has every dataset. Bars and the analyses have three years, and the others the demo's last days."""
    empty = open_home(home)
    root = WORK / "ig50"
    clock = empty.clock
    days = clock.calendar.days(empty.settings.history_start, clock.last_finished_day)
    market = synthetic_market(days)
    write_tree(market, root)
    write_details(market, root)
    config = {"sources": {"ig50": {"root": str(root), "index_volume_unit": 1}}, "indices": [INDEX], "watchlist": [FUND]}
    write_file(home.config, json.dumps(config))
    with open_home(home) as opened:
        opened.run(plan_run(opened.sources, days[0], None, ["kline", "index_kline"]))
        opened.run(plan_run(opened.sources, days[-1] - timedelta(days=3), None))
        opened.writer.tidy()
        for dataset in collected():
            for _ in range(len(WAITS) + 1):
                note_attempts(opened.store.journal, dataset.name, Gaps(opened.sources.feeds(dataset)).days, clock.now())
    with instance_of(home) as instance:
        # The run fails, because the synthetic market has a held day.
        job = build_definitions(home).resolve_job_def("report_partitions")
        job.execute_in_process(instance=instance, raise_on_error=False)
    (WORK / "ready").touch()


@contextmanager
def served(*command, **options):
    port = require_free(0)
    url = f"http://127.0.0.1:{port}"
    quiet = subprocess.DEVNULL
    with psutil.Popen(
        [sys.executable, "-m", *command, "--port", str(port)], stdout=quiet, stderr=quiet, **options
    ) as top:
        try:
            while top.poll() is None:
                with suppress(httpx.HTTPError):
                    httpx.get(f"{url}/server_info", trust_env=False)
                    break
                time.sleep(1)
            yield top, url
        finally:
            top.terminate()


def idle_share(top):
    def used():
        return sum(sum(each.cpu_times()[:4]) for each in (top, *top.children(recursive=True)))

    before = used()
    time.sleep(IDLE_SECONDS)
    return (used() - before) / IDLE_SECONDS


def page_seconds(url, label):
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        found = {}
        for name, (path, shown) in [*PAGES.items()] * 3:
            page = browser.new_page(viewport={"width": 1800, "height": 1100})
            page.route(lambda address: not address.startswith(url), lambda route: route.abort())
            started = time.monotonic()
            page.goto(url + path)
            try:
                page.locator(shown).first.wait_for(timeout=60_000)
                expect(page.get_by_text("fetching statuses")).to_have_count(0, timeout=180_000)
                found.setdefault(name, []).append(time.monotonic() - started)
            finally:
                folder = os.environ.get("STOCK_ASSETS_SCREENSHOTS")
                if folder:
                    page.screenshot(path=f"{folder}/{name}-{label}.png")
            page.close()
    return {name: median(seconds) for name, seconds in found.items()}


if __name__ == "__main__":
    full = Home(WORK / "full")
    empty = Home(WORK / "empty")
    if not (WORK / "ready").exists():
        shutil.rmtree(WORK, ignore_errors=True)
        build(full)
    write_file(empty.config, '{"sources": {}}')
    write_file(WORK / "plain/one.py", "import dagster\n\n@dagster.asset\ndef one(): return 1\n")
    write_file(WORK / "plain/dagster.yaml", "telemetry: {enabled: false}")
    with served("stock_assets", "up", "--home", empty.path) as (_, url):
        base = page_seconds(url, "empty")
    plainly = {"cwd": WORK / "plain", "env": os.environ | {"DAGSTER_HOME": str(WORK / "plain")}}
    with (
        served("stock_assets", "up", "--home", full.path) as (ours, url),
        served("dagster", "dev", "-f", "one.py", **plainly) as (theirs, _),
        instance_of(full) as instance,
        ThreadPoolExecutor() as pool,
    ):
        time.sleep(70)
        while instance.get_runs(dg.RunsFilter(statuses=UNFINISHED)):
            time.sleep(5)
        shares = list(pool.map(idle_share, (ours, theirs)))
        verdict(f"idle, {shares[0]:.1%} of a core against {shares[1]:.1%}", shares[0] / shares[1], 1.5)
        for name, seconds in page_seconds(url, "full").items():
            verdict(f"{name}, {seconds:.1f} s against {base[name]:.1f}", seconds / base[name], 3)
