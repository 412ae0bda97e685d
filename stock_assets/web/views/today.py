"""Today: whether the data is usable, and the evening review."""

from datetime import date

import pyarrow as pa
from starlette.responses import Response

from stock_assets.operations.status import Status, status_of
from stock_assets.operations.tasks import tasks_of
from stock_assets.reports.page import Block, Page
from stock_assets.reports.pages import STALE_DAY, review_of
from stock_assets.storage.reading.live import current_quotes, quotes_of
from stock_assets.storage.results import results
from stock_assets.storage.results.result_files import PAPER_DAY
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message
from stock_assets.web.views.security import directory
from stock_assets.web.workbench import PageRequest

_WATCHED = """SELECT symbol, close, return_pct FROM kline JOIN basic_stats USING (symbol, trade_date)
    UNION ALL SELECT symbol, close, 100 * (close / pre_close - 1) FROM fund_kline"""
_QUOTES = pa.schema(
    {
        "symbol": pa.string(),
        "name": pa.string(),
        "price": pa.float64(),
        "return_pct": pa.float64(),
        "quote_time": pa.string(),
        "state": pa.string(),
    }
)


def status(request: PageRequest) -> Status:
    return request.workbench.cached("status", request.state, lambda: status_of(request.opened.sources))


def usability(request: PageRequest, most_tasks: int | None = None) -> Block:
    tasks = request.workbench.cached("tasks", request.state, lambda: tasks_of(status(request), request.opened.sources))
    return Block("usable.html", {"status": status(request), "tasks": tasks[:most_tasks]})


def today(request: PageRequest) -> Page | Response:
    opened = request.opened
    home_status = status(request)
    days = sorted(opened.store.catalog.rows_by_day("daily_summary", version=request.version))
    if not days:
        has_bars = any(dataset.dataset == "kline" for dataset in home_status.datasets)
        return Page(Message("There is nothing to review yet"), 0, above=[Block("welcome.html", {"has_bars": has_bars})])
    day = request.day or days[-1]
    page = Page("", request.version)
    if request.given.get("only") == "watchlist":
        _add_watchlist(request, page, day, day == days[-1])
        return page
    if day in days:
        page = review_of(opened.reader, opened.settings, opened.clock, day, request.version)
        if any(day in dataset.stale for dataset in home_status.datasets if dataset.dataset == "daily_summary"):
            page.cautions = [STALE_DAY, *page.cautions]
        market = page.tables
        page.tables = {}
        _add_watchlist(request, page, day, day == days[-1])
        _add_named(request, page, day)
        page.tables = {Message("Indices"): market[Message("Indices")], **page.tables, **market}
        page.below.append(Block("origin.html", {"link": f"/explain/daily_summary/{day}"}))
    else:
        page.title = Message("A shares on {day}", day=day)
        page.above = [Block("message.html", {"message": _why_none(request, day)})]
    around = {
        "before": max((earlier for earlier in days if earlier < day), default=None),
        "after": min((later for later in days if later > day), default=None),
    }
    page.above[:0] = [Block("days.html", {"day": day, **around}), usability(request, 1 if home_status.obstacles else 0)]
    return page


def _why_none(request: PageRequest, day: date) -> str:
    clock = request.opened.clock
    verdicts = request.opened.store.catalog.verdicts("kline", day, day)
    if not clock.calendar.is_open(day):
        return Message("The market was closed on {day}.", day=day)
    if day > clock.last_finished_day:
        return Message("{day} has not finished.", day=day)
    if day in verdicts and verdicts[day].state == "held":
        return Message("kline is held on {day}: {reason}.", day=day, reason=verdicts[day].reason)
    if request.opened.store.catalog.rows_by_day("kline", day, day):
        return STALE_DAY
    return Message(
        "The store has no bars of {day}. To fill it, run `stock-assets run --from {day} --to {day}`.", day=day
    )


def _add_watchlist(request: PageRequest, page: Page, day: date, is_newest: bool) -> None:
    """A live quote takes the place of the close only if it is of a later day."""
    title = Message("Watchlist")
    watched = request.opened.settings.watchlist
    rows = []
    if watched:
        query = f"FROM ({_WATCHED}) WHERE symbol IN (SELECT unnest($symbols::VARCHAR[]))"
        closes = {
            row["symbol"]: row
            for row in request.opened.reader.over(day, day, request.version)(query, {"symbols": watched}).to_pylist()
        }
        try:
            quotes = current_quotes(quotes_of(request.opened.home)) if is_newest else []
        except StockAssetsError as error:
            quotes = []
            page.cautions = [*page.cautions, str(error)]
        live = {quote["symbol"]: quote for quote in quotes if quote["quote_time"][:10] > str(day)}
        names = directory(request).names
        for symbol in watched:
            row = {"symbol": symbol, "name": names.get(symbol), "state": "no_bar"}
            quote = live.get(symbol)
            if quote:
                change = (
                    100 * (quote["price"] / quote["pre_close"] - 1) if quote["pre_close"] and quote["price"] else None
                )
                row |= {
                    "price": quote["price"],
                    "return_pct": change,
                    "quote_time": quote["quote_time"][5:],
                    "state": "stale" if quote["stale"] else "live",
                }
            elif bar := closes.get(symbol):
                row |= {
                    "price": bar["close"],
                    "return_pct": bar["return_pct"],
                    "quote_time": str(day),
                    "state": "closed",
                }
            rows.append(row)
    page.tables[title] = pa.Table.from_pylist(rows, _QUOTES)
    page.day = day
    page.if_empty[title] = Message("Put the codes that you follow under `watchlist` in config.json.")
    page.sources[title] = ["realtime", "kline"]


def _add_named(request: PageRequest, page: Page, day: date) -> None:
    """Shows the newest result that each named screen and strategy has for the day."""
    store = request.opened.store
    settings = request.opened.settings
    lacking = []
    saved = (
        [result for result in results.of_kinds(store, "screen", PAPER_DAY) if result.summary["day"] == str(day)]
        if settings.screens or settings.strategies
        else []
    )
    for name, screen in settings.screens.items():
        of_screen = (
            result
            for result in saved
            if result.kind == "screen" and result.name == name and result.parameters["formula"] == screen.formula
        )
        newest = next(of_screen, None)
        if newest:
            hits = results.read_table(store, newest, "hits")
            page.tables[Message("Hits of the screen {name}", name=name)] = hits.select(
                [c for c in ("symbol", "name", "close", "return_pct", "amount", "industry") if c in hits.column_names]
            )
            if newest.version < store.catalog.versions_by_day(["kline", "price_limits"], request.version).get(day, 0):
                page.cautions = [
                    *page.cautions,
                    Message("The hits of {name} are stale, because the day's data has changed since.", name=name),
                ]
                lacking.append(("screen", "formula", name))
        else:
            lacking.append(("screen", "formula", name))
    for name in settings.strategies:
        newest = next((result for result in saved if result.kind == PAPER_DAY and result.name == name), None)
        if newest:
            title = Message(
                "Orders of {name} for {trade_date}, on its paper account",
                name=name,
                trade_date=newest.summary["trade_date"],
            )
            page.tables[title] = results.read_table(store, newest, "orders").select(
                ["symbol", "name", "side", "shares", "price", "reason"]
            )
        else:
            lacking.append(("orders", "rank", name))
    page.below += [Block("not_run.html", {"studies": lacking, "day": day})] if lacking else []
