"""Long work, in other processes: it then blocks no page, and a kill is sure to cancel it."""

import secrets
import threading
import time
from dataclasses import dataclass, field
from typing import Any

from stock_assets.config.home import Home
from stock_assets.pipeline.workers.worker_process import WorkerProcess
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

# Each worker may hold the whole market, so there are few, and one that is not used gives its memory back.
WORKERS = 2
IDLE_SECONDS = 900
MOST_WAITING = 20
MOST_KEPT = 200


@dataclass
class Job:
    title: str
    task: dict[str, Any]
    # This is the address of the form to go back to.
    back: str
    id: str = field(default_factory=lambda: secrets.token_hex(6))
    started: float = field(default_factory=time.monotonic)
    progress: str = Message("Waiting for another study to finish")
    # It has `result`, `answer` or `error` when the job has ended.
    outcome: dict[str, Any] | None = None
    ended: threading.Event = field(default_factory=threading.Event)
    worker: WorkerProcess | None = None

    def note_progress(self, text: str) -> None:
        self.progress = text


class Jobs:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._jobs: dict[str, Job] = {}
        self._lock = threading.Lock()
        self._places = threading.Semaphore(WORKERS)
        self._idle: dict[WorkerProcess, threading.Timer] = {}

    def unfinished(self) -> list[Job]:
        return [job for job in list(self._jobs.values()) if job.outcome is None]

    def start(self, title: str, task: dict[str, Any], back: str) -> Job:
        with self._lock:
            if len(self.unfinished()) >= MOST_WAITING:
                raise StockAssetsError(
                    Message(
                        "There are already {most_waiting} studies waiting. Cancel some, or let them finish.",
                        most_waiting=MOST_WAITING,
                    )
                )
            for old in [job for job in self._jobs.values() if job.outcome][:-MOST_KEPT]:
                del self._jobs[old.id]
            job = Job(title, task, back)
            self._jobs[job.id] = job
        threading.Thread(target=self._run, args=(job,), daemon=True).start()
        return job

    def get(self, identity: str) -> Job:
        if identity not in self._jobs:
            raise StockAssetsError(
                Message("That study is from before the workbench was started. If it finished, it is under Results.")
            )
        return self._jobs[identity]

    def cancel(self, job: Job) -> None:
        with self._lock:
            if job.outcome is None:
                job.outcome = {"error": Message("It was cancelled.")}
                if job.worker:
                    job.worker.kill()
        job.ended.set()

    def _take_worker(self) -> WorkerProcess:
        """The worker that was used last is the most likely to have the market loaded."""
        while self._idle:
            worker, timer = self._idle.popitem()
            timer.cancel()
            if worker.is_alive:
                return worker
        return WorkerProcess("stock_assets.web.worker", self._home)

    def _retire(self, worker: WorkerProcess) -> None:
        with self._lock:
            timer = self._idle.pop(worker, None)
            if timer:
                timer.cancel()
                worker.close()

    def _run(self, job: Job) -> None:
        with self._places:
            with self._lock:
                if job.outcome:
                    return
                worker = job.worker = self._take_worker()
                job.progress = Message("Starting")
            outcome = worker.carry_out(job.task, job.note_progress)
            with self._lock:
                if outcome and not job.outcome:
                    self._idle[worker] = timer = threading.Timer(IDLE_SECONDS, self._retire, [worker])
                    timer.daemon = True
                    timer.start()
                else:
                    worker.close()
                job.outcome = (
                    job.outcome
                    or outcome
                    or {
                        "error": Message("The study's process ended. It may have run out of memory, so try fewer days.")
                    }
                )
        job.ended.set()

    def close(self) -> None:
        for job in self.unfinished():
            self.cancel(job)
        for worker in list(self._idle):
            self._retire(worker)
