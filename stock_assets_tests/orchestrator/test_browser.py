"""The UI in a real browser. Set STOCK_ASSETS_SCREENSHOTS to a folder to keep the pictures."""

import os
import re
import subprocess
import sys
from contextlib import closing, contextmanager
from datetime import date, timedelta
from operator import not_
from pathlib import Path
from urllib.parse import quote

import dagster as dg
import psutil
import pytest
from playwright.sync_api import expect, sync_playwright
from tenacity import Retrying, retry_if_result, stop_after_delay, wait_fixed

from stock_assets.config.home import SYNTHETIC_MARKER
from stock_assets.datasets import collected
from stock_assets.orchestrator.opening import open_home
from stock_assets_tests.support.bench import WEEK, ig50_bar
from stock_assets_tests.support.broker import NUMBER, Broker, import_file
from stock_assets_tests.support.services import free_port
from stock_assets_tests.support.ui import UI

pytestmark = pytest.mark.slow

BUSY = 240_000
# Dagster draws only the assets in view, and does not zoom out far enough to fit a tall graph.
WHOLE_GRAPH = {"width": 2700, "height": 3200}


def leave_collecting_to_the_browser(bench):
    """The home is labelled synthetic, and the sensors that would collect by themselves are turned off."""
    bench.configure(history_start=str(WEEK[0]))
    for folder in (bench.home.path, bench.root):
        (folder / SYNTHETIC_MARKER).touch()
    with closing(UI(bench)) as ui:
        ui.turn_off("daily_after_close", "keep_up")


