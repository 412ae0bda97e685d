"""The workbench's addresses, and how a view's page becomes a response."""

import io
import logging
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import quote

import pyarrow as pa
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.responses import (
    FileResponse,
    HTMLResponse,
    PlainTextResponse,
    RedirectResponse,
    Response,
    StreamingResponse,
)
from starlette.routing import Route

from stock_assets.reports.page import Block, Page
from stock_assets.reports.rendering import render, static_file
from stock_assets.reports.tables import ROWS_A_PAGE, Shown, key_of, shown
from stock_assets.storage.engines.json import read_config
from stock_assets.storage.failures import store_errors
from stock_assets.text.csv import write_csv
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.language import CHINESE, ENGLISH, language_of
from stock_assets.text.messages import Message
from stock_assets.web.guard import HEADERS, SESSION_COOKIE, Guard
from stock_assets.web.views import asking, data, formulas, research, results, security, today
from stock_assets.web.workbench import PageRequest, Workbench

log = logging.getLogger(__name__)
View = Callable[[PageRequest], Page | Response]
MOST_BYTES = 1_000_000
LANGUAGE_COOKIE = "stock_assets_language"
A_YEAR = 365 * 86_400
CELLS_AT_ONCE = 500_000
_PAGES: dict[str, View] = {
    "/": today.today,
    "/search": security.search,
    "/suggestions": security.suggestions,
    "/security/{symbol}": security.security,
    "/explain/{subject}/{day}": security.explanation,
    "/research": research.form,
    "/research/{kind}": research.form,
    "/formula/words": formulas.words,
    "/jobs/{id}": research.job,
    "/results": results.listing,
    "/results/{id}": results.result,
    "/compare": results.comparison,
    "/data": data.datasets,
    "/data/{name}": data.dataset,
    "/versions/{number:int}": data.version,
    "/ask": asking.form,
}
_ACTIONS: dict[str, View] = {
    "/research/{kind}": research.submit,
    "/formula/check": formulas.check,
    "/jobs/{id}/cancel": research.cancel,
    "/results/{id}/rename": results.rename,
    "/results/{id}/rerun": results.rerun,
    "/results/delete": results.delete,
    "/versions/{number:int}/impact": data.impact,
    "/ask": asking.ask,
}
_STATIC = {name: static_file(name) for name in ("plotly.min.js", "page.js", "page.css")}
_STATIC |= {path.name: path for path in (Path(__file__).parent / "static").iterdir()}


def _table(page_request: PageRequest, page: Page, title: str) -> Shown:
    parameters = page_request.given if page_request.given.get("table") == key_of(title) else QueryParams()
    first = parameters.get("first", "")[:9]
    return shown(
        title,
        page,
        page_request.language,
        ROWS_A_PAGE,
        int(first) if first.isdecimal() else 0,
        parameters.get("sort"),
        parameters.get("descending") == "1",
    )


def _download(table: pa.Table, name: str) -> Response:
    """A download's headers are the columns' own names in any language."""
    disposition = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name)}.csv"}
    return StreamingResponse(_in_pieces(table), headers=disposition, media_type="text/csv")


