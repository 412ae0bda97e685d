"""A dry run of an import: what each file was recognised as. It loads no Dagster, and stores nothing."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.collector.files.format import ImportOptions, Packed, Reading
from stock_assets.collector.files.paths import FileReport, read_paths
from stock_assets.collector.registry import file_formats
from stock_assets.datasets import dataset_named
from stock_assets.text.messages import joined

COLUMNS = ("file", "dataset", "source", "rows", "symbols", "first_day", "last_day", "settled")


def preview(paths: Sequence[Path], options: ImportOptions) -> tuple[FileReport, list[list[object]]]:
    rows: list[list[object]] = []

    def tell(path: Path, parts: dict[str, Reading | Packed]) -> None:
        for name, part in parts.items():
            if isinstance(part, Packed):
                symbols = [part.symbol]
                days = pa.array(part.days, from_pandas=True)
                settled = ""
            else:
                symbols = part.table["_symbol"].unique().to_pylist()
                days = part.table["_day"]
                settled = joined(", ", part.settled)
            span = pc.min_max(days).as_py().values() if dataset_named(name).is_by_day else (None, None)
            whom = symbols[0] if len(symbols) == 1 else f"{len(symbols):,}"
            rows.append([str(path), name, part.layout.partition(".")[0], len(days), whom, *span, settled])

    return read_paths(paths, file_formats(), options, lambda done, total: None, tell), rows
