"""Keeping the store sound and small."""

from stock_assets.datasets import stored_dataset
from stock_assets.errors import StockAssetsError
from stock_assets.orchestrator.steps.mending import repair
from stock_assets.orchestrator.steps.work import Work
from stock_assets.storage.compaction import compact
from stock_assets.storage.integrity import move_back, suspects, verify
from stock_assets.storage.retention import clear_orphans, prune, sweep
from stock_assets.storage.views import publish_views


def keep_house(work: Work) -> None:
    store, kept, now = work.platform.store, work.platform.settings.retention, work.platform.clock()
    work.pulse.agent = "storage"
    try:
        store.require_folder()
    except OSError as error:
        raise StockAssetsError(f"Housekeeping must wait: {error}.") from None
    # These come first, because they make room on a full disk.
    sweep(store, now)
    work.say(f"Removed {clear_orphans(store):,} files that stopped writers had left")
    move_back(store)
    if damaged := verify(store, suspects(store), work.progress("Checking files")):
        work.say(f"Damaged: {', '.join(segment.name for segment in damaged)}")
        repair(work)
    prune(store, now, kept.version_days, kept.raw_days)
    for name in store.catalog.datasets(store.catalog.version()):
        compact(store, work.duck, stored_dataset(name), now)
    publish_views(store)
