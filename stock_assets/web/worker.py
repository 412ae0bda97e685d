"""The process that does the workbench's long work. It reads a task a line, and writes progress and outcome."""

import json
import signal
import sys
import traceback
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from stock_assets.config.home import Home
from stock_assets.errors import StockAssetsError
from stock_assets.jsontext import to_json
from stock_assets.open_home import OpenHome
from stock_assets.pipes import private_pipes
from stock_assets.research.rerun import SavedStudy
from stock_assets.research.runner import MarketCache
from stock_assets.storage import results
from stock_assets.storage.failures import READ_ONLY, store_errors


def _study(opened: OpenHome, loaded: MarketCache, kind: str, options: dict[str, Any]) -> results.SavedResult:
    runner = opened.studies(None, loaded)
    if kind not in ("backtest", "orders"):
        return opened.run_study(runner, *opened.settings.study(kind, options))
    if not (pasted := options.pop("holdings", None)):
        return opened.run_strategy(runner, kind, options)
    with TemporaryDirectory() as folder:
        (file := Path(folder, "holdings.txt")).write_text(pasted, encoding="utf-8", newline="")
        try:
            return opened.run_strategy(runner, kind, options, holdings=file)
        except StockAssetsError as error:
            raise StockAssetsError(str(error).replace(str(file), "What was given")) from None


def _rerun(opened: OpenHome, loaded: MarketCache, identity: str) -> results.SavedResult:
    """Runs a saved study again with the settings that it had, through the newest day."""
    saved = results.load(opened.store, identity)
    again = SavedStudy.of(opened.store, saved, **{"date" if saved.kind == "screen" else "end": None})
    runner = replace(opened.studies(None, loaded), settings=opened.settings.overlaid(again.settings))
    return opened.run_study(runner, again.study, saved.name, **again.extras)


def _answer(opened: OpenHome, question: str) -> dict[str, Any]:
    from stock_assets.assistant.chat import Chat, Step

    steps = list[Step]()
    words = Chat(opened.store, opened.settings, opened.clock).ask(question, steps.append)
    return {"question": question, "words": words, "steps": list(map(asdict, steps))}


def _carry_out(home: Home, loaded: MarketCache, task: dict[str, Any], say: Callable[[str], None]) -> dict[str, Any]:
    # The home stays open, because a market that is kept reads further fields through its connection.
    opened = OpenHome(home)
    opened.progress.say = say
    if "question" in task:
        say("Asking the model")
        return {"answer": _answer(opened, task["question"])}
    if home.is_read_only:
        raise StockAssetsError(READ_ONLY)
    say(
        "Computing"
        if loaded
        else "Loading the bars. The first study also compiles its code, which takes up to a minute"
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


def main() -> None:
    # Ctrl-C is for the server, which then ends this process.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    home = Home(Path(sys.argv[1]))
    tasks, replies = private_pipes()
    loaded: MarketCache = {}

    def reply(**said: Any) -> None:
        replies.write(json.dumps(json.loads(to_json(said))).encode() + b"\n")
        replies.flush()

    for line in tasks:
        try:
            with store_errors():
                reply(**_carry_out(home, loaded, json.loads(line), lambda text: reply(progress=text)))
        except StockAssetsError as error:
            reply(error=str(error))
        except Exception:
            traceback.print_exc()
            reply(error="This is a fault of the program. The terminal that runs it has the details.")


if __name__ == "__main__":
    main()
