"""Writing files so that a crash leaves the old one or the new one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from stock_assets.config.renaming import rename


def unique_name() -> str:
    return os.urandom(10).hex()


def flush(path: Path) -> None:
    if path.is_dir() and os.name == "nt":
        return  # Windows cannot open a folder, and journals its renames.
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a temporary path, whose content then takes the place of `path` in one step. A link stays a link."""
    path = path.resolve() if path.is_symlink() else path
    temporary = path.with_name(f".{unique_name()}{path.suffix}")
    try:
        yield temporary
        flush(temporary)
        rename(temporary, path)
    finally:
        temporary.unlink(missing_ok=True)


def checksum(path: Path) -> str:
    import hashlib

    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