def _in_pieces(table: pa.Table) -> Iterator[str]:
    """A correlation matrix has tens of millions of cells, which are never all held as text."""
    rows_at_once = max(1, CELLS_AT_ONCE // max(1, table.num_columns))
    for first in range(0, max(1, table.num_rows), rows_at_once):
        columns = map(_plain_cells, table.slice(first, rows_at_once).columns)
        text = io.StringIO()
        write_csv(text, None if first else table.column_names, zip(*columns, strict=True), for_excel=True)
        yield text.getvalue()


def _plain_cells(column: pa.ChunkedArray) -> list[object]:
    cells = list(column.to_pylist())
    if not pa.types.is_list(column.type):
        return cells
    return [" ".join(stock["symbol"] for stock in cell or ()) for cell in cells]


def _html(page_request: PageRequest, page: Page, status: int = 200) -> Response:
    titles = {key_of(title): title for title in page.tables}
    name = page_request.given.get("download")
    if name in titles:
        return _download(page.tables[titles[name]], name)
    only = page_request.given.get("only")
    tables = [_table(page_request, page, title) for key, title in titles.items() if only in (None, key)]
    workbench = page_request.workbench
    values = {
        "tables": tables,
        "address": page_request.address,
        "path": page_request.path,
        "ui_url": workbench.ui_url,
        "is_served": True,
    }
    values |= {
        "is_synthetic": workbench.home.is_synthetic,
        "can_ask": asking.is_set_up(workbench.home),
        "running": workbench.jobs.unfinished(),
    }
    return HTMLResponse(
        render("table.html" if only else "workbench.html", page, page_request.language, (str(__package__),), **values),
        status,
    )


def _failure(page_request: PageRequest, title: str, message: str, status: int) -> Response:
    return _html(page_request, Page(title, 0, above=[Block("failure.html", {"message": message})]), status)


def _respond(view: View, page_request: PageRequest) -> Response:
    with closing(page_request):
        try:
            with store_errors():
                shown = view(page_request)
            return _html(page_request, shown) if isinstance(shown, Page) else shown
        except StockAssetsError as error:
            return _failure(page_request, Message("That did not work"), str(error), 400)
        except Exception:
            log.exception("The workbench failed at %s", page_request.path)
            return _failure(
                page_request,
                Message("That did not work"),
                Message("This is a fault of the program. The terminal that runs it has the details."),
                500,
            )


def _language(request: Request, workbench: Workbench) -> str:
    """The switch goes before the setting, and that before the browser."""
    chosen = [request.query_params.get("language"), request.cookies.get(LANGUAGE_COOKIE)]
    with suppress(StockAssetsError):
        chosen.append(read_config(workbench.home.config).get("language"))
    return next(
        (code for code in chosen if code in (CHINESE, ENGLISH)), language_of(request.headers.get("accept-language"))
    )


async def _form(request: Request) -> QueryParams | None:
    body = b""
    async for chunk in request.stream():
        body = body + chunk
        if len(body) > MOST_BYTES:
            return None
    return QueryParams(body)


def application(workbench: Workbench, guard: Guard) -> Starlette:
    def login(page_request: PageRequest) -> Page | Response:
        message = ""
        if "password" in page_request.given and page_request.is_posted and page_request.path == "/login":
            try:
                response = RedirectResponse("/", 303)
                session = guard.session_for(page_request.given["password"])
                response.set_cookie(SESSION_COOKIE, session, httponly=True, secure=guard.scheme == "https")
                return response
            except StockAssetsError as error:
                message = str(error)
        page = Page(Message("Sign in"), 0, above=[Block("login.html", {"message": message})])
        return HTMLResponse(
            render(
                "bare.html",
                page,
                page_request.language,
                (str(__package__),),
                is_synthetic=False,
                is_served=True,
                tables=[],
            ),
            401,
        )

    def endpoint(view: View) -> Callable[..., object]:
        async def handle(request: Request) -> Response:
            if not guard.allows(request):
                return PlainTextResponse(Message("Forbidden"), 403)
            parameters = await _form(request) if request.method == "POST" else request.query_params
            if parameters is None:
                return PlainTextResponse(Message("Too large"), 413)
            path = quote("/" + request.url.path.lstrip("/\\"))
            parameters = QueryParams([(name, value) for name, value in parameters.multi_items() if name != "language"])
            language = _language(request, workbench)
            page_request = PageRequest(
                workbench, path, request.path_params, parameters, language, request.method == "POST"
            )
            response = await run_in_threadpool(_respond, view if guard.knows(request) else login, page_request)
            if "language" in request.query_params:
                response.set_cookie(LANGUAGE_COOKIE, page_request.language, A_YEAR)
            response.headers.update(HEADERS | {"Cache-Control": "no-store"})
            return response

        return handle

    async def static(request: Request) -> Response:
        path = _STATIC.get(request.path_params["name"])
        # Windows can have another type for scripts in its registry.
        kind = "text/css" if path and path.suffix == ".css" else "text/javascript"
        return (
            FileResponse(path, media_type=kind, headers={"Cache-Control": "max-age=3600"})
            if path
            else Response(status_code=404)
        )

    def not_found(page_request: PageRequest) -> Response:
        return _failure(
            page_request,
            Message("There is no such page"),
            Message("Search for a security above, or go to one of the parts."),
            404,
        )

    return Starlette(
        routes=[
            Route("/static/{name}", static),
            Route("/login", endpoint(login), methods=["POST"]),
            *(Route(path, endpoint(view), methods=["POST"]) for path, view in _ACTIONS.items()),
            *(Route(path, endpoint(view)) for path, view in _PAGES.items()),
            Route("/{rest:path}", endpoint(not_found)),
        ]
    )
