"""A process that carries out tasks for its parent, which can always stop one by killing it.

Each task and each reply is a line of JSON. The libraries of process pools would send pickles instead.
"""

import json
import os
import signal
import subprocess
import sys
import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from stock_assets.config.home import Home
from stock_assets.pipeline.workers.pipes import private_pipes
from stock_assets.storage.failures import store_errors
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.json import to_json
from stock_assets.text.messages import Message
from stock_assets.text.templates import read_templates, templates_of, with_templates

Json = dict[str, Any]
Progress = Callable[[str], None]


class WorkerProcess:
    def __init__(self, module: str, home: Home, variables: Mapping[str, str] | None = None) -> None:
        """Starts the module, which must call `serve`. `variables` are added to its environment."""
        command = [sys.executable, "-P", "-m", module, str(home.path)]
        self._process = psutil.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env={**os.environ, **(variables or {})}
        )

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    @property
    def memory_mb(self) -> float:
        with suppress(psutil.Error):
            return float(self._process.memory_info().rss / 1e6)
        return 0

    def carry_out(self, task: Json, progress: Progress = lambda text: None) -> Json | None:
        """Returns the outcome, whose only key is `error` if the task failed. Returns None if the process ended."""
        with suppress(OSError, ValueError):
            self._process.stdin.write(json.dumps(task).encode() + b"\n")
            self._process.stdin.flush()
            for line in self._process.stdout:
                content, templates = json.loads(line)
                reply = with_templates(content, read_templates(templates))
                if "progress" not in reply:
                    return dict(reply)
                progress(reply["progress"])
        return None

    def kill(self) -> None:
        """Another thread may call this, to end a task."""
        with suppress(psutil.Error):
            self._process.kill()

    def close(self) -> None:
        self.kill()
        self._process.wait()
        for pipe in (self._process.stdin, self._process.stdout):
            with suppress(OSError):
                pipe.close()


def serve(carry_out: Callable[[Home, Json, Progress], Json]) -> None:
    """Runs in the worker, until its parent goes."""
    # Ctrl-C is for the parent, which then ends this process.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    home = Home(Path(sys.argv[1]))
    tasks, replies = private_pipes()

    def reply(content: Json) -> None:
        replies.write(to_json([content, templates_of(content)]).encode() + b"\n")
        replies.flush()

    for line in tasks:
        try:
            with store_errors():
                reply(carry_out(home, json.loads(line), lambda text: reply({"progress": text})))
        except StockAssetsError as error:
            reply({"error": str(error)})
        except Exception:
            traceback.print_exc()
            reply({"error": Message("This is a fault of the program. The terminal that runs it has the details.")})