@contextmanager
def serving(bench):
    port = free_port()
    command = [sys.executable, "-m", "stock_assets", "up", "--home", bench.home.path, "--port", str(port)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as up:
        try:
            assert any("The UI is at" in line for line in up.stderr)
            yield f"http://127.0.0.1:{port}"
        finally:
            started = psutil.Process(up.pid).children(recursive=True)
            up.terminate()
    assert up.returncode == 0 or os.name == "nt"
    assert not [p for p in psutil.wait_procs(started, timeout=5)[1] if p.status() != psutil.STATUS_ZOMBIE]


@contextmanager
def browsing(bench, chromium):
    with serving(bench) as url, sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
        browser = playwright.chromium.launch(executable_path=chromium, args=flags)
        page = browser.new_page(base_url=url, viewport={"width": 1500, "height": 900})
        page.set_default_timeout(60_000)
        expect.set_options(timeout=60_000)
        page.route(lambda address: not address.startswith("http://127.0.0.1:"), lambda route: route.abort())
        try:
            yield page
        finally:
            keep(page, bench.folder.name)


def keep(page, name):
    folder = os.environ.get("STOCK_ASSETS_SCREENSHOTS")
    if folder:
        page.wait_for_timeout(4000)
        page.screenshot(path=Path(folder, f"{name}.png"))


def shows(page, text, **options):
    expect(page.get_by_text(text, exact=isinstance(text, str)).last).to_be_visible(**options)


def open_lineage(page, selection):
    page.goto("/asset-groups~" + quote(selection, safe="") + "/")


def click_past_question(page, target):
    """Dagster asks first if something upstream has never been materialized."""
    confirm = page.get_by_role("button", name="Confirm")
    expect(confirm.or_(target)).to_be_visible()
    if confirm.is_visible():
        confirm.click()
    target.click()


def backfill(page, first, last):
    page.get_by_role("button", name=re.compile("Materialize all")).click()
    click_past_question(page, page.get_by_text("Show all partitions"))
    days = page.get_by_role("dialog").get_by_role("textbox").first
    days.fill(f"[{first}...{last}]")
    days.press("Enter")
    page.get_by_role("button", name=re.compile("Launch backfill")).click()
    expect(page.get_by_role("dialog")).to_have_count(0)
    page.goto("/runs?view=backfills")


def launch_study(page, kind, config):
    page.goto(f"/guess/run_{kind}")
    page.get_by_role("button", name="Materialize").click(modifiers=["Shift"])
    click_past_question(page, page.get_by_role("dialog").get_by_text(f"analysis__{kind}", exact=True).first)
    page.keyboard.press("Control+a")
    page.keyboard.insert_text(f"ops: {{analysis__{kind}: {{config: {config}}}}}")
    keep(page, "launchpad")
    page.get_by_role("dialog").get_by_role("button", name="Materialize").click()
    expect(page.get_by_role("dialog")).to_have_count(0)
    page.goto("/runs?" + quote(f"q[0]=job:run_{kind}", safe="="))


def test_a_backfill_succeeds_from_the_lineage_and_a_study_from_the_launchpad(bench, chromium):
    bench.write_market()
    bench.configure(extensions=["stock_assets.examples.amount_surge"])
    leave_collecting_to_the_browser(bench)
    with browsing(bench, chromium) as page:
        page.set_viewport_size(WHOLE_GRAPH)
        selection = '+key:"clean/kline" or group:"analyzer"'
        open_lineage(page, selection)
        for group in ("collector", "cleaner", "analyzer"):
            shows(page, group)
        page.keyboard.press("Alt+e")  # This expands the groups.
        page.get_by_text("Hide navigation").click()
        # The view is centred on the graph when the page loads.
        expect(page).to_have_url(re.compile("expanded="))
        page.reload()
        for asset in ("stock_list", "kline", "basic_stats", "daily_summary", "my_amount_surge"):
            shows(page, asset)
        backfill(page, WEEK[0], WEEK[4])
        shows(page, "Success", timeout=BUSY)
        page.set_viewport_size({"width": 1500, "height": 400})
        keep(page, "backfill")
        page.set_viewport_size(WHOLE_GRAPH)
        open_lineage(page, selection)
        expect(page.get_by_text("Materialized", exact=True)).to_have_count(2, timeout=BUSY)
        keep(page, "lineage")

        page.set_viewport_size({"width": 1500, "height": 900})
        launch_study(page, "screen", "{formula: C > 0, date: 20260819}")
        shows(page, "Success", timeout=BUSY)
        page.goto("/assets/analysis/screen")
        link = page.get_by_role("link", name=re.compile("http:.*results")).first.get_attribute("href")
        keep(page, "result")
        page.goto(link)
        expect(page.get_by_role("heading", name="Screen C > 0")).to_be_visible()
        expect(page.locator('[data-name="day"]')).to_contain_text("2026-08-19")

        launch_study(page, "correlation", "{symbols: [000651, 600000]}")
        shows(page, "Failure", timeout=BUSY)
        page.get_by_role("link", name="View", exact=True).first.click()
        shows(page, re.compile('Put each code in quotes, as in "000651"'))
    assert bench.sql("SELECT trade_date, stocks FROM daily_summary ORDER BY 1") == [(day, 20) for day in WEEK]
    assert bench.sql("SELECT count(*) FROM my_amount_surge") == [(100,)]


def test_the_ui_tells_the_truth_about_stored_held_and_missing_days(bench, chromium):
    bench.write_market(bar=lambda symbol, day: ig50_bar(day, v=1000 if day == WEEK[3] else 100_000))
    leave_collecting_to_the_browser(bench)
    bench.run(WEEK[:2])
    with browsing(bench, chromium) as page:
        page.goto("/assets/clean/kline?view=partitions")
        shows(page, "Materialized (2)", timeout=30_000)
        page.get_by_role("button", name="Latest").click()
        newest = open_home(bench.home).clock.last_finished_day
        expect(page.get_by_role("textbox").first).to_have_value(str(newest))
        page.goto("/assets/clean/stock_history")
        shows(page, "Row count")
        page.goto("/assets/analysis/reference_prices?view=lineage&lineageScope=upstream")
        shows(page, "corporate_actions")

        page.goto("/automation")
        page.get_by_text("after_close", exact=True).click()
        expect(page.get_by_role("row", name=re.compile("Next tick"))).to_contain_text(re.compile(r"\d:\d\d"))
        keep(page, "schedule")

        open_lineage(page, 'key:"raw/kline" or key:"clean/kline" or key:"analysis/reference_prices"')
        backfill(page, WEEK[2], WEEK[4])
        shows(page, "Failure", timeout=BUSY)
        for asset in ("clean/kline", "analysis/reference_prices"):
            page.goto(f"/assets/{asset}?view=partitions")
            shows(page, "Materialized (4)")
            shows(page, "Failed (1)")
        keep(page, "held")
        page.goto("/assets/clean/kline?view=checks&checkDetail=units")
        shows(page, re.compile("stock-assets --home .* check kline units --date 2026-08-20"))
        keep(page, "check")
        page.get_by_text("[Show Markdown]").click()
        expect(page.get_by_role("dialog").get_by_role("columnheader").first).to_have_text("id")
        expect(page.get_by_role("dialog").get_by_role("columnheader").last).to_be_in_viewport(ratio=1)

        page.goto(f"/assets/clean/kline?view=partitions&partition={WEEK[3]}")
        page.get_by_role("link", name=re.compile("^[0-9a-f]{8}$")).first.click()
        expect(page.get_by_text(re.compile(f"kline is held on {WEEK[3]}")).last).to_be_in_viewport()
        expect(page.get_by_text("Stack Trace")).to_have_count(0)
        keep(page, "reason")

        open_lineage(page, 'key:"raw/zjlrqs" or key:"clean/zjlrqs"')
        backfill(page, WEEK[0], WEEK[4])
        expect(page.get_by_text("Failure", exact=True)).to_have_count(2, timeout=BUSY)
        page.goto("/assets/clean/zjlrqs?view=partitions")
        shows(page, "Materialized (0)")
        # No source delivers it, so it was never tried.
        shows(page, "Failed (0)")
    with bench.open_instance() as instance:
        assert "day_not_published" not in {run.job_name for run in instance.get_runs()}


def test_a_wipe_is_undone_and_a_broken_extension_shows_under_deployment(bench, chromium):
    bench.write_market()
    extension = bench.write("home/extensions/mine.py", "import stock_assets\nEXTENSION = stock_assets.Extension()")
    bench.configure(extensions=["mine"])
    leave_collecting_to_the_browser(bench)
    bench.collect()
    with browsing(bench, chromium) as page:
        sound = extension.read_text()
        extension.write_text("x = (")
        page.goto("/deployment/locations")
        page.get_by_text("View error").click(timeout=BUSY)
        shows(page, re.compile("The extension mine failed: SyntaxError"))
        keep(page, "broken")

        with bench.open_instance() as instance:
            instance.wipe_assets([dg.AssetKey(["clean", "kline"])])
            Retrying(stop=stop_after_delay(BUSY / 1000), wait=wait_fixed(1), retry=retry_if_result(not_))(
                instance.get_materialized_partitions, dg.AssetKey(["clean", "kline"])
            )
        page.goto("/assets/clean/kline?view=partitions")
        shows(page, "Materialized (5)")

        extension.write_text(sound)
        page.goto("/deployment/locations")
        shows(page, "1 code location", timeout=BUSY)


def test_an_accounts_failed_check_names_the_line_and_never_the_accounts_number(bench, chromium):
    bench.write_market()
    broker = Broker()
    broker.deposit(WEEK[0], 50_000)
    for day in (WEEK[1], WEEK[2]):
        broker.trade(day, "600000.SH", 100, 10)
    del broker.lines[1]
    import_file(bench, broker.export(bench))
    leave_collecting_to_the_browser(bench)
    with browsing(bench, chromium) as page:
        page.goto("/assets/analysis/account_daily?view=partitions")
        shows(page, "Materialized (3)", timeout=BUSY)
        page.goto("/assets/analysis/account_daily?view=checks&checkDetail=cash_agrees")
        page.get_by_text("[Show Markdown]").click()
        shows(page, re.compile(f"line 1 of {WEEK[2]}.*and the ledger 48,"))
        keep(page, "account_check")
        assert NUMBER not in page.content()
        open_lineage(page, 'group:"accounts"')
        shows(page, "account_holdings")


def test_a_study_that_waits_for_bars_is_not_green_and_links_to_its_result(bench, chromium):
    bench.write_market()
    bench.run(WEEK[:2])
    # The study's day is before the history that `up` fills by itself.
    others = [dataset.name for dataset in collected() if not dataset.is_primary]
    bench.configure(history_start=str(date.today() - timedelta(14)), skip_datasets=others, live={"enabled": False})
    with browsing(bench, chromium) as page:
        launch_study(page, "screen", "{formula: C > 0, date: 20260820}")
        shows(page, "Canceled", timeout=BUSY)
        page.goto("/assets/analysis/screen?view=events")
        link = page.get_by_role("link", name=re.compile("correlation_id")).first.get_attribute("href")
        keep(page, "waiting")
        page.goto(link)
        expect(page.get_by_text("Success", exact=True)).to_have_count(2, timeout=2 * BUSY)
    assert bench.sql("SELECT kind FROM results") == [("screen",)]
