"""Importing: from a user's files to the store."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

from stock_assets.collector.coverage import benchmark_days
from stock_assets.collector.files.format import BAR_DATASETS, ImportOptions, Packed, Reading
from stock_assets.collector.files.headers import OF_AN_ACCOUNT
from stock_assets.collector.files.paths import read_paths
from stock_assets.collector.files.provenance import FileIndex
from stock_assets.collector.files.row_buffer import RowBuffer
from stock_assets.collector.registry import file_formats
from stock_assets.config.home import SCRATCH
from stock_assets.datasets import dataset_named, of_market
from stock_assets.datasets.declaration import Dataset
from stock_assets.market.symbols import parse_symbol
from stock_assets.pipeline.cleaning import CleaningStage
from stock_assets.pipeline.contradictions import contradicting_files
from stock_assets.pipeline.deliveries import delivered
from stock_assets.pipeline.market_clock import MarketClock
from stock_assets.pipeline.run import Outcome
from stock_assets.pipeline.writer import Batch
from stock_assets.storage.catalog.records import Verdict
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message


def import_options(
    clock: MarketClock,
    symbol: str | None = None,
    day: date | None = None,
    dataset: str | None = None,
    is_unadjusted: bool = False,
    replaces: bool = False,
) -> ImportOptions:
    if symbol and not parse_symbol(symbol):
        raise StockAssetsError(
            Message("--symbol, {symbol!r}, is not a symbol. Write it like 600519.SH.", symbol=symbol)
        )
    if symbol and symbol.strip().isdigit() and symbol.strip().startswith("000"):
        raise StockAssetsError(
            Message("--symbol needs its exchange: {symbol}.SH is an index, and {symbol}.SZ a stock.", symbol=symbol)
        )
    in_files = {name for file_format in file_formats() for name, _ in file_format.layouts}
    importable = sorted(name for name in in_files if not dataset_named(name).written_with)
    if dataset and dataset not in importable:
        raise StockAssetsError(
            Message(
                "{dataset!r} cannot be imported. These can: {importable}.",
                dataset=dataset,
                importable=", ".join(importable),
            )
        )
    symbol = symbol and parse_symbol(symbol)
    return ImportOptions(clock.calendar, clock.today, symbol, day, dataset, None, is_unadjusted, replaces)


def import_paths(cleaning: CleaningStage, paths: Sequence[Path], options: ImportOptions) -> Outcome:
    if cleaning.reader.store.home.is_synthetic:
        raise StockAssetsError(Message("This is the demo's home. Real data never shares a home with synthetic data."))
    cleaning.progress.working_as("collector")
    outcome = Outcome()
    waiting = list(of_market("clean"))
    held: dict[Path, str] = {}
    # The rows of all files are mixed once they are read. So when a file is held, the others are read again without it.
    while newly_held := _import(cleaning, paths, options, held, waiting, outcome):
        held |= newly_held
    report = outcome.file_report
    assert report
    refused = (path for path in report.refused if path in paths or path.absolute() in held)
    for path in refused:
        # These go to the run's log, and a statement's name can have the account's number.
        shown = Message("a file") if report.refused[path] == OF_AN_ACCOUNT else path
        outcome.omissions.append(Message("Refused {path}: {refused}.", path=shown, refused=report.refused[path]))
    if not report.files_read:
        outcome.omissions.append(Message("Nothing was imported."))
    return outcome


def _import(
    cleaning: CleaningStage,
    paths: Sequence[Path],
    options: ImportOptions,
    held: dict[Path, str],
    waiting: list[Dataset],
    outcome: Outcome,
) -> dict[Path, str]:
    """Stores the waiting datasets, and takes each off the list. It stops at files to hold, and returns those."""
    with TemporaryDirectory(prefix=SCRATCH, dir=cleaning.reader.store.home.path) as folder:
        buffer = RowBuffer(Path(folder), cleaning.settings.memory_mb * 10**6)
        files = FileIndex()

        def keep(path: Path, parts: dict[str, Reading | Packed]) -> None:
            files.add(path, parts)
            buffer.add(parts)

        count = cleaning.progress.counter(Message("Reading files"))
        outcome.file_report = read_paths(paths, file_formats(), options, count, keep, Path(folder), held)
        while waiting:
            dataset = waiting[0]
            index_days: set[date] = set()
            batches: Iterable[Batch] = _cleaned(cleaning, dataset, buffer, files, index_days)
            if _may_contradict(cleaning, dataset) and not options.replaces:
                # No year of a file is stored before all of its years have been compared.
                batches = list(batches)
                changes = [batch.changes[0] for batch in batches]
                contradicting = contradicting_files(cleaning.reader, changes, files)
                if contradicting:
                    for batch in batches:
                        batch.discard()
                    return contradicting
            for batch in batches:
                outcome.add(cleaning.writer.commit(batch))
            cleaning.clock.observe(cleaning.clock.calendar.evidence(index_days))
            waiting.pop(0)
    return {}


def _may_contradict(cleaning: CleaningStage, dataset: Dataset) -> bool:
    catalog = cleaning.reader.store.catalog
    is_of_bars = dataset.name in (*BAR_DATASETS.values(), "minute_kline")
    return is_of_bars and catalog.is_written(dataset.name)


def _cleaned(
    cleaning: CleaningStage, dataset: Dataset, buffer: RowBuffer, files: FileIndex, index_days: set[date]
) -> Iterator[Batch]:
    """Yields a batch for each span. The days on which the main indices have bars are added to `index_days`."""
    for chunks in buffer.batches(dataset):
        if dataset.instrument == "index" and dataset.proves_trading:
            chunks = list(chunks)
            index_days.update(*(benchmark_days(piece.table) for pieces in chunks for piece in pieces))
        batch = delivered(cleaning, dataset, chunks)
        batch.verdicts = [_with_files(verdict, files) for verdict in batch.verdicts]
        yield batch


def _with_files(verdict: Verdict, files: FileIndex) -> Verdict:
    """Notes where the rows that broke a rule came from, for the rule's check to show."""
    examples = verdict.detail.tally.examples.values() if verdict.detail.tally else ()
    symbols = {symbol for of_day in examples for symbol in of_day}
    path_of = {symbol: str(path) for symbol in symbols if (path := files.find(verdict.dataset, symbol, verdict.day))}
    return replace(verdict, detail=replace(verdict.detail, files=path_of)) if path_of else verdict
