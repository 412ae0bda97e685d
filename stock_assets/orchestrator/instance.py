"""The Dagster instance that lives in a home."""

from pathlib import Path

import dagster as dg
from filelock import FileLock

from stock_assets.config.settings import WorkerSettings
from stock_assets.orchestrator import compat
from stock_assets.orchestrator.instance_settings import upgrade_settings
from stock_assets.storage.store import Store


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
    return instance
