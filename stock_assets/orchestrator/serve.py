"""Serving the UI and running the daemon, until the user stops them."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress

import httpx
import psutil

from stock_assets.errors import StockAssetsError
from stock_assets.home import HOME_VARIABLE, Home

HOST = "127.0.0.1"
STOP_SECONDS = 15


def require_free(port: int) -> None:
    with socket.socket() as probe:
        if os.name != "nt":
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((HOST, port))
        except OSError as error:
            raise StockAssetsError(
                f"Cannot serve on port {port}: {error.strerror}. Choose another with --port."
            ) from None


def serve(home: Home, port: int, on_ready: Callable[[str], None]) -> None:
    require_free(port)
    log_path, url = home.path / "up.log", f"http://{HOST}:{port}"
    command = [sys.executable, "-m", "dagster", "dev", "-m", "stock_assets.definitions", "-h", HOST, "-p", str(port)]
    environment = {**os.environ, HOME_VARIABLE: str(home.path), "DAGSTER_HOME": str(home.dagster), "PYTHONUTF8": "1"}
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with log_path.open("wb") as log:
        dagster = psutil.Popen(
            command, env=environment, cwd=home.dagster, stdin=subprocess.DEVNULL, stdout=log, stderr=log
        )
    descendants: set[psutil.Process] = set()
    try:
        ready = False
        while dagster.poll() is None:
            with suppress(psutil.Error):
                descendants = {p for p in descendants if p.is_running()} | set(dagster.children(recursive=True))
            if not ready and (ready := _answers(url)):
                on_ready(url)
            time.sleep(2 if ready else 0.3)
        raise StockAssetsError(f"Dagster stopped by itself. Its log is {log_path}.")
    except KeyboardInterrupt:
        pass
    finally:
        _stop(dagster, descendants)


def _answers(url: str) -> bool:
    try:
        return httpx.get(f"{url}/server_info", timeout=2, trust_env=False).is_success
    except httpx.HTTPError:
        return False


def _stop(dagster: psutil.Popen, descendants: set[psutil.Process]) -> None:
    with suppress(psutil.Error):
        descendants |= set(dagster.children(recursive=True))
        dagster.terminate()
    with suppress(KeyboardInterrupt):  # A second Ctrl-C means now.
        psutil.wait_procs([dagster], timeout=STOP_SECONDS)
    for process in (dagster, *descendants):
        with suppress(psutil.Error):
            process.kill()
