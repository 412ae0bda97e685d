"""A user's first hour through the installed command, on any system. It needs only the package, and the real data.

`.ci/wine` runs it on a Windows Python. Without STOCK_ASSETS_REAL_DATA it takes the demo's synthetic bars.
"""

import argparse
import json
import locale
import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pandas as pd
import psutil

import stock_assets
from stock_assets.config.home import Home
from stock_assets.server.services import open_log, processes_of

PROGRAM = Path(sys.executable).with_name("stock-assets")
IS_WINDOWS = os.name == "nt"
FOLDER = Path(tempfile.mkdtemp(prefix="量化 "))
HOME = FOLDER / "我的 数据"


def run(*arguments, code=0):
    """Its output goes through files, because a pipe can stay open under Wine."""
    started = time.monotonic()
    with (FOLDER / "out").open("wb") as out, (FOLDER / "err").open("wb") as err:
        done = subprocess.run([PROGRAM, "--home", HOME, *arguments], cwd=FOLDER, stdout=out, stderr=err, timeout=600)
    printed, said = ((FOLDER / name).read_text(encoding="utf-8") for name in ("out", "err"))
    assert done.returncode == code, (arguments, said)
    print(f"{arguments[0]}: {time.monotonic() - started:.0f} s", flush=True)
    return printed


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@contextmanager
def serving(command, port, path):
    arguments = [sys.executable, "-m", "stock_assets", "--home", HOME, command, "--port", str(port)]
    with (FOLDER / "served").open("wb") as log:
        process = psutil.Popen(arguments, stdout=log, stderr=log)
    url = f"http://127.0.0.1:{port}"
    deadline = time.monotonic() + 300
    try:
        with httpx.Client(
            base_url=url, headers={"Origin": url}, trust_env=False, follow_redirects=True, timeout=120
        ) as web:
            while not answers(web, path):
                assert process.poll() is None, (FOLDER / "served").read_bytes()
                assert time.monotonic() < deadline, (FOLDER / "served").read_bytes()
                time.sleep(1)
            yield web
    finally:
        children = process.children(recursive=True)
        process.send_signal(signal.SIGTERM)
        process.wait(60)
        # Windows has no signal to ask with, so the children are left behind there.
        for child in children if IS_WINDOWS else ():
            with suppress(psutil.Error):
                child.kill()
    print(f"{command}: served", flush=True)


def answers(web, path):
    try:
        return web.get(path).is_success
    except httpx.TransportError:
        return False


def fill_the_home():
    real = os.environ.get("STOCK_ASSETS_REAL_DATA")
    if not real:
        run("demo", "--no-ui")
        return
    HOME.mkdir()
    # Notepad can save it with a mark at its start.
    (HOME / "config.json").write_text('{"sources": {}, "history_start": "2026-08-03"}', encoding="utf-8-sig")
    days = Path(real, "tushare_by_day_2026").resolve()
    run("import", str(days / "202608*" / "daily.csv"), str(days / "20260821" / "stock_basic.csv"))
    run("refresh")
    assert stock_assets.connect(HOME).sql("FROM daily_summary WHERE trade_date = '2026-08-21'").advancers[0] == 2505
    assert "贵州茅台" in run("sql", "SELECT name FROM stock_list WHERE symbol = '600519.SH'")


def study():
    # A shell's patterns and variables must not be expanded in a formula or a query.
    (FOLDER / "close.csv").touch()
    assert json.loads(run("factor", "C*V", "--horizons", "1", "--format", "json"))[0]["days"] > 5
    assert json.loads(run("sql", "SELECT $$a%%b$$ AS text", "--format", "json")) == [{"text": "a%%b"}]
    assert json.loads(run("backtest", "C / MA(C, 3)", "--top", "5", "--format", "json"))[0]["trades"] > 5
    day = str(stock_assets.connect(HOME).sql("SELECT max(trade_date)::VARCHAR AS day FROM kline").day[0])
    run("orders", "C / MA(C, 3)", "--top", "5", "--cash", "500000", "--date", day, "--output", "委托.csv")
    assert (FOLDER / "委托.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    assert len(pd.read_csv(FOLDER / "委托.csv")) >= 3
    run("screen", "C > O", "--output", "选股.xlsx")
    run("backup", "备份")


def use_the_workbench():
    with serving("web", free_port(), "/") as web:
        assert "涨跌分布" in web.get("/", headers={"Accept-Language": "zh-CN"}).text
        page = web.post("/research/screen", data={"formula": "{放量} V > 2 * MA(V, 5)"})
        while 'id="job"' in page.text:
            web.get(page.url.path, params={"poll": 1})
            page = web.get(page.url.path)
        assert page.url.path.startswith("/results/")
        assert "{放量}" in page.text
        assert "candlestick" in web.get(re.search(r"/security/[\w.]+", page.text)[0]).text


def keep_it_up():
    with serving("up", free_port(), "/server_info"):
        time.sleep(30)
        services = processes_of(Home(HOME))
        before = sum(sum(each.cpu_times()[:2]) for each in services if each.is_running())
        time.sleep(10)
        used = sum(sum(each.cpu_times()[:2]) for each in services if each.is_running()) - before
        print(f"{len(services)} processes of the services took {10 * used:.0f}% of a core")
    assert "OverflowError" not in (HOME / "up.log").read_text(encoding="utf-8", errors="replace")


def share_the_log():
    """Each child has a handle of its own, as each service has."""
    home = Home(FOLDER / "log").create()
    code = "import time\nfor n in range(200): print(n, flush=True); time.sleep(0.005)"
    children = []
    for _ in range(2):
        with open_log(home) as log:
            children.append(subprocess.Popen([sys.executable, "-c", code], stdout=log))
    assert [child.wait(60) for child in children] == [0, 0]
    assert len((home.path / "up.log").read_bytes().splitlines()) == 400


def start_at_login():
    import winreg

    def entries():
        with winreg.CreateKey(winreg.HKEY_CURRENT_USER, r"Software\Microsoft\Windows\CurrentVersion\Run") as key:
            values = (winreg.EnumValue(key, place)[1] for place in range(winreg.QueryInfoKey(key)[1]))
            return [each for each in values if str(HOME) in each]

    run("autostart")
    (command,) = entries()
    run("autostart", "--remove")
    assert not entries()
    # The entry's own command, with no console, makes a page in place of serving for ever.
    subprocess.run(command.partition(" up ")[0] + " report --output page.html", cwd=FOLDER, check=True, timeout=120)
    assert (FOLDER / "page.html").exists()


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--code-page")
    code_page = parser.parse_args().code_page
    if code_page:
        assert locale.getpreferredencoding() == f"cp{code_page}", locale.getpreferredencoding()
    for step in (fill_the_home, study, use_the_workbench, share_the_log, keep_it_up, *[start_at_login] * IS_WINDOWS):
        step()
    print("The first hour passed.")
