"""The workbench's pages on the real TDX bars, with the server warm. The time is that of the server and its workers."""

import subprocess
import sys
from statistics import median

import httpx
import psutil
from arena import home
from harness import floor, verdict

import stock_assets

PORT = 8791
URL = f"http://127.0.0.1:{PORT}"
store = stock_assets.connect(home())
# Each request is for something new, so that no answer is only remembered.
days = store.sql("SELECT trade_date::VARCHAR AS day FROM daily_summary ORDER BY 1 DESC LIMIT 8").day
symbols = store.sql(f"SELECT symbol FROM kline WHERE trade_date = '{days[0]}' ORDER BY symbol LIMIT 8").symbol
CASES = {
    "the review": lambda web, n: web.get("/", params={"date": days[n]}),
    "a chart": lambda web, n: web.get(f"/security/{symbols[n]}"),
    "a screen": lambda web, n: web.post("/research/screen", data={"formula": f"CROSS(MA(C, {2 + n}), MA(C, 20))"}),
}


def used(server):
    return sum(sum(each.cpu_times()[:2]) for each in (server, *server.children(recursive=True)))


def seconds(web, server, case, number):
    before = used(server)
    page = case(web, number)
    while page.url.path.startswith("/jobs/"):
        web.get(page.url.path, params={"poll": 1})
        page = web.get(page.url.path)
        assert 'role="alert"' not in page.text
    assert page.status_code == 200 and "<table>" in page.text
    return used(server) - before


FLOOR = floor()
command = [sys.executable, "-m", "stock_assets", "--home", home(), "web", "--port", str(PORT)]
with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
    try:
        process.stderr.readline()
        options = {"headers": {"Origin": URL}, "follow_redirects": True, "timeout": 120, "trust_env": False}
        with httpx.Client(base_url=URL, **options) as web:
            for name, case in CASES.items():
                times = [seconds(web, psutil.Process(process.pid), case, number) for number in range(8)]
                verdict(f"{name}, in floors of {FLOOR:.2f} CPU s", median(times[1:]) / FLOOR, 0.5)
    finally:
        process.terminate()
