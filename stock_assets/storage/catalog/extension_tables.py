"""The store's record of the tables that extensions have declared, and of the user's signals.

With it, their rows can be read, compacted and backed up without running any extension, even after one is removed.
"""

import json
from collections.abc import Callable, Iterable
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path
from typing import Any

from stock_assets.datasets import built_in_datasets
from stock_assets.datasets.declaration import Column, Dataset
from stock_assets.storage.engines.json import read_config
from stock_assets.storage.files import replacing
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

FILE_NAME = "extension_tables.json"
_OF_TABLE = ("description", "layer", "engine", "instrument", "is_signal")
_OF_COLUMN = ("name", "type", "description", "unit", "provenance")


def stored_tables(folder: Path) -> dict[str, Dataset]:
    """Returns the built-in tables and the recorded ones."""
    path = folder / FILE_NAME
    return _parsed(path, path.read_bytes()) if path.exists() else built_in_datasets()


@lru_cache(maxsize=4)
def _parsed(path: Path, text: bytes) -> dict[str, Dataset]:
    try:
        return built_in_datasets() | {name: _dataset(name, entry) for name, entry in json.loads(text).items()}
    except (ValueError, LookupError, TypeError, AttributeError):
        raise StockAssetsError(
            Message("{path} is damaged. Delete it, and run `stock-assets status` to write it again.", path=path)
        ) from None


def _dataset(name: str, entry: dict[str, Any]) -> Dataset:
    columns = tuple(Column(**column) for column in entry["columns"])
    return Dataset(
        name, columns=columns, key=tuple(entry["key"]), **{key: entry[key] for key in _OF_TABLE if key in entry}
    )


def record_tables(folder: Path, datasets: Iterable[Dataset], has_rows: Callable[[str], bool]) -> None:
    """Records the tables' declarations, but refuses one under which the stored rows would be misread."""
    path = folder / FILE_NAME
    declared = list(datasets)
    stored_tables(folder)  # This raises if the record is damaged.
    if not declared or _updated(before := read_config(path), declared, has_rows) == before:
        return
    # Every command comes here, and few need the lock, whose library is slow to import.
    from filelock import FileLock

    with FileLock(folder / "extension_tables.lock"), replacing(path) as temporary:
        record = _updated(read_config(path), declared, has_rows)
        temporary.write_text(json.dumps(record, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


def _updated(record: dict[str, Any], datasets: list[Dataset], has_rows: Callable[[str], bool]) -> dict[str, Any]:
    updated = dict(record)
    for dataset in datasets:
        earlier = record.get(dataset.name) if has_rows(dataset.name) else None
        if earlier:
            _require_compatible(dataset, earlier)
        # The types of dropped columns are remembered too, because stored files still have those columns.
        types = (earlier["types"] if earlier else {}) | {column.name: column.type for column in dataset.columns}
        updated[dataset.name] = {
            **{key: getattr(dataset, key) for key in _OF_TABLE},
            "key": list(dataset.key),
            "columns": [{key: asdict(column)[key] for key in _OF_COLUMN} for column in dataset.columns],
            "types": types,
        }
    return updated


def _require_compatible(dataset: Dataset, earlier: dict[str, Any]) -> None:
    if earlier["layer"] != dataset.layer:
        was = "computed" if earlier["layer"] == "analysis" else "collected"
        raise StockAssetsError(
            Message(
                "The stored rows of {dataset} were {was}. Give the new table a new name.", dataset=dataset.name, was=was
            )
        )
    if earlier["key"] != list(dataset.key):
        raise StockAssetsError(
            Message(
                "The stored rows of {dataset} have the key {key}. Keep that key, or give the table a new name.",
                dataset=dataset.name,
                key=", ".join(earlier["key"]),
            )
        )
    for column in dataset.columns:
        was = earlier["types"].get(column.name, column.type)
        if was != column.type:
            raise StockAssetsError(
                Message(
                    "The stored rows of {dataset} have `{column}` as {was}, and not {type}. Keep that type, or give "
                    "the column a new name.",
                    dataset=dataset.name,
                    column=column.name,
                    was=was,
                    type=column.type,
                )
            )
