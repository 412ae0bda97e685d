"""A worker's part in another step's collection or sweep."""

import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import date
from importlib.metadata import version
from typing import Any

from stock_assets.collector.source import Ask, FetchError, NotThere
from stock_assets.collector.web.answers import Answers
from stock_assets.datasets import dataset_named
from stock_assets.datasets.batches.experience import Experience
from stock_assets.errors import StockAssetsError
from stock_assets.orchestrator.broker import waiting_runs
from stock_assets.orchestrator.platform import Platform
from stock_assets.orchestrator.processes import is_alive
from stock_assets.orchestrator.steps.sharing import Board
from stock_assets.orchestrator.steps.supply import Supply
from stock_assets.orchestrator.steps.work import Work
from stock_assets.studies import study_of

STOCKS_AT_ONCE = 20


class _Enough(Exception):
    """The work is done, its owner has gone, or a run needs this place."""


def help_with(platform: Platform, name: str) -> None:
    board = Board(platform.home.scratch(name))
    if not (re.fullmatch(r"[0-9a-f]+", name) and (about := board.get("task"))):
        return
    # Another release might compute another value.
    if about["release"] != version("stock-assets"):
        raise StockAssetsError(f"This worker does not have release {about['release']}, so it does not help.")

    def require_need() -> None:
        if not board.get("task") or not is_alive(platform.store, about["owner"]) or waiting_runs(platform):
            raise _Enough

    # The owner meets the same error, and reports it.
    with suppress(_Enough, FileNotFoundError, FetchError, StockAssetsError), platform.store.connect() as duck:
        require_need()
        {"collection": _collect, "sweep": _sweep}[about["kind"]](
            Work(platform, duck), board, require_need, **about["task"]
        )


def _collect(work: Work, board: Board, require_need: Callable[[], None], **task: Any) -> None:
    """From the last stock backwards, into the kept answers. At the first failure it leaves the rest to the owner."""
    platform, day = work.platform, date.fromisoformat
    (offer,) = (o for o in Supply(platform, dataset_named(task["dataset"])).all_offers if o.layout == task["layout"])
    horizon = task["horizon"] and (day(task["horizon"][0]), day(task["horizon"][1]))
    answers = Answers(platform.home.path / "answers", task["job"], horizon, task["is_resuming"])

    def fetch(asked: list[str]) -> None:
        # Only the owner knows how far it has slowed down.
        if offer.source.traffic.failed:
            raise _Enough
        with suppress(NotThere):
            symbol, first, last = asked
            answers.fetch(offer, Ask((symbol,), day(first), day(last), platform.calendar, tuple(task["watchlist"])))

    try:
        with ThreadPoolExecutor(offer.source.concurrency) as pool:
            for start in reversed(range(0, len(task["asks"]), STOCKS_AT_ONCE)):
                if board.claim(str(start)):
                    require_need()
                    list(pool.map(fetch, task["asks"][start : start + STOCKS_AT_ONCE]))
    finally:
        counts = {name: getattr(offer.source.traffic, name) for name in ("requests", "failed", "blocks")}
        entry = Experience(offer.source.name, task["dataset"], "asked", f"{platform.clock():%F %T.%f}", **counts)
        platform.note_experience([entry] * bool(entry.requests))


def _sweep(work: Work, board: Board, require_need: Callable[[], None], **task: Any) -> None:
    from stock_assets.analyzer.backtest.sweep import LAST_STAGE
    from stock_assets.orchestrator.steps.studying import Researcher

    def spread(stage: str, pieces: Sequence[Any], compute: Callable[[Any], Any]) -> list[Any]:
        def if_needed(piece: Any) -> Any:
            require_need()
            return compute(piece)

        if stage == LAST_STAGE:
            board.take_part(stage, pieces, if_needed)
            raise _Enough
        return board.spread(stage, pieces, if_needed)

    work.platform = work.platform.with_settings(task["settings"])
    Researcher(task["version"]).find(work, study_of("backtest", task["study"]), spread=spread)
