"""Results that are slow to work out again, in files that can be deleted at any time.

An entry's name says what it is, and its state has all that it was derived from. It is used only in the same state, and
by the same program, so it is never out of date. Otherwise it is made again and replaced, as is one that fails its
checksum. So there is one copy of each.
"""

import json
import mmap
import os
import shutil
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

UNUSED_SECONDS = 30 * 86_400
# Only entries of this size are deleted to make room.
LARGE_BYTES = 2**20
MOST_BYTES = 4 * 10**9
MOST_FILES = 2000
_ALIGNMENT = 64
_TRAILER = 8


def _sources(folder: str) -> Iterator[tuple[str, int, int]]:
    for entry in sorted(os.scandir(folder), key=lambda file: file.name):
        if entry.name.endswith((".py", ".sql")):
            yield entry.name, entry.stat().st_size, entry.stat().st_mtime_ns
        elif entry.name != "__pycache__" and entry.is_dir():
            yield from _sources(entry.path)


@cache
def program_digest() -> str:
    """An upgrade need not change the version number, as in a checkout."""
    files = [*_sources(str(Path(__file__).parents[1])), *_sources(str(ROOT / "sql"))]
    return sha256(repr((files, duckdb.__version__)).encode()).hexdigest()


def _digest(value: object) -> str:
    return sha256(json.dumps(value, default=date.isoformat).encode()).hexdigest()[:40]


class Cache:
    """A file has its parts, each on a cache line, then their description as JSON, its length, and a checksum."""

    # Entries are also taken from this folder, which is never written to.
    _borrowed: Path | None = None
    _unpruned_bytes = 0

    def __init__(self, folder: Path | None, borrowed: Path | None = None) -> None:
        self._folder = folder
        self._borrowed = borrowed

    @property
    def is_usable(self) -> bool:
        """Tells whether what is made now can be kept."""
        folder = self._folder
        return folder is not None and os.access(folder if folder.exists() else folder.parent, os.W_OK | os.X_OK)

    def value(
        self, name: object, make: Callable[[], Any], state: object, still_holds: Callable[[], bool] = lambda: True
    ) -> Any:
        """Keeps a value that JSON can hold. `still_holds` says that the state did not change meanwhile."""
        return self._cached(name, state, lambda: (json.loads(json.dumps(make())), []), still_holds)[0]

    def arrays(
        self, name: object, make: "Callable[[], dict[str, np.ndarray]]", state: object
    ) -> "dict[str, np.ndarray]":
        """The arrays are mapped from the file. They can be written to, which changes only this process's copy."""
        import numpy as np

        def described() -> tuple[Any, list[Any]]:
            made = {label: np.ascontiguousarray(array) for label, array in make().items()}
            layout = [(label, array.dtype.str, array.shape) for label, array in made.items()]
            return layout, [array.reshape(-1).view(np.uint8) for array in made.values()]

        layout, parts = self._cached(name, state, described)
        return {
            label: np.frombuffer(part, kind).reshape(shape)
            for (label, kind, shape), part in zip(layout, parts, strict=True)
        }

    def table(self, name: object, make: "Callable[[], pa.Table]", state: object) -> "pa.Table":
        import pyarrow as pa

        def serialized() -> tuple[None, list[Any]]:
            table = make()
            sink = pa.BufferOutputStream()
            with pa.ipc.new_stream(sink, table.schema) as stream:
                stream.write_table(table)
            return None, [sink.getvalue()]

        return pa.ipc.open_stream(pa.py_buffer(self._cached(name, state, serialized)[1][0])).read_all()

    def file(self, name: object, write: Callable[[Path], object]) -> Path | None:
        """Keeps a file for another library to read, with its checksum beside it. Returns None if it cannot.

        The name must have all that the file is derived from, since it is read after this has returned.
        """
        if self._folder is None:
            return None
        digest = _digest((name, program_digest()))
        checksum = self._folder / digest
        path = self._folder / f"{digest}.file"
        with suppress(OSError, ValueError):
            if _read(checksum, digest)[0] == zlib.crc32(path.read_bytes()):
                os.utime(path)
                return path
        with suppress(OSError, duckdb.IOException):
            self._folder.mkdir(exist_ok=True)
            with replacing(path) as temporary:
                write(temporary)
                _write(checksum, digest, zlib.crc32(temporary.read_bytes()), [])
            return path
        return None

    def _cached(
        self,
        name: object,
        state: object,
        make: Callable[[], tuple[Any, list[Any]]],
        still_holds: Callable[[], bool] = lambda: True,
    ) -> tuple[Any, list[Any]]:
        if self._folder is None:
            return make()
        path = self._folder / _digest(name)
        origin = _digest((name, state, program_digest()))
        for folder in filter(None, (self._folder, self._borrowed)):
            with suppress(OSError, ValueError):
                return _read(folder / path.name, origin)
        made = make()
        if not still_holds():
            return made
        # A home that is full or read-only only goes without. So does Windows while a process has the old file mapped.
        with suppress(OSError):
            _write(path, origin, *made)
            self._unpruned_bytes += sum(map(len, made[1]))
            if self._unpruned_bytes > MOST_BYTES / 50:
                self.prune()
        return made

    def clear(self) -> None:
        if self._folder:
            shutil.rmtree(self._folder, ignore_errors=True)

    def prune(self) -> None:
        if self._folder is None or not self._folder.is_dir():
            return
        self._unpruned_bytes = 0
        entries = []
        now = time.time()
        total = 0
        for entry in os.scandir(self._folder):
            with suppress(OSError):
                entries.append((now - entry.stat().st_mtime, entry.stat().st_size, entry.path))
        for count, (age, size, path) in enumerate(sorted(entries)):
            total += size
            if age > UNUSED_SECONDS or count >= MOST_FILES or (size >= LARGE_BYTES and total > MOST_BYTES):
                # Windows refuses while another process has it mapped.
                with suppress(OSError):
                    Path(path).unlink()


def _read(path: Path, origin: str) -> tuple[Any, list[Any]]:
    """Raises ValueError if the file is damaged, or was made from anything else than `origin` stands for."""
    with path.open("rb") as file:
        content = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
    description = bytes(content[-_TRAILER - int.from_bytes(content[-_TRAILER:-4]) : -_TRAILER])
    if not description.startswith(origin.encode()) or zlib.crc32(content[:-4]).to_bytes(4) != content[-4:]:
        raise ValueError(path)
    about, spans = json.loads(description[len(origin) :])
    with suppress(OSError):
        os.utime(path)
    return about, [content[start:end] for start, end in spans]


def _write(path: Path, origin: str, about: Any, parts: list[Any]) -> None:
    """The file is not flushed to the disk, since the checksum finds what a power cut has lost."""
    pieces = []
    spans = []
    end = 0
    for part in parts:
        pieces += [part, bytes(-len(part) % _ALIGNMENT)]
        spans.append((end, end + len(part)))
        end += len(part) + len(pieces[-1])
    description = (origin + json.dumps([about, spans])).encode()
    path.parent.mkdir(exist_ok=True)
    temporary = path.with_name(f".{unique_name()}")
    checksum = 0
    try:
        with temporary.open("wb") as file:
            for piece in (*pieces, description, len(description).to_bytes(4)):
                file.write(piece)
                checksum = zlib.crc32(piece, checksum)
            file.write(checksum.to_bytes(4))
        # On Windows this fails at once while the old file is mapped, where a rename would be tried for seconds.
        path.unlink(missing_ok=True)
        rename(temporary, path)
    finally:
        temporary.unlink(missing_ok=True)
