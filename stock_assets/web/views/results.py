"""Results: all that were saved, one of them, and several side by side."""

import numpy as np
import pyarrow as pa
from starlette.responses import RedirectResponse, Response

from stock_assets.config.studies import KINDS, Study
from stock_assets.config.studies.typed import as_typed
from stock_assets.reports.figures import figure, line
from stock_assets.reports.labels import WORDS
from stock_assets.reports.numbers import formatter
from stock_assets.reports.page import Block, Page
from stock_assets.reports.pages import result_page, subject_of
from stock_assets.reports.tables import label_of
from stock_assets.research.side_by_side import inputs_of
from stock_assets.storage.results import results
from stock_assets.storage.results.result_files import PAPER_DAY
from stock_assets.storage.results.results import SavedResult
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message
from stock_assets.web.forms import FORMS
from stock_assets.web.views.research import form_link, started
from stock_assets.web.workbench import PageRequest

MOST_COMPARED = 8
_KEY_FIGURES = (
    "day",
    "hits",
    "annual_return_pct",
    "sharpe",
    "max_drawdown_pct",
    "ic_mean",
    "icir",
    "discoveries",
    "sales",
    "purchases",
    "total_return_pct",
    "changes",
)


def _given(saved: SavedResult) -> dict[str, object]:
    """Returns the options that do not have their default value."""
    if saved.kind not in KINDS:
        return {}
    fields = KINDS[saved.kind].model_fields
    options = saved.parameters
    return {name: value for name, value in options.items() if name in fields and value != fields[name].default}


def _can_rerun(saved: SavedResult) -> bool:
    """A model of the user's own class is not saved."""
    if saved.kind not in FORMS or KINDS[saved.kind].is_for_an_account:
        return False
    return bool(saved.parameters.get("model") != "own")


def _written(name: str, value: object, language: str) -> str | None:
    return None if value is None else formatter(name, pa.array([value]), language)(value)


def listing(request: PageRequest) -> Page:
    store = request.opened.store
    text = request.given.get("q", "").strip()
    rows = []
    times = results.times_of(store)
    kind = request.given.get("kind", "")
    listed = [saved for saved in results.all_results(store) if saved.kind != PAPER_DAY]
    for saved in (saved for saved in listed if kind in ("", saved.kind)):
        about = subject_of(saved)
        options = as_typed(KINDS[saved.kind], _given(saved)) if saved.kind in KINDS else {}
        options_text = ", ".join(f"{name}={value}" for name, value in options.items() if value != about)
        if text.lower() in f"{saved.id} {about} {options_text}".lower():
            named = [name for name in _KEY_FIGURES if saved.summary.get(name) is not None][:3]
            figures = " · ".join(
                f"{label_of(name, request.language)[0]} {_written(name, saved.summary[name], request.language)}"
                for name in named
            )
            rows.append(
                {
                    "id": saved.id,
                    "saved_at": times.get(saved.id, "")[:16].replace("T", " "),
                    "kind": saved.kind,
                    "subject": about[:200],
                    "options": options_text[:300],
                    "figures": figures,
                    "version": saved.version,
                }
            )
    values = {"text": text, "kind": kind, "kinds": sorted({saved.kind for saved in listed})}
    page = Page(
        Message("Results"),
        0,
        tables={Message("Saved results"): pa.Table.from_pylist(rows)},
        above=[Block("results.html", values)],
    )
    page.if_empty[Message("Saved results")] = (
        Message("Nothing matches. Clear the search.")
        if listed
        else Message("Nothing is saved yet. Start a study under Research.")
    )
    return page


