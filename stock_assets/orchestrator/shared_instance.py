"""Dagster's settings for a home in PostgreSQL: the user's own, with the servers laid over them."""

import os
from pathlib import Path

import yaml

from stock_assets.config.home import Home
from stock_assets.config.settings import WorkerSettings
from stock_assets.storage.catalog.location import postgres_of
from stock_assets.storage.files import replacing

# The UI shows Dagster's settings, so the password reaches it through the environment.
URL_VARIABLE = "STOCK_ASSETS_DAGSTER_POSTGRES"
# Places that backfills leave for the day's runs and for the user's.
KEPT_FREE = 2


def configure(home: Home, workers: WorkerSettings, folder: Path) -> None:
    # SQLAlchemy would look for another driver than the one that dagster-postgres brings.
    os.environ[URL_VARIABLE] = f"postgresql+psycopg2://{postgres_of(home).url.partition('://')[2]}"
    settings = yaml.safe_load((home.dagster / "dagster.yaml").read_bytes()) or {}
    settings["storage"] = {"postgres": {"postgres_url": {"env": URL_VARIABLE}}}
    if workers.broker_url:
        launcher = {"module": "stock_assets.server.launcher", "class": "WorkerLauncher"}
        settings["run_launcher"] = launcher | {"config": {"home": str(home.path)}}
        # A run counts as starting while it waits for a worker.
        settings.setdefault("run_monitoring", {})["start_timeout_seconds"] = 2 * 86_400
        # It is tried each minute while the broker is down.
        settings.setdefault("run_queue", {})["max_user_code_failure_retries"] = 24 * 60
        queue = settings.setdefault("concurrency", {}).setdefault("runs", {})
        queue["max_concurrent_runs"] = workers.runs
        for limit in queue.get("tag_concurrency_limits", ()):
            if limit["key"] == "dagster/backfill":
                limit["limit"] = max(limit["limit"], workers.runs - KEPT_FREE)
    with replacing(folder / "dagster.yaml") as temporary:
        text = f"# Written at each start. Edit ../dagster.yaml or config.json.\n{yaml.safe_dump(settings)}"
        temporary.write_text(text, encoding="utf-8")
