"""The process that does the workbench's long work."""

from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from stock_assets.collector.files.holdings import PastedFile
from stock_assets.config.home import Home
from stock_assets.config.studies import KINDS
from stock_assets.operations.open_home import OpenHome
from stock_assets.orchestrator.opening import open_home
from stock_assets.pipeline.workers.worker_process import serve
from stock_assets.research.requests import Request, request_for
from stock_assets.research.rerun import SavedStudy
from stock_assets.research.runner import MarketCache
from stock_assets.research.studies import run
from stock_assets.storage.failures import READ_ONLY
from stock_assets.storage.results import results
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message


def _study(opened: OpenHome, loaded: MarketCache, kind: str, options: dict[str, Any]) -> results.SavedResult:
    runner = opened.studies(None, loaded)
    pasted = options.pop("holdings", None)
    if not pasted:
        return run(runner, opened.writer, request_for(runner, kind, options))
    with TemporaryDirectory() as folder:
        file = Path(folder, "holdings.txt")
        file.write_text(pasted, encoding="utf-8", newline="")
        request = request_for(runner, kind, options, holdings=PastedFile(file))
    return run(runner, opened.writer, request)


def _rerun(opened: OpenHome, loaded: MarketCache, identity: str) -> results.SavedResult:
    """Runs a saved study again with the settings that it had, through the newest day."""
    saved = results.load(opened.store, identity)
    again = SavedStudy.of(opened.store, saved, **{KINDS[saved.kind].last_day_option: None})
    runner = replace(opened.studies(None, loaded), settings=opened.settings.overlaid(again.settings))
    return run(runner, opened.writer, Request(again.study, saved.name, again.extras))


def _answer(opened: OpenHome, question: str) -> dict[str, Any]:
    from stock_assets.assistant.chat import Chat, Step

    steps = list[Step]()
    words = Chat(opened.store, opened.settings, opened.clock).ask(question, steps.append)
    return {"question": question, "words": words, "steps": list(map(asdict, steps))}


def _carry_out(loaded: MarketCache, home: Home, task: dict[str, Any], say: Callable[[str], None]) -> dict[str, Any]:
    # The home stays open, because a market that is kept reads further fields through its connection.
    opened = open_home(home)
    opened.progress.say = say
    if "question" in task:
        say(Message("Asking the model"))
        return {"answer": _answer(opened, task["question"])}
    if home.is_read_only:
        raise StockAssetsError(READ_ONLY)
    say(
        Message("Computing")
        if loaded
        else Message("Loading the bars. The first study also compiles its code, which takes up to a minute")
    )
    if "impact" in task:
        from stock_assets.corrections.impact import impact

        return {"result": impact(opened.analysis, task["impact"]).id}
    saved = (
        _rerun(opened, loaded, task["rerun"])
        if "rerun" in task
        else _study(opened, loaded, task["kind"], task["options"])
    )
    return {"result": saved.id}


if __name__ == "__main__":
    serve(partial(_carry_out, {}))