def result(request: PageRequest) -> Page:
    saved = results.load(request.opened.store, request.named["id"])
    page = result_page(request.opened.store, saved)
    needs_more_than_a_form = {"weights", "signal", "script"} & set(saved.tables)
    options = _given(saved)
    if "given_holdings" in saved.tables:
        # Without them, the form would give the orders of an empty account.
        options |= {"result": saved.id, "cash": None}
    values = {
        "saved": saved,
        "edit": form_link(saved.kind, options) if saved.kind in FORMS and not needs_more_than_a_form else None,
        "can_rerun": _can_rerun(saved),
        "is_record": saved.kind.startswith("paper"),
    }
    page.above.append(Block("result_actions.html", values))
    return page


def rename(request: PageRequest) -> Response:
    saved = results.load(request.opened.store, request.named["id"])
    results.rename(request.opened.store, saved, request.given.get("name", ""))
    return RedirectResponse(f"/results/{saved.id}", 303)


def rerun(request: PageRequest) -> Response:
    saved = results.load(request.opened.store, request.named["id"])
    if not _can_rerun(saved):
        raise StockAssetsError(Message("{id} is no study.", id=saved.id))
    return started(request, WORDS[saved.kind], {"rerun": saved.id}, f"/results/{saved.id}")


def _chosen(request: PageRequest) -> list[SavedResult]:
    return [results.load(request.opened.store, identity) for identity in dict.fromkeys(request.given.getlist("id"))]


def delete(request: PageRequest) -> Response:
    results.delete(request.opened.store, _chosen(request))
    return RedirectResponse("/results", 303)


def comparison(request: PageRequest) -> Page:
    store = request.opened.store
    chosen = _chosen(request)
    language = request.language
    if not 2 <= len(chosen) <= MOST_COMPARED or len({saved.kind for saved in chosen}) > 1:
        raise StockAssetsError(
            Message("Tick from 2 to {most_compared} results of one kind to compare them.", most_compared=MOST_COMPARED)
        )
    names = [f"{chr(ord('A') + place)} {subject_of(saved)[:24]}" for place, saved in enumerate(chosen)]
    page = Page(Message("Comparison"), 0)
    inputs = [as_typed(KINDS.get(saved.kind, Study), inputs_of(saved)) for saved in chosen]

    def side_by_side(keys: list[str], cells: list[list[str | None]]) -> pa.Table:
        return pa.table({"item": [label_of(key, language)[0] for key in keys], **dict(zip(names, cells, strict=True))})

    keys = [
        key
        for key in {key: None for options in inputs for key in options}
        if len({options.get(key) for options in inputs}) > 1
    ]
    page.tables[Message("What differs")] = side_by_side(
        keys, [[options.get(key) for key in keys] for options in inputs]
    )
    keys = list({key: None for saved in chosen for key in saved.summary})
    page.tables[Message("Figures")] = side_by_side(
        keys, [[_written(key, saved.summary.get(key), language) for key in keys] for saved in chosen]
    )
    page.tables[Message("The results")] = pa.table({"subject": names, "id": [saved.id for saved in chosen]})
    page.cautions = [caution for saved in chosen for caution in saved.cautions]
    if "equity" in chosen[0].tables:
        curves = dict(zip(names, (results.read_table(store, saved, "equity") for saved in chosen), strict=True))
        growth = (
            line(name, t["trade_date"], 100 * (np.asarray(t["equity"]) / t["equity"][0].as_py() - 1))
            for name, t in curves.items()
        )
        falls = (line(name, t["trade_date"], -np.asarray(t["drawdown_pct"])) for name, t in curves.items())
        page.figures = [
            figure(Message("Return since each one's start, in percent"), *growth, is_wide=True, height=340),
            figure(Message("Drawdown, in percent"), *falls, is_wide=True),
        ]
    elif "ic" in chosen[0].tables:
        daily = dict(zip(names, (results.read_table(store, saved, "ic") for saved in chosen), strict=True))
        summed = (
            line(name, t["trade_date"], np.nancumsum(t[next(c for c in t.column_names if c.startswith("ic"))]))
            for name, t in daily.items()
        )
        page.figures = [figure(Message("Rank IC, summed over the days"), *summed, is_wide=True, height=340)]
    return page
