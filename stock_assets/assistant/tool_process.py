"""Calling a tool. It runs in another process, because only a kill is sure to stop a runaway query."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from typing import Any

from stock_assets.assistant.tools import SLOW
from stock_assets.config.home import Home
from stock_assets.config.settings import AssistantSettings
from stock_assets.pipeline.workers.worker_process import WorkerProcess
from stock_assets.text.messages import Message

# DuckDB's own limit leaves out Python, and some strings and lists.
_OVERHEAD_MB = 400
_WATCH_SECONDS = 0.05


def call(home: Home, limits: AssistantSettings, name: str, arguments: Any) -> dict[str, Any]:
    """Returns the tool's answer. If the call was refused or failed, its only key is `error`."""
    seconds = limits.study_seconds if name in SLOW else limits.sql_seconds
    deadline = time.monotonic() + seconds
    with closing(WorkerProcess("stock_assets.assistant.worker", home)) as worker, ThreadPoolExecutor(1) as thread:
        answer = thread.submit(worker.carry_out, {"name": name, "arguments": arguments})
        try:
            while time.monotonic() < deadline:
                with suppress(TimeoutError):
                    return answer.result(_WATCH_SECONDS) or {"error": Message("{name} failed unexpectedly.", name=name)}
                if name == "sql" and worker.memory_mb > limits.sql_memory_mb + _OVERHEAD_MB:
                    return {
                        "error": Message(
                            "It was stopped at the limit of {sql_memory_mb:,} MB of memory.",
                            sql_memory_mb=limits.sql_memory_mb,
                        )
                    }
            return {"error": Message("It was stopped at the limit of {seconds:g} seconds.", seconds=seconds)}
        finally:
            worker.kill()
