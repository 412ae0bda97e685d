"""Sharing one step's work with idle workers, through a folder in the home.

The step never waits for a helper: it does whatever has no result yet. So one may be killed, or never come.
"""

import json
import logging
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from stock_assets.config.home import Home
from stock_assets.config.settings import WorkerSettings
from stock_assets.pipeline.workers.broker import ask_for_help
from stock_assets.pipeline.workers.processes import process_mark
from stock_assets.storage.files import replacing, unique_name
from stock_assets.text.errors import StockAssetsError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TaskFolder:
    folder: Path

    def put(self, name: str, value: Any) -> None:
        with replacing(self.folder / f"{name}.json") as temporary:
            temporary.write_text(json.dumps(value, default=lambda number: number.item()), encoding="utf-8")

    def get(self, name: str) -> Any:
        with suppress(FileNotFoundError):
            return json.loads((self.folder / f"{name}.json").read_bytes())
        return None

    def claim(self, name: str) -> bool:
        with suppress(FileExistsError):
            (self.folder / f"{name}.claimed").mkdir()
            return True
        return False

    def take_part(self, stage: str, pieces: Sequence[Any], compute: Callable[[Any], Any]) -> None:
        for place, piece in enumerate(pieces):
            name = f"{stage}-{place}"
            if self.claim(name):
                self.put(name, compute(piece))

    def spread(self, stage: str, pieces: Sequence[Any], compute: Callable[[Any], Any]) -> list[Any]:
        self.take_part(stage, pieces, compute)
        return [self.get(f"{stage}-{place}") or compute(piece) for place, piece in enumerate(pieces)]


@contextmanager
def shared(home: Home, workers: WorkerSettings, kind: str, task: dict[str, Any]) -> Iterator[TaskFolder]:
    name = unique_name()
    task_folder = TaskFolder(home.scratch(name))
    task_folder.folder.mkdir()
    try:
        task_folder.put(
            "task", {"kind": kind, "owner": process_mark(), "release": version("stock-assets"), "task": task}
        )
        try:
            ask_for_help(home, workers, name)
        except StockAssetsError as error:
            log.warning("Warning: this goes on without the workers. %s", error)
        yield task_folder
    finally:
        # The helpers stop when the task is gone, and may write one more file before.
        (task_folder.folder / "task.json").unlink(missing_ok=True)
        shutil.rmtree(task_folder.folder, ignore_errors=True)
