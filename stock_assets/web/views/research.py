"""Research: the forms, and the jobs that they start."""

import time
from typing import Any
from urllib.parse import urlencode

from starlette.datastructures import QueryParams
from starlette.responses import JSONResponse, RedirectResponse, Response

from stock_assets.analyzer.requirements import nodes_of
from stock_assets.config.studies import KINDS
from stock_assets.config.studies.typed import as_typed
from stock_assets.reports.labels import WORDS
from stock_assets.reports.page import Block, Page
from stock_assets.research.naming import name_study
from stock_assets.storage.results import results
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message, translated
from stock_assets.web.forms import EXAMPLES, FORMS, inputs_of, options_of
from stock_assets.web.views.asking import answer_page
from stock_assets.web.workbench import PRIVATE, PageRequest

# A study that ends within this time goes straight to its result. A longer address than this may be refused.
QUICK_SECONDS = 1.5
LONGEST_ADDRESS = 30_000


def form_link(kind: str, options: dict[str, Any]) -> str:
    public = {name: value for name, value in options.items() if name not in PRIVATE}
    link = f"/research/{kind}?{urlencode(as_typed(KINDS[kind], public))}"
    return link if len(link) < LONGEST_ADDRESS else f"/research/{kind}"


def _kind(request: PageRequest) -> str:
    kind = request.named.get("kind", "screen")
    if kind not in FORMS:
        raise StockAssetsError(Message("`kind` must be one of {forms}.", forms=", ".join(FORMS)))
    return str(kind)


def _with_account(request: PageRequest) -> QueryParams:
    """Returns the options for a form. A link names the job or the result that has the holdings, and never has them."""
    parameters = request.given
    store = request.opened.store
    if "job" in parameters:
        account = {
            "holdings": request.workbench.jobs.get(parameters["job"]).task.get("options", {}).get("holdings", "")
        }
    elif "result" in parameters:
        saved = results.load(store, parameters["result"])
        held = results.read_table(store, saved, "given_holdings").to_pandas()
        account = as_typed(
            KINDS[saved.kind],
            {"holdings": held.to_csv(index=False, lineterminator="\n"), "cash": saved.parameters["cash"]},
        )
    else:
        return parameters
    return QueryParams([*parameters.multi_items(), *account.items()])


def form(request: PageRequest, error: str = "", notice: str = "") -> Page:
    kind = _kind(request)
    key = KINDS[_kind(request)].settings_key
    inputs = inputs_of(kind, _with_account(request))
    named = request.opened.settings.studies.get(key, {})
    values = {
        "kind": kind,
        "kinds": list(FORMS),
        "main": inputs[: len(KINDS[kind].main_options)],
        "more": inputs[len(KINDS[kind].main_options) :],
        "examples": {title: form_link(kind, options) for title, options in EXAMPLES[kind].items()},
        "named": {name: form_link(kind, {KINDS[kind].subjects[0]: name}) for name in named},
        "can_be_named": bool(key) and not KINDS[kind].is_for_an_account,
        "error": error,
        "notice": notice,
    }
    return Page(WORDS[kind], 0, above=[Block("form.html", values)])


def started(request: PageRequest, title: str, task: dict[str, Any], back: str) -> Response:
    job = request.workbench.jobs.start(title, task, back)
    if "holdings" in task.get("options", {}):
        job.back += f"{'&' if '?' in back else '?'}job={job.id}"
    job.ended.wait(QUICK_SECONDS)
    result = (job.outcome or {}).get("result")
    return RedirectResponse(f"/results/{result}" if result else f"/jobs/{job.id}", 303)


def submit(request: PageRequest) -> Page | Response:
    """A slip is told at once, beside the form, before any bar is loaded."""
    kind = _kind(request)
    opened = request.opened
    inputs = inputs_of(kind, request.given)
    try:
        options = options_of(kind, inputs)
        study = opened.settings.study(kind, {name: value for name, value in options.items() if name != "holdings"})[0]
        nodes_of(study, opened.settings)
        if "save" in request.given and study.settings_key and not study.is_for_an_account:
            name = request.given.get("name", "").strip()
            name_study(opened.store, opened.settings, study, name)
            return form(
                request,
                notice=Message(
                    "It is saved in config.json. Under `up`, it is now the asset {settings_key}/{name}.",
                    settings_key=study.settings_key,
                    name=name,
                ),
            )
    except StockAssetsError as error:
        return form(request, str(error))
    typed = {field.name: field.value for field in inputs if field.value}
    return started(request, WORDS[kind], {"kind": kind, "options": options}, form_link(kind, typed))


def job(request: PageRequest) -> Page | Response:
    started_job = request.workbench.jobs.get(request.named["id"])
    outcome = started_job.outcome
    seconds = round(time.monotonic() - started_job.started)
    if "poll" in request.given:
        progress = translated(started_job.progress, request.language)
        return JSONResponse({"has_ended": started_job.ended.wait(1), "progress": progress, "seconds": seconds})
    if outcome and "result" in outcome:
        return RedirectResponse(f"/results/{outcome['result']}", 303)
    if outcome and "answer" in outcome:
        return answer_page(outcome["answer"])
    return Page(started_job.title, 0, above=[Block("job.html", {"job": started_job, "seconds": seconds})])


def cancel(request: PageRequest) -> Response:
    started_job = request.workbench.jobs.get(request.named["id"])
    request.workbench.jobs.cancel(started_job)
    return RedirectResponse(f"/jobs/{started_job.id}", 303)
