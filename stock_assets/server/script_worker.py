"""The process in which a script runs. `research/scripts.py` starts it."""

import gc
import os
import threading
import time
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime
from pathlib import Path
from typing import Any

import psutil

from stock_assets.analyzer.trading.account import Account
from stock_assets.analyzer.trading.scripts import backtest, orders
from stock_assets.analyzer.trading.scripts.source import Script
from stock_assets.config.home import Home
from stock_assets.config.studies import Orders, Strategy, study_of
from stock_assets.orchestrator.opening import open_home
from stock_assets.pipeline.workers.worker_process import Json, Progress, serve
from stock_assets.research.scripts import read_tables, write_tables
from stock_assets.storage.reading.reader import Reader
from stock_assets.storage.results.results import plain
from stock_assets.storage.store import Store
from stock_assets.text.caution import UNMEASURED


def _carry_out(home: Home, task: Json, say: Progress) -> Json:
    opened = open_home(home, lambda: datetime.fromisoformat(task["now"]))
    runner = replace(opened.studies(task["as_of"]), settings=opened.settings.overlaid(task["settings"]), say=say)
    if task["trial"]:
        store = Store(home, Path(task["trial"]))
        runner = replace(runner, reader=Reader(store, store.connect()))
    study = study_of(task["kind"], task["options"])
    assert isinstance(study, Strategy) and study.script
    folder = Path(task["folder"])
    inputs: dict[str, Any] = read_tables(folder, task["inputs"])
    script = Script.of_table(study.script, inputs.pop("script"))
    if task["earlier"]:
        day, cash = task["earlier"]
        inputs = {"earlier": (date.fromisoformat(day), Account(cash, **inputs))}

    context, cautions = runner.context(study, task["version"])
    if isinstance(study, Orders):
        findings = orders.run(context, study, script, **inputs)
    else:
        findings = backtest.run(context, study, script)
    return {
        "summary": {name: plain(value) for name, value in findings.summary.items()},
        "dates": [name for name, value in findings.summary.items() if isinstance(value, date)],
        "cautions": [[text, getattr(text, "effect", UNMEASURED)] for text in (*findings.cautions, *cautions)],
        "tables": write_tables(folder, findings.tables),
    }


def _end_with_parent() -> None:
    """Cancelling a study kills the process that asked for it, and a script must not outlive that."""
    parent = psutil.Process().parent()
    with suppress(psutil.Error):
        while parent and parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    os._exit(1)


if __name__ == "__main__":
    # The libraries' objects never die, so searching them for cycles is waste.
    gc.freeze()
    threading.Thread(target=_end_with_parent, daemon=True).start()
    serve(_carry_out)
