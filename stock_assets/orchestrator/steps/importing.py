"""Importing: from a user's files to the store."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path

import pyarrow as pa

from stock_assets.collector.coverage import benchmark_days
from stock_assets.collector.files.format import Given
from stock_assets.collector.files.intake import read_paths
from stock_assets.collector.sources import file_formats
from stock_assets.datasets import in_layer
from stock_assets.datasets.batches import Coverage, Piece
from stock_assets.datasets.batches.columns import filed_days
from stock_assets.datasets.declaration import Dataset
from stock_assets.errors import StockAssetsError
from stock_assets.market.symbols import parse_symbol
from stock_assets.orchestrator.platform import Platform
from stock_assets.orchestrator.steps.bulk import Outcome
from stock_assets.orchestrator.steps.cleaning import clean_pieces
from stock_assets.orchestrator.steps.work import Work
from stock_assets.storage.merge import Change
from stock_assets.storage.raw import raw_pieces
from stock_assets.storage.records import Verdict


def given_by_user(
    platform: Platform, symbol: str | None = None, day: date | None = None, dataset: str | None = None
) -> Given:
    if symbol and not parse_symbol(symbol):
        raise StockAssetsError(f"--symbol, {symbol!r}, is not a symbol. Write it like 600519.SH.")
    if symbol and symbol.strip().isdigit() and symbol.strip().startswith("000"):
        raise StockAssetsError(f"--symbol needs its exchange: {symbol}.SH is an index, and {symbol}.SZ a stock.")
    importable = sorted({name for file_format in file_formats() for name, _ in file_format.layouts} - {"stock_history"})
    if dataset and dataset not in importable:
        raise StockAssetsError(f"{dataset!r} cannot be imported. These can: {', '.join(importable)}.")
    return Given(platform.calendar, platform.clock().date(), symbol and parse_symbol(symbol), day, dataset)


def import_paths(work: Work, paths: Sequence[Path], given: Given) -> Outcome:
    if work.platform.home.is_synthetic:
        raise StockAssetsError("This is the demo's home. Real data never shares a home with synthetic data.")
    work.pulse.agent = "collector"
    intake = read_paths(paths, file_formats(), given, work.progress("Reading files"))
    outcome = Outcome(intake=intake)
    for dataset in in_layer("clean"):
        index_days: set[date] = set()
        for pieces in intake.batches(dataset):
            if dataset.name == "index_kline":
                index_days.update(*(benchmark_days(piece.table) for piece in pieces))
            delivery, verdicts = _delivery(work, dataset, pieces)
            work.mention(f"Cleaning {dataset.name} up to {max(delivery.days)}")
            batch = clean_pieces(work, dataset, [pieces], {})
            batch.companion = replace(delivery, source=batch.changes[0].source), verdicts
            outcome.cleaned.append(work.commit(batch))
        work.platform.observe_days(work.platform.calendar.evidence(index_days))
    return outcome


def _delivery(work: Work, dataset: Dataset, pieces: list[Piece]) -> tuple[Change, list[Verdict]]:
    """The days' new raw rows. A file of one stock leaves the other stocks' raw rows, and their coverage, in place."""
    store, raw = work.platform.store, work.draft(dataset.raw)
    for piece in pieces:
        raw.add(piece.table, piece.layout)
    days = set(raw.rows_by_day)
    earlier = store.catalog.verdicts(dataset.raw.name, min(days), max(days)) if dataset.is_by_day else {}
    details = {}
    if days & set(earlier):
        imported = pa.concat_tables(_keys(piece.table) for piece in pieces)
        for piece in raw_pieces(store, dataset, days, store.catalog.version()):
            numbered = _keys(piece.table).append_column("row", pa.arange(0, piece.table.num_rows))
            others = numbered.join(imported, ["symbol", "day"], join_type="left anti")["row"].sort()
            raw.add(piece.table.take(others), piece.layout)
        by_day = imported.group_by("day").aggregate([("symbol", "list")])
        for day, symbols in zip(by_day["day"].to_pylist(), by_day["symbol_list"], strict=True):
            if day in earlier and "coverage" in earlier[day].detail:
                coverage = Coverage(**earlier[day].detail["coverage"]).without(set(symbols.as_py()))
                details[day] = {"coverage": vars(coverage)}
    verdicts = [Verdict(dataset.raw.name, day, "published", detail=details.get(day, {})) for day in days]
    return Change(raw, days, "replace"), verdicts


def _keys(raw: pa.Table) -> pa.Table:
    return pa.table({"symbol": raw["_symbol"].cast(pa.string()).fill_null(""), "day": filed_days(raw["_day"])})
