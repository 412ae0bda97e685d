"""A security: finding it, its chart, and where a bar came from."""

from datetime import date
from functools import partial

import pyarrow as pa
from starlette.responses import JSONResponse, RedirectResponse, Response

from stock_assets.analyzer.panel.instruments import INSTRUMENTS
from stock_assets.corrections.explain import Explanation, Line
from stock_assets.market.dates import day_of
from stock_assets.market.symbols import kind_of, parse_symbol
from stock_assets.reports.chart import INDICATORS
from stock_assets.reports.page import Block, Page
from stock_assets.reports.pages import RESULT_ID
from stock_assets.reports.security_page import MARKETS, ChartOptions, security_page
from stock_assets.reports.tables import security_link
from stock_assets.storage.results import results
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message
from stock_assets.text.templates import templates_in
from stock_assets.web.directory import TABLES, Directory
from stock_assets.web.workbench import PageRequest

SUGGESTIONS = 8
PERIODS = ("day", "week", "minute")
ADJUSTMENTS = ("qfq", "hfq", "none")
LENGTHS = (250, 120, 750, 5000)
_ASPECTS = {
    Message("Its values"): ("value", "method"),
    Message("Its source and raw row"): ("source", "raw", "input"),
    Message("Earlier values, and your corrections"): ("earlier", "yours"),
    Message("The rules that it went through"): ("rule",),
}


def directory(request: PageRequest) -> Directory:
    catalog = request.opened.store.catalog
    stamp = catalog.stamp(TABLES, request.version)
    return request.workbench.cached("directory", stamp, lambda: Directory.read(request.opened.reader))


def suggestions(request: PageRequest) -> Response:
    known = directory(request)
    matches = known.find(request.given.get("q", ""))[1][:SUGGESTIONS]
    return JSONResponse([{"text": symbol, "detail": known.names[symbol] or ""} for symbol in matches])


def search(request: PageRequest) -> Page | Response:
    text = request.given.get("q", "").strip()
    known = directory(request)
    if RESULT_ID.fullmatch(text):
        return RedirectResponse(f"/results/{text}")
    exact, matches = known.find(text)
    only = exact or matches
    if len(only) == 1:
        return RedirectResponse(security_link(only[0], request.day))
    kinds = [MARKETS.get(str(kind_of(symbol))) for symbol in matches]
    table = pa.table({"symbol": matches, "name": [known.names[symbol] for symbol in matches], "kind": kinds})
    page = Page(Message("Search"), 0, tables={Message("Securities"): table}, subject=text, day=request.day)
    page.if_empty[Message("Securities")] = Message(
        "Nothing with stored bars matches. Try a code, a part of a name, or pinyin initials such as gzmt."
    )
    return page


def _symbol(text: str) -> str:
    symbol = parse_symbol(text) or ""
    if kind_of(symbol) not in MARKETS:
        raise StockAssetsError(Message("{text!r} is not a symbol. Write it like 600519.SH.", text=text))
    return symbol


def security(request: PageRequest) -> Page:
    symbol = _symbol(request.named["symbol"])
    parameters = request.given
    store = request.opened.store
    saved = results.load(store, parameters["result"]) if parameters.get("result") else None
    options = ChartOptions(
        request.choice("period", *PERIODS),
        request.choice("adjust", *ADJUSTMENTS),
        [name for name in INDICATORS if name in parameters.getlist("show")]
        if "period" in parameters
        else ChartOptions.indicators,
        parameters.get("formula", "").strip() or None,
        request.choice("bars", *LENGTHS),
        results.read_table(store, saved, "trades") if saved and saved.kind != "impact" else None,
    )
    try:
        draw = partial(security_page, request.opened.studies(), symbol, request.day, options)
        # Only a formula of the user's can compare the security with all the others.
        page = request.workbench.in_turn(draw) if options.formula else draw()
    except StockAssetsError as error:
        page = Page("", 0, subject=symbol, above=[Block("failure.html", {"message": str(error)})])
    choices = {"period": PERIODS, "adjust": ADJUSTMENTS, "bars": sorted(LENGTHS)}
    values = {
        "options": options,
        "choices": choices,
        "indicators": list(INDICATORS),
        "result": saved,
        "date": request.day,
    }
    page.above.insert(0, Block("chart_options.html", values | {"market": MARKETS[str(kind_of(symbol))]}))
    page.below += (
        [Block("origin.html", {"link": f"/explain/{symbol}/{page.day}", "has_bars": True})] if page.day else []
    )
    return page


def explanation(request: PageRequest) -> Page:
    """The subject is a symbol, for its bar, or a table that has one row for each day."""
    subject = request.named["subject"]
    day = day_of(request.named["day"]) or date.min
    symbol = _symbol(subject) if parse_symbol(subject) else None
    table = INSTRUMENTS[MARKETS[str(kind_of(symbol))]].bars if symbol else subject
    lines = Explanation(request.opened.cleaning, symbol, day).lines(table, request.version)
    page = Page(Message("Where it came from"), request.version, subject=f"{symbol or table} {day}", day=day)
    page.templates |= templates_in(list(lines))
    for title, aspects in _ASPECTS.items():
        aspect_lines = [
            line._replace(value=None if line.value is None else str(line.value))
            for line in lines
            if line.aspect in aspects
        ]
        page.tables[title] = pa.table(
            {name: [getattr(line, name) for line in aspect_lines] for name in Line._fields}
        ).rename_columns({"value": "content"})
    page.if_empty[Message("Earlier values, and your corrections")] = Message("It has never changed.")
    page.above = [Block("back.html", {"link": security_link(symbol, day) if symbol else f"/?date={day}"})]
    return page
