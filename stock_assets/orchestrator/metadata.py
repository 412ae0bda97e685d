"""What the UI shows about an asset and about each of its days."""

from datetime import date
from typing import Any

import dagster as dg

from stock_assets import markdown
from stock_assets.analyzer.overview import market_overview
from stock_assets.datasets.declaration import Dataset
from stock_assets.orchestrator.steps.work import Work
from stock_assets.storage.records import Verdict
from stock_assets.storage.sqltext import identifier

PREVIEW_ROWS = 5


def column_docs(dataset: Dataset) -> dg.TableSchema:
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
        metadata["preview"] = dg.MetadataValue.md(markdown.table([c[0] for c in found.description], found.fetchall()))
        if dataset.name == "daily_summary":
            metadata |= _overview(work, day)
    return metadata


def _overview(work: Work, day: date) -> dict[str, Any]:
    text = market_overview(work.reader(day, day), day) or ""
    label = "**Synthetic data.**\n\n" if work.platform.home.is_synthetic else ""
    return {"market_overview": dg.MetadataValue.md(label + text)}
