"""Importing: from a user's files to the store."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

from stock_assets.collector.coverage import benchmark_days
from stock_assets.collector.files.format import Given
from stock_assets.collector.files.intake import read_paths
from stock_assets.collector.files.stash import Stash
from stock_assets.collector.sources import file_formats
from stock_assets.datasets import in_layer
from stock_assets.errors import StockAssetsError
from stock_assets.home import SCRATCH
from stock_assets.market.symbols import parse_symbol
from stock_assets.orchestrator.platform import Platform
from stock_assets.orchestrator.steps.bulk import Outcome
from stock_assets.orchestrator.steps.deliveries import delivered
from stock_assets.orchestrator.steps.work import Work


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
    with TemporaryDirectory(prefix=SCRATCH, dir=work.platform.home.path) as folder:
        stash = Stash(Path(folder), work.platform.settings.memory_mb * 10**6)
        outcome = Outcome(intake=read_paths(paths, file_formats(), given, work.progress("Reading files"), stash.add))
        for dataset in in_layer("clean"):
            index_days: set[date] = set()
            for chunks in stash.batches(dataset):
                if dataset.name == "index_kline":
                    chunks = list(chunks)
                    index_days.update(*(benchmark_days(piece.table) for pieces in chunks for piece in pieces))
                outcome.cleaned.append(work.commit(delivered(work, dataset, chunks)))
            work.platform.observe_days(work.platform.calendar.evidence(index_days))
    return outcome
