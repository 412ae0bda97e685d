"""Results that are slow to work out again, in files that can be deleted at any time.

An entry is named for a digest of all that it was derived from, this program's code included, so it is never out of
date: it is only no longer asked for. One that fails its checksum is made again.
"""

import json
import mmap
import os
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb

from stock_assets.config.renaming import rename
from stock_assets.storage.files import replacing, unique_name
from stock_assets.text.bundled import ROOT

if TYPE_CHECKING:
    import numpy as np
    import pyarrow as pa

# A large entry is deleted when it has not been read for a day, and a small one after a month.
LARGE_BYTES = 2**20
LARGE_SECONDS = 86_400
SMALL_SECONDS = 30 * 86_400
MOST_BYTES = 4 * 10**9
MOST_FILES = 2000
_ALIGNMENT = 64
_TRAILER = 8
_CHUNK = 2**16


def _sources(folder: str) -> Iterator[tuple[str, int, int]]:
    for entry in sorted(os.scandir(folder), key=lambda file: file.name):
        if entry.name.endswith((".py", ".sql")):
            yield entry.name, entry.stat().st_size, entry.stat().st_mtime_ns
        elif entry.name != "__pycache__" and entry.is_dir():
            yield from _sources(entry.path)


@cache
def _program() -> bytes:
    """An upgrade need not change the version number, as in a checkout."""
    files = [*_sources(str(Path(__file__).parents[1])), *_sources(str(ROOT / "sql"))]
    return sha256(repr((files, duckdb.__version__)).encode()).digest()


def _name(key: object) -> str:
    return sha256(_program() + json.dumps(key, default=date.isoformat).encode()).hexdigest()[:40]


class Cache:
    """A file has its parts, each on a cache line, then their description as JSON, its length, and a checksum."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder

    def value(self, key: object, make: Callable[[], Any], still_holds: Callable[[], bool] = lambda: True) -> Any:
        """Keeps a value that JSON can hold. `still_holds` says that the key's subject did not change meanwhile."""
        return self._cached(key, lambda: (json.loads(json.dumps(make())), []), still_holds)[0]

    def arrays(self, key: object, make: "Callable[[], dict[str, np.ndarray]]") -> "dict[str, np.ndarray]":
        """The arrays are mapped from the file. They can be written to, which changes only this process's copy."""
        import numpy as np

        def described() -> tuple[Any, list[Any]]:
            made = {name: np.ascontiguousarray(array) for name, array in make().items()}
            layout = [(name, array.dtype.str, array.shape) for name, array in made.items()]
            return layout, [array.reshape(-1).view(np.uint8) for array in made.values()]

        layout, parts = self._cached(key, described)
        return {
            name: np.frombuffer(part, kind).reshape(shape)
            for (name, kind, shape), part in zip(layout, parts, strict=True)
        }

    def table(self, key: object, make: "Callable[[], pa.Table]") -> "pa.Table":
        import pyarrow as pa

        def serialized() -> tuple[None, list[Any]]:
            table = make()
            sink = pa.BufferOutputStream()
            with pa.ipc.new_stream(sink, table.schema) as stream:
                stream.write_table(table)
            return None, [sink.getvalue()]

        return pa.ipc.open_stream(pa.py_buffer(self._cached(key, serialized)[1][0])).read_all()

    def file(self, key: object, write: Callable[[Path], object]) -> Path | None:
        """Keeps a file for another library to read, with its checksum beside it. Returns None if it cannot."""
        if self._folder is None:
            return None
        checksum = self._folder / _name(key)
        path = self._folder / f"{_name(key)}.file"
        with suppress(OSError, ValueError):
            if _read(checksum)[0] == zlib.crc32(path.read_bytes()):
                os.utime(path)
                return path
        with suppress(OSError, duckdb.IOException):
            self._folder.mkdir(exist_ok=True)
            with replacing(path) as temporary:
                write(temporary)
                _write(checksum, zlib.crc32(temporary.read_bytes()), [])
            return path
        return None

    def _cached(
        self, key: object, make: Callable[[], tuple[Any, list[Any]]], still_holds: Callable[[], bool] = lambda: True
    ) -> tuple[Any, list[Any]]:
        if self._folder is None:
            return make()
        name = _name(key)
        with suppress(OSError, ValueError):
            return _read(self._folder / name)
        made = make()
        if not still_holds():
            return made
        # A home that is full or read-only only goes without.
        with suppress(OSError, ValueError):
            _write(self._folder / name, *made)
            if sum(map(len, made[1])) >= LARGE_BYTES:
                self.prune()
                # Mapped from the file, it takes memory only where it is used.
                return _read(self._folder / name)
        return made

    def prune(self) -> None:
        if self._folder is None or not self._folder.is_dir():
            return
        entries = []
        now = time.time()
        total = 0
        for entry in os.scandir(self._folder):
            with suppress(OSError):
                entries.append((now - entry.stat().st_mtime, entry.stat().st_size, entry.path))
        for count, (age, size, path) in enumerate(sorted(entries)):
            total += size
            is_large = size >= LARGE_BYTES
            is_unused = age > (LARGE_SECONDS if is_large else SMALL_SECONDS)
            if is_unused or count >= MOST_FILES or (is_large and total > MOST_BYTES):
                # Windows refuses while another process has it mapped.
                with suppress(OSError):
                    Path(path).unlink()


def _read(path: Path) -> tuple[Any, list[Any]]:
    # The name is part of the checksum, so that a file under another's name fails it too.
    checksum = zlib.crc32(path.name.encode())
    with path.open("rb") as file:
        content = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
        # It is not read through the mapping, of which only the pages that are used should take memory.
        for left in range(len(content) - 4, 0, -_CHUNK):
            checksum = zlib.crc32(file.read(min(left, _CHUNK)), checksum)
    if checksum.to_bytes(4) != content[-4:]:
        raise ValueError(path)
    about, spans = json.loads(bytes(content[-_TRAILER - int.from_bytes(content[-_TRAILER:-4]) : -_TRAILER]))
    with suppress(OSError):
        os.utime(path)
    return about, [content[start:end] for start, end in spans]


def _write(path: Path, about: Any, parts: list[Any]) -> None:
    """The file is not flushed to the disk, since the checksum finds what a power cut has lost."""
    pieces = []
    spans = []
    end = 0
    for part in parts:
        pieces += [part, bytes(-len(part) % _ALIGNMENT)]
        spans.append((end, end + len(part)))
        end += len(part) + len(pieces[-1])
    description = json.dumps([about, spans]).encode()
    path.parent.mkdir(exist_ok=True)
    temporary = path.with_name(f".{unique_name()}")
    checksum = zlib.crc32(path.name.encode())
    try:
        with temporary.open("wb") as file:
            for piece in (*pieces, description, len(description).to_bytes(4)):
                file.write(piece)
                checksum = zlib.crc32(piece, checksum)
            file.write(checksum.to_bytes(4))
        rename(temporary, path)
    finally:
        temporary.unlink(missing_ok=True)
