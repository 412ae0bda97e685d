"""Reading the files and folders that a user names, and accounting for each file and each row."""

import errno
import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.collector.files.archives import MOST_DEPTH, is_archive, unzipped
from stock_assets.collector.files.format import (
    DATASETS_BY_SYMBOL,
    FileFormat,
    ImportOptions,
    NotUnderstood,
    Packed,
    Reading,
    Refused,
    require_within_limit,
)
from stock_assets.config.home import SYNTHETIC_MARKER
from stock_assets.datasets import dataset_named
from stock_assets.datasets.batches.columns import kinds_of, where
from stock_assets.market.symbols import kind_of
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message


@dataclass
class FileReport:
    # This is the one dataset that is wanted, if the user named it.
    only: str | None = None
    files_read: int = 0
    # These two give the reason for each file.
    refused: dict[Path, str] = field(default_factory=dict)
    not_understood: dict[Path, str] = field(default_factory=dict)
    # This lists, for each caution, the files that it applies to.
    cautions: dict[str, list[Path]] = field(default_factory=dict)
    # This counts the rows that no wanted dataset takes, by kind of security.
    not_covered: Counter[str] = field(default_factory=Counter)
    # This has the codes of those rows.
    codes_not_covered: dict[str, set[str]] = field(default_factory=dict)
    # This lists, for each set of columns that go into no table, the files that have it.
    unread: dict[tuple[str, ...], list[Path]] = field(default_factory=dict)

    def add(self, file: Path, readings: Sequence[Reading | Packed]) -> list[dict[str, Reading | Packed]]:
        """Splits each of a file's readings into a part for each dataset, and accounts for what none takes."""
        self.files_read += 1
        tables = [reading for reading in readings if isinstance(reading, Reading)]
        for caution in dict.fromkeys(caution for reading in tables for caution in reading.cautions):
            self.cautions.setdefault(caution, []).append(file)
        for columns in dict.fromkeys(reading.unread for reading in tables if reading.unread):
            self.unread.setdefault(columns, []).append(file)
        for sheet in {reading.sheet for reading in tables}:
            self._count_not_covered(
                [table for table in tables if table.sheet == sheet and table.kind != "stock_history"]
            )
        return list(map(self._parts, readings))

    def _datasets(self, reading: Reading | Packed) -> dict[str | None, str]:
        """Returns the dataset that takes each kind of security."""
        read_kind = reading.kind
        datasets = DATASETS_BY_SYMBOL.get(read_kind) or {
            None: read_kind,
            **{instrument or "stock": read_kind for instrument in dataset_named(read_kind).instruments},
        }
        return {kind: name for kind, name in datasets.items() if self.only in (None, name)}

    def _count_not_covered(self, readings: list[Reading]) -> None:
        """A sheet can be read as several kinds of table. Its row is covered if any of them takes it."""
        taken = {kind for reading in readings for kind in self._datasets(reading)}
        counts = Counter[str]()
        for reading in readings:
            kinds = kinds_of(reading.table["_symbol"])
            for kind, rows in zip(*(column.to_pylist() for column in pc.value_counts(kinds).flatten()), strict=True):
                if (kind or None) not in taken:
                    counts |= Counter({kind or "other": rows})
                    codes = reading.table["_symbol"].filter(pc.equal(kinds, kind)).unique().drop_null().to_pylist()
                    self.codes_not_covered.setdefault(kind or "other", set()).update(codes)
        self.not_covered += counts

    def _parts(self, reading: Reading | Packed) -> dict[str, Reading | Packed]:
        datasets = self._datasets(reading)
        if isinstance(reading, Packed):
            kind = kind_of(reading.symbol)
            dataset = datasets.get(kind)
            if dataset:
                return {dataset: reading}
            self.not_covered[str(kind)] += len(reading.records)
            self.codes_not_covered.setdefault(str(kind), set()).add(reading.symbol)
            return {}
        kinds = kinds_of(reading.table["_symbol"])
        parts: dict[str, Reading | Packed] = {}
        for dataset in dict.fromkeys(datasets.values()):
            dataset_kinds = [kind or "" for kind, name in datasets.items() if name == dataset]
            table = where(reading.table, pc.is_in(kinds, pa.array(dataset_kinds)))
            if table.num_rows:
                parts[dataset] = replace(reading, table=table)
        return parts


def read_paths(
    paths: Sequence[Path],
    formats: Sequence[FileFormat],
    options: ImportOptions,
    progress: Callable[[int, int], None],
    keep: Callable[[Path, dict[str, Reading | Packed]], None],
    scratch: Path | None = None,
    held: Mapping[Path, str] | None = None,
) -> FileReport:
    """Reads every file under the paths, and in the zip files among them, which are unpacked in `scratch`.

    A file that is not understood counts as refused if the user named it, and is only listed if it was found in a
    folder. `held` gives the reason for each file that is to be refused unread.
    """
    named = {path for path in paths if not path.is_dir()}
    files = list(dict.fromkeys(file for path in paths for file in _files_in(path)))
    by_ending = {ending: file_format for file_format in formats for ending in file_format.endings}
    file_report = FileReport(options.dataset)

    def read_all(shown_as: dict[Path, Path], depth: int) -> None:
        """A member of an archive is read from a temporary file, and shown under the archive's path."""
        marker = next((shown for shown in shown_as.values() if shown.name == SYNTHETIC_MARKER), None)
        if marker:
            raise StockAssetsError(
                Message(
                    "{parent} holds synthetic data, which never shares a home with real data.", parent=marker.parent
                )
            )
        for done, (file, shown) in enumerate(shown_as.items(), start=1):
            for parts in parts_of(file, shown, depth):
                keep(shown, parts)
            progress(done, len(shown_as))

    def parts_of(file: Path, shown: Path, depth: int) -> list[dict[str, Reading | Packed]]:
        try:
            if held and shown.absolute() in held:
                raise Refused(held[shown.absolute()])
            if is_archive(file):
                read_archive(file, shown, depth + 1)
                return []
            file_format = by_ending.get((file.suffix or file.name).lower())
            if file_format is None:
                raise NotUnderstood(
                    Message(
                        "only these kinds of file are read: {endings}", endings=", ".join(sorted([*by_ending, ".zip"]))
                    )
                )
            require_within_limit(file.stat().st_size, Message("it is"))
            return file_report.add(shown, file_format.read(file, options))
        except NotUnderstood as reason:
            (file_report.refused if shown in named else file_report.not_understood)[shown] = str(reason)
        except Refused as reason:
            file_report.refused[shown] = str(reason)
        except OSError as error:
            if error.errno == errno.ENOSPC:
                raise
            file_report.refused[shown] = Message("it cannot be read: {cause}", cause=error.strerror or error)
        return []

    def read_archive(file: Path, shown: Path, depth: int) -> None:
        if depth > MOST_DEPTH:
            raise Refused(Message("zip files are read only {most_depth} deep", most_depth=MOST_DEPTH))
        with unzipped(file, scratch) as folder:
            read_all({member: shown / member.relative_to(folder) for member in _files_in(folder)}, depth)

    read_all({file: file for file in files}, 0)
    return file_report


def _files_in(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = []
    seen = set()
    for folder, folders, names in os.walk(path, followlinks=True, onerror=_refuse_folder):
        real = os.path.realpath(folder)
        if real in seen:
            folders.clear()
            continue
        seen.add(real)
        folders.sort()
        files += [Path(folder, name) for name in sorted(names)]
    return files


def _refuse_folder(error: OSError) -> None:
    raise StockAssetsError(
        Message("The folder {filename} cannot be read: {cause}.", filename=error.filename, cause=error.strerror)
    )
