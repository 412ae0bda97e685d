"""A store in which anything can be tried, and from which nothing remains."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from stock_assets.storage.maintenance.integrity import segments_in_use
from stock_assets.storage.store import Store


@contextmanager
def trial_of(store: Store) -> Iterator[Store]:
    """Yields a trial store, which has a copy of the catalog and shares the real store's segments.

    It must therefore not be compacted, pruned or swept.
    """
    folder = store.home.scratch()
    folder.mkdir()
    try:
        store.catalog.database.copy_to(folder / "catalog.db")
        trial = Store(store.home, folder)
        with trial.catalog.reading() as connection:
            shared = {name for (name,) in connection.execute("SELECT name FROM segments")}
        try:
            yield trial
        finally:
            for segment in segments_in_use(trial):
                if segment.name not in shared:
                    store.engines[segment.engine].delete(segment.name)
    finally:
        # Windows keeps a cached file while it is mapped. Housekeeping clears away what is left.
        shutil.rmtree(folder, ignore_errors=True)
