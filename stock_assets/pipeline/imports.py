"""Importing: from a user's files to the store."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

from stock_assets.collector.coverage import benchmark_days
from stock_assets.collector.files.format import ImportOptions, Packed, Reading
from stock_assets.collector.files.paths import read_paths
from stock_assets.collector.files.provenance import FileIndex
from stock_assets.collector.files.row_buffer import RowBuffer
from stock_assets.collector.sources import file_formats
from stock_assets.config.home import SCRATCH
from stock_assets.datasets import dataset_named, in_layer
from stock_assets.errors import StockAssetsError
from stock_assets.market.symbols import parse_symbol
from stock_assets.pipeline.cleaning import CleaningStage
from stock_assets.pipeline.deliveries import delivered
from stock_assets.pipeline.market_clock import MarketClock
from stock_assets.pipeline.run import Outcome
from stock_assets.storage.records import Verdict


def import_options(
    clock: MarketClock, symbol: str | None = None, day: date | None = None, dataset: str | None = None
) -> ImportOptions:
    if symbol and not parse_symbol(symbol):
        raise StockAssetsError(f"--symbol, {symbol!r}, is not a symbol. Write it like 600519.SH.")
    if symbol and symbol.strip().isdigit() and symbol.strip().startswith("000"):
        raise StockAssetsError(f"--symbol needs its exchange: {symbol}.SH is an index, and {symbol}.SZ a stock.")
    in_files = {name for file_format in file_formats() for name, _ in file_format.layouts}
    importable = sorted(name for name in in_files if not dataset_named(name).written_with)
    if dataset and dataset not in importable:
        raise StockAssetsError(f"{dataset!r} cannot be imported. These can: {', '.join(importable)}.")
    return ImportOptions(clock.calendar, clock.today, symbol and parse_symbol(symbol), day, dataset)


def import_paths(cleaning: CleaningStage, paths: Sequence[Path], given: ImportOptions) -> Outcome:
    home, clock, progress = cleaning.reader.store.home, cleaning.clock, cleaning.progress
    if home.is_synthetic:
        raise StockAssetsError("This is the demo's home. Real data never shares a home with synthetic data.")
    progress.working_as("collector")
    with TemporaryDirectory(prefix=SCRATCH, dir=home.path) as folder:
        buffer = RowBuffer(Path(folder), cleaning.settings.memory_mb * 10**6)
        files = FileIndex()

        def keep(path: Path, parts: dict[str, Reading | Packed]) -> None:
            files.add(path, parts)
            buffer.add(parts)

        count = progress.counter("Reading files")
        report = read_paths(paths, file_formats(), given, count, keep, Path(folder))
        outcome = Outcome(file_report=report)
        outcome.omissions = [f"Refused {path}: {report.refused[path]}." for path in paths if path in report.refused]
        if not report.files_read:
            outcome.omissions.append("Nothing was imported.")
        for dataset in in_layer("clean"):
            index_days: set[date] = set()
            for chunks in buffer.batches(dataset):
                if dataset.instrument == "index" and dataset.proves_trading:
                    chunks = list(chunks)
                    index_days.update(*(benchmark_days(piece.table) for pieces in chunks for piece in pieces))
                batch = delivered(cleaning, dataset, chunks)
                batch.verdicts = [_with_files(verdict, files) for verdict in batch.verdicts]
                outcome.add(cleaning.writer.commit(batch))
            clock.observe(clock.calendar.evidence(index_days))
    return outcome


def _with_files(verdict: Verdict, files: FileIndex) -> Verdict:
    """Notes where the rows that broke a rule came from, for the rule's check to show."""
    examples = verdict.detail.tally.examples.values() if verdict.detail.tally else ()
    symbols = {symbol for own in examples for symbol in own}
    found = {symbol: str(path) for symbol in symbols if (path := files.find(verdict.dataset, symbol, verdict.day))}
    return replace(verdict, detail=replace(verdict.detail, files=found)) if found else verdict
