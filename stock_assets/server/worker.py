"""`worker`: taking runs from the broker, and helping with others' work when there are none."""

import os
from collections.abc import Callable
from platform import node
from typing import Any

from celery import signals
from dagster_celery.config import TASK_EXECUTE_JOB_NAME
from dagster_celery.make_app import make_app
from dagster_celery.tasks import create_execute_job_task

from stock_assets.config.home import HOME_VARIABLE
from stock_assets.config.settings import WorkerSettings
from stock_assets.orchestrator.compat import run_id_of_task
from stock_assets.orchestrator.instance import instance_folder, open_instance
from stock_assets.pipeline.workers import heartbeat
from stock_assets.pipeline.workers.broker import HELP, HELP_TASK, RUNS, celery_options, waiting_runs
from stock_assets.pipeline.workers.heartbeat import WORKER, beat, beats
from stock_assets.pipeline.workers.processes import is_alive, process_mark
from stock_assets.storage.store import Store
from stock_assets.text.messages import Message


def work_for(store: Store, workers: WorkerSettings, places: int, say: Callable[[str], None]) -> None:
    home = store.home
    name = Message("{pid} on {node}", pid=os.getpid(), node=node())
    waiting_runs(home, workers)  # Celery would try a wrong address for ever.
    open_instance(store, workers).dispose()
    os.environ.update({HOME_VARIABLE: str(home.path), "DAGSTER_HOME": str(instance_folder(store))})
    gone = [
        [n] for n, last in beats(store.journal).items() if n.startswith(WORKER) and not is_alive(store, last.process)
    ]
    store.journal.write("DELETE FROM heartbeats WHERE name = ?", gone)
    app = make_app(celery_options(home, workers))
    create_execute_job_task(app)

    @app.task(name=HELP_TASK)
    def help_(task_folder: str) -> None:
        from stock_assets.server.shared_tasks import help_with

        help_with(home, task_folder)

    @signals.worker_process_init.connect
    def leave_the_terminal(**_: object) -> None:
        """Ctrl-C is for the worker alone. A run that got it would fail."""
        os.setpgrp()

    @signals.task_prerun.connect
    def claim(task: Any, kwargs: dict[str, Any], **_: object) -> None:
        """Loading the definitions takes seconds, and a run that dies meanwhile must be seen to."""
        if task.name == TASK_EXECUTE_JOB_NAME:
            beat(store.journal, run_id_of_task(kwargs), process_mark())

    @signals.worker_ready.connect
    def announce(sender: Any, **_: object) -> None:
        beat_arguments = (
            store.journal,
            Message("{worker}{name}, for {places} at once", worker=WORKER, name=name, places=places),
            process_mark(),
        )
        beat(*beat_arguments)
        sender.timer.call_repeatedly(heartbeat.BEAT_SECONDS, beat, beat_arguments)
        say(
            Message(
                "Worker {name} takes {places} at once. Ctrl-C stops it when they have ended, and a second one at once.",
                name=name,
                places=places,
            )
        )

    # They are chatter among workers, which nothing here listens to.
    quiet = ("--without-gossip", "--without-mingle", "--without-heartbeat")
    flags = ("--queues", f"{RUNS},{HELP}", "--concurrency", str(places), "--hostname", f"{os.getpid()}@%h")
    app.worker_main(["--quiet", "worker", "--loglevel", "warning", *flags, *quiet])
