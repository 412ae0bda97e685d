"""The Redis broker through which runs, and requests for help, reach the workers."""

from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from typing import Any

from stock_assets.config.home import Home
from stock_assets.config.settings import WorkerSettings
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

# The first is Dagster's own name for it.
RUNS = "dagster"
HELP = "help"
HELP_TASK = "help"
TIMEOUT_SECONDS = 5


def celery_options(home: Home, workers: WorkerSettings) -> dict[str, Any]:
    url = workers.broker_url
    if not url:
        raise StockAssetsError(Message("config.json has no workers.broker_url. See docs/reference/team.md."))
    transport = {
        # Homes may share a server.
        "global_keyprefix": f"stock_assets:{sha256(bytes(home.path)).hexdigest()[:8]}:",
        "socket_connect_timeout": TIMEOUT_SECONDS,
        "socket_timeout": TIMEOUT_SECONDS,
        "max_retries": 1,
    }
    settings = {
        "broker_transport_options": transport,
        "broker_connection_max_retries": None,
        "task_ignore_result": True,
        # A busy worker would otherwise keep a run from an idle one, and take it along when it is killed.
        "worker_disable_prefetch": True,
        "worker_prefetch_multiplier": 1,
        # So that each run reads the definitions afresh, and gives its memory back.
        "worker_max_tasks_per_child": 1,
        "worker_redirect_stdouts": False,
    }
    return {"broker": url.get_secret_value(), "config_source": settings}


@contextmanager
def _reached(home: Home, workers: WorkerSettings) -> Iterator[Any]:
    from celery import Celery
    from kombu.exceptions import OperationalError
    from redis import RedisError

    try:
        with Celery(set_as_current=False, **celery_options(home, workers)) as app:
            yield app
    except (OperationalError, RedisError) as error:
        raise StockAssetsError(Message("The broker in workers.broker_url failed: {error}", error=error)) from None


def waiting_runs(home: Home, workers: WorkerSettings) -> int:
    with _reached(home, workers) as app, app.connection_for_read() as connection:
        return int(connection.default_channel.queue_declare(RUNS).message_count)


def ask_for_help(home: Home, workers: WorkerSettings, task_folder: str) -> None:
    with _reached(home, workers) as app:
        for _ in range(workers.runs):
            # On Redis 9 is the lowest, so a run always goes first.
            app.send_task(HELP_TASK, [task_folder], queue=HELP, priority=9, retry=False)
