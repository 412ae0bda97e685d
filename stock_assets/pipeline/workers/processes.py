"""Naming a process so that another can tell later whether it still lives, on this machine or on another."""

from contextlib import suppress

from stock_assets.config.machine import machine_number
from stock_assets.storage.catalog.location import postgres_of
from stock_assets.storage.store import Store


def process_mark(pid: int | None = None) -> str:
    """With its start, as ids are used again. Setting the clock shifts that on some systems, and the boot on others."""
    import psutil

    process = psutil.Process(pid)
    started = process.create_time()
    return f"{process.pid}@{started:.0f}@{started - psutil.boot_time():.0f}@{machine_number()}"


def pid_of(mark: str) -> int:
    return int(mark.partition("@")[0])


def _machine_of(mark: str) -> int:
    return int(mark.rpartition("@")[2])


def is_elsewhere(store: Store, mark: str | None) -> bool:
    """A laptop's name can change with its network, so only a shared home is taken to have other machines."""
    return mark is not None and store.is_shared and _machine_of(mark) != machine_number()


def runs_here(store: Store, mark: str) -> bool:
    import psutil

    with suppress(psutil.Error):
        if not is_elsewhere(store, mark):
            pid = pid_of(mark)
            if psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
                starts = zip(mark.split("@")[1:3], process_mark(pid).split("@")[1:3], strict=True)
                return any(abs(int(then) - int(now)) <= 1 for then, now in starts)
    return False


def is_alive(store: Store, mark: str | None) -> bool:
    """A process on another machine is known by its connection to the catalog."""
    if mark is None:
        return False
    return runs_here(store, mark) or (
        store.is_shared and postgres_of(store.home).is_connected(pid_of(mark), _machine_of(mark))
    )
