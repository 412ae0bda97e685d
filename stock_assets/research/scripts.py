"""Reading a script from the user's file, and running it in a process of its own, within limits."""

import threading
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import pyarrow as pa

from stock_assets.analyzer.studies.context import Findings
from stock_assets.analyzer.trading.scripts.source import Script
from stock_assets.collector.files.delimited import decoded
from stock_assets.collector.files.format import NotUnderstood
from stock_assets.config.home import SCRATCH, Home
from stock_assets.config.settings import ScriptSettings
from stock_assets.config.studies import Strategy, Study
from stock_assets.market.dates import day_of
from stock_assets.pipeline.workers.worker_process import Json, WorkerProcess
from stock_assets.text.caution import Caution
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

MOST_BYTES = 2**20
_WORKER = "stock_assets.server.script_worker"
# Sets are then in the same order in every run, and a chart opens no window.
_VARIABLES = {"PYTHONHASHSEED": "0", "MPLBACKEND": "agg"}
_WATCH_SECONDS = 0.2
AnyStudy = TypeVar("AnyStudy", bound=Study)


def read_script(home: Home, path: str) -> Script:
    """A relative path, as config.json can have, starts in the home's folder `scripts`."""
    file = home.scripts / path
    if not file.is_file():
        raise StockAssetsError(Message("There is no file {path}.", path=file))
    if file.stat().st_size > MOST_BYTES:
        raise StockAssetsError(Message("{path} is larger than the limit of 1 MB for a script.", path=file))
    try:
        text = decoded(file.read_bytes())
    except NotUnderstood as reason:
        raise StockAssetsError(Message("{path} cannot be read: {reason}.", path=file, reason=reason)) from None
    # A web page indents with spaces that do not break.
    text = text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")
    return Script(path, text)


def with_market(home: Home, study: AnyStudy, script: Script | None = None) -> AnyStudy:
    """Gives a script's study the market that its text calls for, unless the user has named one."""
    if not isinstance(study, Strategy) or not study.script or study.market:
        return study
    return study.model_copy(update={"market": (script or read_script(home, study.script)).market})


def write_tables(folder: Path, tables: dict[str, pa.Table]) -> list[str]:
    for name, table in tables.items():
        with pa.ipc.new_stream(folder / name, table.schema) as stream:
            stream.write_table(table)
    return list(tables)


def read_tables(folder: Path, names: list[str]) -> dict[str, pa.Table]:
    return {name: pa.ipc.open_stream((folder / name).read_bytes()).read_all() for name in names}


def run_apart(
    home: Home, task: Json, inputs: dict[str, pa.Table], limits: ScriptSettings, say: Callable[[str], None]
) -> Findings:
    """The tables go both ways through files, and the rest as JSON."""
    with TemporaryDirectory(prefix=SCRATCH, dir=home.scratch().parent) as name:
        folder = Path(name)
        worker = WorkerProcess(_WORKER, home, _VARIABLES)
        watch = _Watch(worker, limits, say)
        try:
            outcome = worker.carry_out(task | {"folder": name, "inputs": write_tables(folder, inputs)}, watch.progress)
        finally:
            watch.end()
            worker.close()
        if outcome is None:
            raise StockAssetsError(watch.why_ended)
        if "error" in outcome:
            raise StockAssetsError(outcome["error"])
        return _findings(outcome, read_tables(folder, outcome["tables"]))


def _findings(outcome: dict[str, Any], tables: dict[str, pa.Table]) -> Findings:
    summary = {name: day_of(value) if name in outcome["dates"] else value for name, value in outcome["summary"].items()}
    return Findings(summary, tables, [Caution(text, effect) for text, effect in outcome["cautions"]])


class _Watch:
    """Kills the worker when it goes over a limit."""

    def __init__(self, worker: WorkerProcess, limits: ScriptSettings, say: Callable[[str], None]) -> None:
        self._worker = worker
        self._limits = limits
        self._say = say
        self._last_progress = ""
        self._cause: str = Message("The script's process ended without a result.")
        self._ended = threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()

    def progress(self, text: str) -> None:
        self._last_progress = text
        self._say(text)

    def end(self) -> None:
        self._ended.set()

    @property
    def why_ended(self) -> str:
        if not self._last_progress:
            return self._cause
        return Message("{cause} Its last report was: {progress}.", cause=self._cause, progress=self._last_progress)

    def _watch(self) -> None:
        limits = self._limits
        deadline = time.monotonic() + 60 * limits.max_minutes
        while not self._ended.wait(_WATCH_SECONDS):
            if time.monotonic() > deadline:
                self._cause = Message(
                    "The script was stopped at the limit of {minutes:g} minutes, which `scripts.max_minutes` sets.",
                    minutes=limits.max_minutes,
                )
            elif self._worker.memory_mb > limits.max_memory_mb:
                self._cause = Message(
                    "The script was stopped at the limit of {megabytes:,} MB, which `scripts.max_memory_mb` sets.",
                    megabytes=limits.max_memory_mb,
                )
            else:
                continue
            self._worker.kill()
            return
