"""A running workbench, and the CPU time that it and its workers spend on a request."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx
import psutil

from stock_assets.server.services import require_free

Request = Callable[[httpx.Client], httpx.Response]


@contextmanager
def workbench(home: Path) -> Iterator[Callable[[Request], float]]:
    """Yields a function that makes a request, waits for its job if it starts one, and returns the CPU seconds."""
    port = require_free(0)
    url = f"http://127.0.0.1:{port}"
    command = [sys.executable, "-m", "stock_assets", "--home", home, "web", "--port", str(port)]
    options = {"headers": {"Origin": url}, "follow_redirects": True, "timeout": 120, "trust_env": False}
    with psutil.Popen(command, stderr=subprocess.PIPE) as server, httpx.Client(base_url=url, **options) as web:

        def seconds(request: Request) -> float:
            before = used(server)
            page = request(web)
            while page.url.path.startswith("/jobs/"):
                web.get(page.url.path, params={"poll": 1})
                page = web.get(page.url.path)
                assert 'role="alert"' not in page.text
            assert page.status_code == 200 and "<table>" in page.text
            return used(server) - before

        try:
            server.stderr.readline()
            yield seconds
        finally:
            server.terminate()


def used(top: psutil.Process) -> float:
    """Counts the process's children too, living or ended."""
    return sum(sum(process.cpu_times()[:4]) for process in (top, *top.children(recursive=True)))
