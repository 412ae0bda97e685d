"""The Dagster instance that lives in a home."""

from contextlib import suppress
from pathlib import Path

import dagster as dg
from filelock import FileLock

from stock_assets.config.home import Home
from stock_assets.config.settings import WorkerSettings
from stock_assets.orchestrator import compat
from stock_assets.orchestrator.command_runs import RunRecord, notes_folder
from stock_assets.orchestrator.instance_settings import upgrade_settings
from stock_assets.orchestrator.tags import CORRELATION_TAG
from stock_assets.storage.store import Store

# Entering a year of them would keep `up` from starting for a minute.
MOST_COMMAND_RUNS = 100


def instance_folder(store: Store) -> Path:
    return store.home.dagster / "shared" if store.is_shared else store.home.dagster


def open_instance(store: Store, workers: WorkerSettings) -> dg.DagsterInstance:
    home = store.home
    folder = instance_folder(store)
    folder.mkdir(parents=True, exist_ok=True)
    # Two processes that create Dagster's tables at once both fail.
    with FileLock(home.dagster / "create.lock"):
        upgrade_settings(home.dagster)
        if store.is_shared:
            from stock_assets.orchestrator.shared_instance import configure

            configure(home, workers, folder)
        instance = dg.DagsterInstance.from_config(str(folder))
        compat.open_storages(instance)
    enter_command_runs(instance, home)
    return instance


def enter_command_runs(instance: dg.DagsterInstance, home: Home) -> None:
    """Lists the runs of the commands that ended while `up` was not running."""
    folder = notes_folder(home)
    if not any(folder.glob("[!.]*.run")):
        return
    with FileLock(home.dagster / "create.lock"):
        paths = list(folder.glob("[!.]*.run"))
        records = []
        for path in paths:
            # A damaged note costs only a line in the list of runs.
            with suppress(ValueError, TypeError):
                records.append(RunRecord.of_note(path))
        for record in sorted(records, key=lambda record: record.started)[-MOST_COMMAND_RUNS:]:
            tags = {CORRELATION_TAG: record.correlation_id}
            times = record.started, record.ended or record.started
            compat.enter_successful_run(instance, record.name, record.run_id, tags, times, record.log)
        for path in paths:
            path.unlink()
