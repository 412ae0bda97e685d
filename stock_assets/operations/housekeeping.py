"""Keeping the store sound and small."""

from stock_assets.datasets import security_list
from stock_assets.operations.repair import repair
from stock_assets.pipeline.analysis import AnalysisStage
from stock_assets.pipeline.cleaning import CleaningStage
from stock_assets.pipeline.point_in_time import is_history_reachable
from stock_assets.storage.maintenance.compaction import compact
from stock_assets.storage.maintenance.integrity import move_back, suspects, verify
from stock_assets.storage.maintenance.retention import clear_orphans, prune, sweep
from stock_assets.storage.reading.views import publish_views
from stock_assets.storage.results import result_files
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message, counted

_UNNOTED_LISTS = """SELECT day FROM verdicts
    WHERE dataset = 'stock_list' AND state = 'published' AND detail LIKE '%"coverage"%' AND day > $today::DATE - 30
        AND NOT EXISTS (FROM stock_history WHERE verdicts.day BETWEEN first_day AND last_day)
    ORDER BY day"""


def _note_lists(cleaning: CleaningStage) -> None:
    """Adds to `stock_history` the stock lists that were collected while that table could not be reached."""
    if is_history_reachable(cleaning.reader.store):
        for day in cleaning.reader.query(_UNNOTED_LISTS, {"today": cleaning.clock.today})["day"].to_pylist():
            cleaning.writer.commit(cleaning.clean_stored(security_list(), [day]))


def keep_house(cleaning: CleaningStage, analysis: AnalysisStage) -> None:
    store = cleaning.reader.store
    retention = cleaning.settings.retention
    now = cleaning.clock.now()
    progress = cleaning.progress
    progress.working_as("storage")
    try:
        store.require_folder()
    except OSError as error:
        raise StockAssetsError(Message("Housekeeping must wait: {error}.", error=error)) from None
    # These come first, because they make room on a full disk.
    store.cache.prune()
    sweep(store, now)
    progress.say(
        Message(
            "Removed {files} that stopped writers had left",
            files=counted("{count:,} file", "{count:,} files", clear_orphans(store)),
        )
    )
    move_back(store)
    damaged = verify(store, suspects(store), progress.counter(Message("Checking files")))
    if damaged:
        progress.say(Message("Damaged: {damaged}", damaged=", ".join(segment.name for segment in damaged)))
        repair(cleaning, analysis)
    _note_lists(cleaning)
    if retention.result_days:
        old = result_files.older_than(store, now, retention.result_days)
        result_files.delete(store, old)
        progress.say(
            Message("Deleted {results}", results=counted("{count:,} old result", "{count:,} old results", len(old)))
        )
    prune(store, now, retention.version_days, retention.raw_days)
    for name in store.catalog.datasets(store.catalog.version()):
        compact(store, cleaning.reader.duck, store.dataset_of(name), now)
    publish_views(store)
