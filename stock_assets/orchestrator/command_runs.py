"""A command's work as one run. Nothing here imports Dagster, which takes longer than a new day's import does.

While `up` is not running, nobody can look at Dagster. A run that succeeds then leaves a note of itself, and whatever
next opens the home's Dagster instance enters it there.
"""

import json
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic, TypeVar

import duckdb

from stock_assets.config.home import Home
from stock_assets.operations.open_home import OpenHome
from stock_assets.pipeline.coverage_notes import describe_unpublished
from stock_assets.pipeline.workers.heartbeat import beats
from stock_assets.pipeline.workers.processes import is_alive
from stock_assets.storage.failures import explanation
from stock_assets.storage.files import replacing, unique_name
from stock_assets.storage.store import Store
from stock_assets.text.errors import StockAssetsError

Result = TypeVar("Result")


@dataclass
class RunRecord:
    name: str
    run_id: str = field(default_factory=lambda: str(uuid.uuid4()))
    correlation_id: str = field(default_factory=lambda: unique_name()[:12])
    # Times are in seconds since 1970.
    started: float = field(default_factory=time.time)
    ended: float | None = None
    log: list[tuple[float, str]] = field(default_factory=list)

    def leave_note(self, home: Home) -> None:
        folder = notes_folder(home)
        folder.mkdir(parents=True, exist_ok=True)
        with replacing(folder / f"{self.run_id}.run") as temporary:
            temporary.write_text(json.dumps(vars(self)), encoding="utf-8")

    @classmethod
    def of_note(cls, path: Path) -> "RunRecord":
        return cls(**json.loads(path.read_bytes()))


@dataclass
class CommandRun(Generic[Result]):
    record: RunRecord
    action: Callable[[], Result]
    error: StockAssetsError | None = None
    # The run has failed if there are any.
    failures: list[str] = field(default_factory=list)
    _results: list[Result] = field(default_factory=list)

    def carry_out(self, opened: OpenHome, say: Callable[[str], None]) -> None:
        record = self.record

        def tell(message: str) -> None:
            say(message)
            record.log.append((time.time(), str(message)))

        before = opened.progress.say
        opened.progress.say = tell
        try:
            with opened.as_run(record.run_id, record.correlation_id), opened.writer.recording_errors():
                self._results.append(self.action())
        except StockAssetsError as error:
            self.error = error
        except duckdb.Error as error:
            self.error = StockAssetsError(explanation(error))
        finally:
            opened.progress.say = before
        record.ended = time.time()
        failures = [str(self.error)] if self.error else getattr(self._results[0], "failures", [])
        self.failures = list(dict.fromkeys((*failures, *describe_unpublished(opened.writer.shortfalls))))

    def result(self) -> Result:
        if self.error:
            raise self.error
        return self._results[0]


def notes_folder(home: Home) -> Path:
    return home.dagster / "command-runs"


def is_watched(store: Store) -> bool:
    """Tells whether anyone can be looking at Dagster's UI."""
    served = beats(store.journal).get("orchestrator")
    return store.is_shared or (served is not None and is_alive(store, served.process))
