"""Configuration, as one JSON file that people edit."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from stock_assets.storage.files import replacing
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

MAX_BYTES = 1_000_000


def read_config(path: Path) -> dict[str, Any]:
    if not path.exists():
        return {}
    if path.stat().st_size > MAX_BYTES:
        raise StockAssetsError(
            Message("{path} is larger than the limit of {max_bytes:,} bytes.", path=path, max_bytes=MAX_BYTES)
        )
    try:
        values = json.loads(path.read_bytes(), object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        hint = Message(" Write Windows paths with / or \\\\.") if "escape" in str(error) else ""
        raise StockAssetsError(
            Message("{path} is not valid JSON in UTF-8: {error}.{hint}", path=path, error=error, hint=hint)
        ) from None
    if not isinstance(values, dict):
        raise StockAssetsError(Message("{path} must hold a JSON object, in curly brackets.", path=path))
    return values


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for key, value in pairs:
        if key in values:
            raise ValueError(Message("the key {key!r} appears twice", key=key))
        values[key] = value
    return values


@contextmanager
def editing_config(path: Path) -> Iterator[dict[str, Any]]:
    """Yields the settings for the caller to change, and writes them back. No other writer comes in between."""
    from filelock import FileLock

    # Several homes may be linked to one file, so the lock lies beside that.
    path = path.resolve()
    with FileLock(path.with_name(f".{path.name}.lock")):
        values = read_config(path)
        before = json.dumps(values)
        yield values
        if json.dumps(values) != before:
            _write(path, json.dumps(values, indent=2, ensure_ascii=False) + "\n")


def _write(path: Path, text: str) -> None:
    if path.exists() and path.stat().st_nlink > 1:
        # A new file would take the place of only one of its names.
        with path.open("r+", encoding="utf-8") as file:
            file.write(text)
            file.truncate()
        return
    with replacing(path) as temporary:
        temporary.touch(mode=0o600)  # The file can hold licence keys.
        temporary.write_text(text, encoding="utf-8")
        if path.exists():
            shutil.copymode(path, temporary)
