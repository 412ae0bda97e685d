"""What the UI shows about an asset and about each of its days."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

import dagster as dg

from stock_assets.config.settings import Settings
from stock_assets.datasets.declaration import Dataset
from stock_assets.market.symbols import kind_of
from stock_assets.orchestrator.lineage import asset_key
from stock_assets.pipeline.market_clock import MarketClock
from stock_assets.reports.overview import ALSO_SHOWN, market_overviews
from stock_assets.reports.page import Page
from stock_assets.reports.pages import OVERVIEW, page_of, page_url, result_page, write_page
from stock_assets.storage.catalog.ledger import LedgerTable
from stock_assets.storage.catalog.records import Part, Verdict
from stock_assets.storage.reading.reader import Reader
from stock_assets.storage.results.results import SavedResult
from stock_assets.storage.sqltext import identifier
from stock_assets.text import markdown

PREVIEW_ROWS = 5
PREVIEW_COLUMNS = 16
# In the demo's home, each asset's description starts with this.
SYNTHETIC = "Synthetic demo data. "


def column_docs(dataset: Dataset | LedgerTable) -> dg.TableSchema:
    return dg.TableSchema(
        [
            dg.TableColumn(column.name, column.type, column.description + (f" ({column.unit})" if column.unit else ""))
            for column in dataset.columns
        ]
    )


@dataclass(frozen=True)
class AssetMetadata:
    reader: Reader
    settings: Settings
    clock: MarketClock

    def materializations(
        self, dataset: Dataset, verdicts: Sequence[Verdict], previewed: Collection[date] = ()
    ) -> list[dg.AssetMaterialization]:
        """Describes stored days. Rows are read only for those in `previewed`, which show their first few."""
        parts = self.reader.store.catalog.parts(dataset.name)
        by_day: dict[date, list[Part]] = {}
        for part in parts:
            by_day.setdefault(part.day, []).append(part)
        overviews = self._overviews(dataset, previewed)
        made = []
        for verdict in verdicts:
            day_parts = by_day.get(verdict.day, []) if dataset.is_by_day or dataset.layer == "raw" else parts
            metadata = self._figures(dataset, day_parts) | _outcome(verdict)
            if verdict.day in previewed and any(part.rows for part in day_parts):
                metadata["dagster/row_count"] = sum(part.rows for part in parts)
                metadata |= self._preview(dataset, day_parts, verdict.day)
                if dataset.page == OVERVIEW:
                    metadata |= self._overview(dataset, verdict.day, overviews.get(verdict.day, ""))
            partition = str(verdict.day) if dataset.is_by_day else None
            made.append(dg.AssetMaterialization(asset_key(dataset), None, metadata, partition))
        return made

    def versions_shown(self, dataset: Dataset) -> dict[date, int]:
        """Returns for each day the newest version of the rows that its materialization shows."""
        catalog = self.reader.store.catalog
        others = ALSO_SHOWN if dataset.page == OVERVIEW else ()
        return catalog.versions_by_day([dataset.name, *others], catalog.version())

    def of_result(self, saved: SavedResult, correlation_id: str | None) -> dict[str, Any]:
        return {
            **self._page_links(saved.id, file=(saved.id, result_page(self.reader.store, saved))),
            **self._label,
            **({"cautions": " ".join(saved.cautions)} if saved.cautions else {}),
            **{name: value for name, value in saved.summary.items() if value is not None},
            "result": saved.id,
            "version": saved.version,
            "correlation_id": correlation_id,
        }

    @property
    def _label(self) -> dict[str, str]:
        return {"data": "synthetic"} if self.reader.store.home.is_synthetic else {}

    def _figures(self, dataset: Dataset, parts: list[Part]) -> dict[str, Any]:
        rows = "dagster/partition_row_count" if dataset.is_by_day else "dagster/row_count"
        version = max((part.version for part in parts), default=0)
        return {rows: sum(part.rows for part in parts), "version": version, **self._label}

    def _preview(self, dataset: Dataset, parts: list[Part], day: date) -> dict[str, Any]:
        duck = self.reader.duck
        order = ", ".join(map(identifier, dataset.key))
        preview = duck.execute(
            f"FROM ({self.reader.store.select(duck, dataset, parts)}) ORDER BY {order} LIMIT {PREVIEW_ROWS}"
        )
        names, *cells = (row[:PREVIEW_COLUMNS] for row in ([c[0] for c in preview.description], *preview.fetchall()))
        metadata = {"preview": dg.MetadataValue.md(markdown.table(names, cells))}
        if dataset.page == "chart":
            watched = (symbol for symbol in self.settings.watchlist if kind_of(symbol) == "stock")
            return metadata | self._page_links(next(watched, cells[0][0]), day)
        return metadata

    def _overviews(self, dataset: Dataset, days: Collection[date]) -> dict[date, str]:
        if dataset.page != OVERVIEW or not days:
            return {}
        return market_overviews(self.reader.over(min(days), max(days)), days)

    def _overview(self, dataset: Dataset, day: date, text: str) -> dict[str, Any]:
        label = "**Synthetic data.**\n\n" if self._label else ""
        newest = self.reader.store.catalog.newest_verdict(dataset.name, "published")
        is_newest = text and newest and day == newest.day
        file = page_of(self.reader, self.settings, self.clock, OVERVIEW, day) if is_newest else None
        return {"market_overview": dg.MetadataValue.md(label + text)} | self._page_links(OVERVIEW, day, file)

    def _page_links(
        self, subject: str, day: date | None = None, file: tuple[str, Page] | None = None
    ) -> dict[str, Any]:
        """The link works while the UI is served. The file needs no server."""
        home = self.reader.store.home
        links: dict[str, Any] = {"page": dg.MetadataValue.url(page_url(home, self.settings, subject, day))}
        if file:
            links["page_file"] = dg.MetadataValue.path(write_page(home, *file))
        return links


def _outcome(verdict: Verdict) -> dict[str, Any]:
    state = f"{verdict.state}: {verdict.reason}" if verdict.reason else verdict.state
    outcome: dict[str, Any] = {"state": state, "correlation_id": verdict.correlation_id or ""}
    tally = verdict.detail.tally
    if tally:
        outcome |= {"rows_in": tally.rows, "rows_rejected": tally.rejected}
    return outcome
