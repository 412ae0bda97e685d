"""A worker's part in another step's collection or sweep."""

import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from datetime import date
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from stock_assets.collector.source import FetchError, FetchRequest, NotThere
from stock_assets.collector.web.reply_cache import ReplyCache
from stock_assets.config.home import Home
from stock_assets.config.studies import study_of
from stock_assets.datasets import dataset_named
from stock_assets.datasets.batches.experience import Experience
from stock_assets.orchestrator.opening import open_home
from stock_assets.pipeline.sources import Sources
from stock_assets.pipeline.workers.broker import waiting_runs
from stock_assets.pipeline.workers.processes import is_alive
from stock_assets.pipeline.workers.task_folder import TaskFolder
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

if TYPE_CHECKING:
    from stock_assets.research.runner import StudyRunner

STOCKS_AT_ONCE = 20


class _Enough(Exception):
    """Raised when the work is done, its owner has gone, or a run needs this place."""


def help_with(home: Home, name: str) -> None:
    task_folder = TaskFolder(home.scratch(name))
    if not (re.fullmatch(r"[0-9a-f]+", name) and (about := task_folder.get("task"))):
        return
    # Another release might compute another value.
    if about["release"] != version("stock-assets"):
        raise StockAssetsError(
            Message("This worker does not have release {release}, so it does not help.", release=about["release"])
        )
    opened = open_home(home)
    task = about["task"]

    def require_need() -> None:
        is_wanted = task_folder.get("task") and is_alive(opened.store, about["owner"])
        if not is_wanted or waiting_runs(home, opened.settings.workers):
            raise _Enough

    # The owner meets the same error, and reports it.
    with suppress(_Enough, FileNotFoundError, FetchError, StockAssetsError), opened:
        require_need()
        if about["kind"] == "collection":
            _collect(opened.sources, task_folder, require_need, task)
        else:
            _sweep(opened.studies(task["version"]), task_folder, require_need, task)


def _collect(sources: Sources, task_folder: TaskFolder, require_need: Callable[[], None], task: dict[str, Any]) -> None:
    """Fills the reply cache from the last stock backwards. At the first failure it leaves the rest to the owner."""
    clock = sources.clock
    day = date.fromisoformat
    feeds = sources.feeds(dataset_named(task["dataset"]))
    (source_feed,) = (ranked for ranked in feeds.all_ranked if ranked.layout == task["layout"])
    horizon = task["horizon"] and (day(task["horizon"][0]), day(task["horizon"][1]))
    replies = ReplyCache(sources.store.home.path / "answers", task["job"], horizon, task["is_resuming"])

    def fetch(asked: list[str]) -> None:
        # Only the owner knows how far it has slowed down.
        if source_feed.source.traffic.failed:
            raise _Enough
        with suppress(NotThere):
            symbol, first, last = asked
            replies.fetch(
                source_feed, FetchRequest((symbol,), day(first), day(last), clock.calendar, tuple(task["watchlist"]))
            )

    try:
        with ThreadPoolExecutor(source_feed.source.concurrency) as pool:
            for start in reversed(range(0, len(task["requests"]), STOCKS_AT_ONCE)):
                if task_folder.claim(str(start)):
                    require_need()
                    list(pool.map(fetch, task["requests"][start : start + STOCKS_AT_ONCE]))
    finally:
        counts = {name: getattr(source_feed.source.traffic, name) for name in ("requests", "failed", "blocks")}
        entry = Experience(source_feed.source.name, task["dataset"], "asked", f"{clock.now():%F %T.%f}", **counts)
        sources.note_experience([entry] if entry.requests else [])


def _sweep(
    runner: "StudyRunner", task_folder: TaskFolder, require_need: Callable[[], None], task: dict[str, Any]
) -> None:
    from stock_assets.analyzer.trading.sweep import LAST_STAGE

    def spread(stage: str, pieces: Sequence[Any], compute: Callable[[Any], Any]) -> list[Any]:
        def if_needed(piece: Any) -> Any:
            require_need()
            return compute(piece)

        if stage == LAST_STAGE:
            task_folder.take_part(stage, pieces, if_needed)
            raise _Enough
        return task_folder.spread(stage, pieces, if_needed)

    runner = replace(runner, settings=runner.settings.overlaid(task["settings"]))
    runner.find(study_of("backtest", task["study"]), spread=spread)
