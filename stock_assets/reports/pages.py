"""Finding what a page shows, and writing it."""

import importlib
import os
import re
import zlib
from contextlib import suppress
from datetime import date
from pathlib import Path

from stock_assets.config.home import Home
from stock_assets.config.language import chosen_language
from stock_assets.config.settings import Settings, WebSettings
from stock_assets.datasets import dataset_named
from stock_assets.market.dates import day_of
from stock_assets.market.symbols import kind_of, parse_symbol
from stock_assets.pipeline.market_clock import MarketClock
from stock_assets.pipeline.planning.staleness import Staleness
from stock_assets.reports.labels import WORDS
from stock_assets.reports.page import Page
from stock_assets.reports.rendering import as_file
from stock_assets.reports.review import review_page
from stock_assets.storage.files import replacing
from stock_assets.storage.reading.reader import Reader
from stock_assets.storage.results import results
from stock_assets.storage.results.result_files import PAPER_DAY
from stock_assets.storage.store import Store
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

OVERVIEW = "overview"
HOST = "127.0.0.1"
# Each carries five megabytes of drawing code, and any of them can be written again.
KEPT_PAGES = 30
_TITLED_BY = ("formula", "rank", "entry", "script", "similar_to", "signal", "factors", "features", "symbols")
_SHOWN_AS = {PAPER_DAY: "orders", "account_orders": "orders"}
RESULT_ID = re.compile("[0-9a-f]{10}")
STALE_DAY = Message("This day's analyses are stale. Run `stock-assets refresh`.")


def page_port(home: Home, settings: Settings) -> int:
    """Stored links must still work after a restart, and two homes must not share a port."""
    return settings.report_port or 20_000 + zlib.crc32(bytes(home.path)) % 10_000


def workbench_url(settings: WebSettings, port: int) -> str:
    host = HOST if settings.host == "0.0.0.0" else settings.host
    return f"{settings.scheme}://{host}:{port}"


def page_url(home: Home, settings: Settings, subject: str, day: date | None = None) -> str:
    """The subject is the overview, a result's id or a symbol."""
    if subject == OVERVIEW:
        path = "/"
    elif RESULT_ID.fullmatch(subject):
        path = f"/results/{subject}"
    else:
        path = f"/security/{subject}"
    address = workbench_url(settings.web, page_port(home, settings)) + path
    return f"{address}?date={day}" if day else address


def subject_of(saved: results.SavedResult) -> str:
    """Returns what a result is about: its name, or else its formula."""
    about = saved.name or next(filter(None, map(saved.parameters.get, _TITLED_BY)), "")
    return about if isinstance(about, str) else ", ".join(about)[:200]


def result_page(store: Store, saved: results.SavedResult) -> Page:
    page = Page(WORDS[saved.kind], saved.version, saved.summary, cautions=saved.cautions, subject=subject_of(saved))
    page.parameters = {"id": saved.id, **saved.parameters}
    page.day = day_of(saved.summary.get("day") or saved.summary.get("last_day"))
    page.templates |= saved.templates
    page.result = saved.id if "trades" in saved.tables and saved.kind != "impact" else None
    module = importlib.import_module(f"stock_assets.reports.{_SHOWN_AS.get(saved.kind, saved.kind)}")
    module.fill(page, {name: results.read_table(store, saved, name) for name in saved.tables if name != "signal"})
    return page


def review_of(reader: Reader, settings: Settings, clock: MarketClock, day: date, version: int) -> Page:
    indices = list(dict.fromkeys([*settings.indices, settings.benchmark]))
    return review_page(
        lambda first, last: reader.over(first, last, version), version, day, clock.calendar.shift(day, -1), indices
    )


def page_of(
    reader: Reader,
    settings: Settings,
    clock: MarketClock,
    subject: str,
    day: date | None = None,
    as_of: int | str | None = None,
) -> tuple[str, Page]:
    """Returns a name for the page's file, and the page. The subject is the overview, a security or a result's id."""
    store = reader.store
    subject = subject.strip()
    version = store.catalog.checked_version(as_of)
    if subject.lower() == OVERVIEW:
        day = day or max(store.catalog.rows_by_day("daily_summary", version=version), default=None)
        if day is None:
            raise StockAssetsError(
                Message("No day has been analysed yet. See `stock-assets run` and `stock-assets refresh`.")
            )
        page = review_of(reader, settings, clock, day, version)
        if as_of is None and day in Staleness(store, settings, clock, version).days(dataset_named("daily_summary")):
            page.cautions = [STALE_DAY, *page.cautions]
        return f"{OVERVIEW}-{day}", page
    if RESULT_ID.fullmatch(subject):
        return subject, result_page(store, results.load(store, subject))
    from stock_assets.reports.security_page import MARKETS, ChartOptions, security_page
    from stock_assets.research.runner import StudyRunner

    symbol = parse_symbol(subject) or ""
    if kind_of(symbol) not in MARKETS:
        raise StockAssetsError(
            Message(
                "{subject!r} is not `{overview}`, the symbol of a security, or the id of a result.",
                subject=subject,
                overview=OVERVIEW,
            )
        )
    options = ChartOptions(indicators=("MA", "BOLL", "MACD", "KDJ", "RSI"))
    page = security_page(StudyRunner(reader, settings, clock, version), symbol, day, options)
    return f"{symbol}-{page.day}", page


def write_page(home: Home, name: str, page: Page, path: str | os.PathLike[str] | None = None) -> Path:
    if home.is_read_only and not path:
        raise StockAssetsError(Message("The home is read-only. Give a path for the page."))
    folder = home.path / "reports"
    target = Path(path).expanduser().resolve() if path else folder / f"{name}.html"
    target = target / f"{name}.html" if target.is_dir() else target
    if target.suffix.lower() not in (".html", ".htm"):
        raise StockAssetsError(Message("A page is an HTML file, so {target} must end in .html.", target=target.name))
    target.parent.mkdir(parents=True, exist_ok=True)
    with replacing(target) as temporary:
        temporary.write_text(as_file(page, chosen_language(home), home.is_synthetic), encoding="utf-8")
    if not path:
        _prune(folder)
    return target


def _prune(folder: Path) -> None:
    page_name = re.compile(rf"([0-9a-f]{{10}}|({OVERVIEW}|\d{{6}}\.\w\w)-[\d-]{{10}})\.html")
    # Another process may be pruning too.
    with suppress(FileNotFoundError):
        pages = sorted((file for file in folder.iterdir() if page_name.fullmatch(file.name)), key=os.path.getmtime)
        for old in pages[:-KEPT_PAGES]:
            old.unlink()
