"""Asking a model about the store."""

from contextlib import suppress
from typing import Any

import pyarrow as pa
from starlette.responses import RedirectResponse, Response

from stock_assets.config.home import Home
from stock_assets.reports.page import Block, Page
from stock_assets.storage.engines.json import read_config
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.json import to_json
from stock_assets.text.messages import Message
from stock_assets.web.workbench import PageRequest


def is_set_up(home: Home) -> bool:
    with suppress(StockAssetsError, AttributeError):
        return bool(read_config(home.config).get("assistant", {}).get("model"))
    return False


def form(request: PageRequest) -> Page:
    if not is_set_up(request.workbench.home):
        raise StockAssetsError(
            Message("No model is set. Give `assistant.base_url` and `assistant.model` in config.json.")
        )
    return Page(Message("Ask"), 0, above=[Block("ask.html", {"question": "", "words": None, "calls": []})])


def ask(request: PageRequest) -> Response:
    job = request.workbench.jobs.start(Message("Ask"), {"question": request.given.get("question", "")}, "/ask")
    return RedirectResponse(f"/jobs/{job.id}", 303)


def _column(values: list[Any]) -> pa.Array:
    is_plain = all(type(value) in (int, float) or value is None for value in values)
    return pa.array(values if is_plain else [None if value is None else str(value) for value in values])


def answer_page(answer: dict[str, Any]) -> Page:
    """The tables are the queries' own results, and only the words are the model's."""
    page = Page(Message("Ask"), 0)
    calls: list[str] = []
    cautions: list[str] = []
    for step in (step for step in answer["steps"] if "rows" in step["answer"] and step["tool"] != "describe_tables"):
        step_answer = step["answer"]
        calls.append(f"{step['tool']} {to_json(step['arguments'])}")
        columns = {
            name: _column([row[place] for row in step_answer["rows"]])
            for place, name in enumerate(step_answer["columns"])
        }
        page.tables[Message("Rows of query {count}", count=len(calls))] = pa.table(columns)
        page.version = step_answer["version"]
        cautions += filter(None, (step_answer["cut_short"], *step_answer["cautions"]))
    page.cautions = (
        cautions if calls else [Message("The model read no data for this answer, so do not trust any figure in it.")]
    )
    page.above = [Block("ask.html", {"question": answer["question"], "words": answer["words"], "calls": calls})]
    return page
