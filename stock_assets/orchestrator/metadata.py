"""What the UI shows about an asset and about each of its days."""

from datetime import date
from typing import Any

import dagster as dg

from stock_assets import markdown
from stock_assets.analyzer.overview import market_overview
from stock_assets.analyzer.reports.page import Page
from stock_assets.datasets.declaration import Dataset
from stock_assets.market.symbols import kind_of
from stock_assets.orchestrator.page_server import page_url
from stock_assets.orchestrator.platform import Platform
from stock_assets.orchestrator.steps.pages import OVERVIEW, page_of, result_page, write_page
from stock_assets.orchestrator.steps.work import Work
from stock_assets.storage.ledger import LedgerTable
from stock_assets.storage.records import Verdict
from stock_assets.storage.results import Saved
from stock_assets.storage.sqltext import identifier

PREVIEW_ROWS, PREVIEW_COLUMNS = 5, 16


def column_docs(dataset: Dataset | LedgerTable) -> dg.TableSchema:
    return dg.TableSchema(
        [
            dg.TableColumn(column.name, column.type, column.description + (f" ({column.unit})" if column.unit else ""))
            for column in dataset.columns
        ]
    )


def day_metadata(work: Work, dataset: Dataset, verdict: Verdict, with_preview: bool) -> dict[str, Any]:
    catalog, day = work.platform.store.catalog, verdict.day
    parts = (
        catalog.parts(dataset.name, day, day)
        if dataset.is_by_day or dataset.layer == "raw"
        else catalog.parts(dataset.name)
    )
    metadata: dict[str, Any] = {
        "state": verdict.state + (f": {verdict.reason}" if verdict.reason else ""),
        "dagster/partition_row_count" if dataset.is_by_day else "dagster/row_count": sum(part.rows for part in parts),
        "version": max((part.version for part in parts), default=0),
        "correlation_id": verdict.correlation_id or work.correlation_id or "",
    }
    if tally := verdict.detail.get("tally"):
        metadata |= {"rows_in": tally["rows"], "rows_rejected": tally["rows"] - tally["kept"]}
    if work.platform.home.is_synthetic:
        metadata["data"] = "synthetic"
    if with_preview and any(part.rows for part in parts):
        metadata["dagster/row_count"] = sum(part.rows for part in catalog.parts(dataset.name))
        rows = work.platform.store.select(work.duck, dataset, parts)
        order = ", ".join(map(identifier, dataset.key))
        found = work.duck.execute(f"FROM ({rows}) ORDER BY {order} LIMIT {PREVIEW_ROWS}")
        names, *cells = (row[:PREVIEW_COLUMNS] for row in ([c[0] for c in found.description], *found.fetchall()))
        metadata["preview"] = dg.MetadataValue.md(markdown.table(names, cells))
        if dataset.name == "daily_summary":
            metadata |= _overview(work, day)
        elif dataset.name == "technical":
            watched = (symbol for symbol in work.platform.settings.watchlist if kind_of(symbol) == "stock")
            metadata |= page_links(work.platform, next(watched, cells[0][0]), day)
    return metadata


def _overview(work: Work, day: date) -> dict[str, Any]:
    text = market_overview(work.reader(day, day), day) or ""
    label = "**Synthetic data.**\n\n" if work.platform.home.is_synthetic else ""
    is_newest = text and day == max(work.platform.store.catalog.rows_by_day("daily_summary"))
    file = page_of(work, OVERVIEW, day) if is_newest else None
    return {"market_overview": dg.MetadataValue.md(label + text)} | page_links(work.platform, OVERVIEW, day, file)


def page_links(
    platform: Platform, subject: str, day: date | None = None, file: tuple[str, Page] | None = None
) -> dict[str, Any]:
    """The link works while the UI is served. The file needs nothing."""
    links: dict[str, Any] = {"page": dg.MetadataValue.url(page_url(platform, subject, day))}
    if file:
        links["page_file"] = dg.MetadataValue.path(write_page(platform.home, *file))
    return links


def result_metadata(work: Work, saved: Saved) -> dict[str, Any]:
    platform = work.platform
    return {
        **page_links(platform, saved.id, file=(saved.id, result_page(platform.store, saved))),
        **({"data": "synthetic"} if platform.home.is_synthetic else {}),
        **({"cautions": " ".join(saved.cautions)} if saved.cautions else {}),
        **{name: value for name, value in saved.summary.items() if value is not None},
        "result": saved.id,
        "version": saved.version,
        "correlation_id": work.correlation_id,
    }
