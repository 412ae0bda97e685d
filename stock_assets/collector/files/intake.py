"""Reading the files and folders that a user names, and accounting for each file and each row."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.collector.buffer import joined
from stock_assets.collector.files.format import FileFormat, NotUnderstood, Packed, Reading, Refused
from stock_assets.collector.files.packed import unpacked
from stock_assets.datasets.batches import Piece
from stock_assets.datasets.batches.columns import map_distinct, split_by_span, where
from stock_assets.datasets.declaration import Dataset
from stock_assets.errors import StockAssetsError
from stock_assets.home import SYNTHETIC_MARKER
from stock_assets.market.symbols import kind_of

MAX_FILE_BYTES = 2**30
# A row whose symbol is unreadable goes to the first, to be quarantined there.
_DATASET_OF_KIND = {
    "bars": {None: "kline", "stock": "kline", "index": "index_kline", "fund": "fund_kline"},
    "stock_list": {None: "stock_list", "stock": "stock_list"},
}


@dataclass
class Intake:
    files_read: int = 0
    # Each with its reason.
    refused: dict[Path, str] = field(default_factory=dict)
    not_understood: dict[Path, str] = field(default_factory=dict)
    # Rows by kind of security.
    not_covered: Counter[str] = field(default_factory=Counter)
    # By dataset and layout.
    _tables: dict[str, dict[str, list[pa.Table]]] = field(default_factory=dict)
    _packed: dict[str, dict[str, list[Packed]]] = field(default_factory=dict)

    def batches(self, dataset: Dataset) -> Iterator[list[Piece]]:
        """The dataset's rows, a span at a time and oldest first. They are released as they are handed over."""
        by_layout: dict[str, Iterable[pa.Table]] = {**self._tables.pop(dataset.name, {})}
        by_layout |= {layout: unpacked(files) for layout, files in self._packed.pop(dataset.name, {}).items()}
        spans: dict[str, dict[str, list[pa.Table]]] = {}
        while by_layout:
            layout, tables = by_layout.popitem()
            for days, part in (split for table in tables for split in split_by_span(dataset.raw, table)):
                spans.setdefault(dataset.raw.span_of(min(days)), {}).setdefault(layout, []).append(part)
        for span in sorted(spans):
            yield [piece for layout, tables in sorted(spans.pop(span).items()) for piece in joined(layout, tables)]

    def add(self, reading: Reading | Packed) -> None:
        self.files_read += 1
        datasets = _DATASET_OF_KIND[reading.kind]
        if isinstance(reading, Packed):
            if dataset := datasets.get(kind := kind_of(reading.symbol)):
                self._packed.setdefault(dataset, {}).setdefault(reading.layout, []).append(reading)
            else:
                self.not_covered[str(kind)] += len(reading.records)
            return
        for kind, table in _by_kind(reading.table).items():
            if dataset := datasets.get(kind):
                self._tables.setdefault(dataset, {}).setdefault(reading.layout, []).append(table)
            else:
                self.not_covered[str(kind)] += table.num_rows


def _by_kind(table: pa.Table) -> dict[str | None, pa.Table]:
    kinds = pc.fill_null(map_distinct(table["_symbol"], kind_of, pa.string()).cast(pa.string()), "")
    return {kind or None: where(table, pc.equal(kinds, kind)) for kind in kinds.unique().to_pylist()}


def read_paths(paths: Sequence[Path], formats: Sequence[FileFormat], progress: Callable[[int, int], None]) -> Intake:
    """A file that was named must be read. In a folder, one that is not understood is only listed."""
    named = {path for path in paths if not path.is_dir()}
    files = list(dict.fromkeys(file for path in paths for file in _files_in(path)))
    if marker := next((file for file in files if file.name == SYNTHETIC_MARKER), None):
        raise StockAssetsError(f"{marker.parent} holds synthetic data, which never shares a home with real data.")
    by_suffix = {suffix: file_format for file_format in formats for suffix in file_format.suffixes}
    intake = Intake()
    for done, file in enumerate(files, start=1):
        try:
            if (file_format := by_suffix.get(file.suffix.lower())) is None:
                raise NotUnderstood(f"only these kinds of file are read: {', '.join(sorted(by_suffix))}")
            if file.stat().st_size > MAX_FILE_BYTES:
                raise Refused(f"it is larger than the limit of {MAX_FILE_BYTES // 2**30} GB. Split it")
            intake.add(file_format.read(file))
        except NotUnderstood as reason:
            (intake.refused if file in named else intake.not_understood)[file] = str(reason)
        except Refused as reason:
            intake.refused[file] = str(reason)
        except OSError as error:
            intake.refused[file] = f"it cannot be read: {error.strerror}"
        progress(done, len(files))
    return intake


def _files_in(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    found, seen = [], set()
    for folder, folders, names in os.walk(path, followlinks=True, onerror=_refuse_folder):
        if (real := os.path.realpath(folder)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders.sort()
        found += [Path(folder, name) for name in sorted(names)]
    return found


def _refuse_folder(error: OSError) -> None:
    raise StockAssetsError(f"The folder {error.filename} cannot be read: {error.strerror}.")
