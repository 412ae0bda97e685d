"""Keeping the store sound and small."""

from stock_assets.datasets import stored_dataset
from stock_assets.errors import StockAssetsError
from stock_assets.orchestrator.steps.cleaning import clean_stored
from stock_assets.orchestrator.steps.history import is_history_reachable
from stock_assets.orchestrator.steps.mending import repair
from stock_assets.orchestrator.steps.work import Work
from stock_assets.storage.compaction import compact
from stock_assets.storage.integrity import move_back, suspects, verify
from stock_assets.storage.retention import clear_orphans, prune, sweep
from stock_assets.storage.views import publish_views

_UNNOTED_LISTS = """SELECT day FROM verdicts
    WHERE dataset = 'stock_list' AND state = 'published' AND detail LIKE '%"coverage"%' AND day > $today::DATE - 30
        AND NOT EXISTS (FROM stock_history WHERE verdicts.day BETWEEN first_day AND last_day)
    ORDER BY day"""


def _note_lists(work: Work) -> None:
    """Those that were collected while their history could not be reached."""
    if is_history_reachable(work.platform):
        for day in work.reader()(_UNNOTED_LISTS, {"today": work.platform.clock().date()})["day"].to_pylist():
            version = work.platform.store.catalog.version()
            work.commit(clean_stored(work, stored_dataset("stock_list"), [day], version))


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
    _note_lists(work)
    prune(store, now, kept.version_days, kept.raw_days)
    for name in store.catalog.datasets(store.catalog.version()):
        compact(store, work.duck, stored_dataset(name), now)
    publish_views(store)
