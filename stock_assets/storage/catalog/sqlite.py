"""Connections to the store's SQLite files."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from stock_assets.storage.catalog.database import Connection

LOCK_WAIT_SECONDS = 120
_ABSENT = "file:absent?mode=memory"
_NO_ROOM = ("SQLITE_FULL", "SQLITE_IOERR_SHMSIZE", "SQLITE_IOERR_SHMOPEN", "SQLITE_IOERR_WRITE")


@contextmanager
def opened(path: Path) -> Iterator[sqlite3.Connection]:
    with closing(_connect(_address(path))) as connection:
        yield connection


@contextmanager
def reading(path: Path) -> Iterator[sqlite3.Connection]:
    """Opens a database that is only read. That works on a full disk too, where nobody can be writing to it."""
    connection = _connect(_address(path))
    try:
        connection.execute("PRAGMA schema_version")
    except sqlite3.Error as error:
        connection.close()
        if error.sqlite_errorname not in _NO_ROOM:
            raise
        connection = _without_shared_memory(path)
    with closing(connection):
        yield connection


def _without_shared_memory(path: Path) -> sqlite3.Connection:
    log = path.with_name(f"{path.name}-wal")
    if not log.exists() or not log.stat().st_size:
        return _connect(f"{path.as_uri()}?immutable=1" if path.exists() else _ABSENT)
    # The log of a writer that was killed has commits. Without locks, SQLite indexes it in memory.
    connection = _connect(f"{path.as_uri()}?mode=ro&vfs={'win32' if os.name == 'nt' else 'unix'}-none")
    connection.execute("PRAGMA locking_mode = EXCLUSIVE")
    return connection


def _connect(address: str | Path) -> sqlite3.Connection:
    return sqlite3.connect(address, timeout=LOCK_WAIT_SECONDS, isolation_level=None, uri=True)


def _address(path: Path) -> str | Path:
    """Even to read, SQLite makes a file beside the database. In a read-only folder it must be told to do without."""
    if os.access(path.parent, os.W_OK) or not path.parent.exists():
        return path
    if not path.exists():
        return _ABSENT
    # While someone else is writing, that file is there, and holds the newest commits.
    is_in_use = path.with_name(f"{path.name}-wal").exists()
    return path.as_uri() + ("?mode=ro" if is_in_use else "?immutable=1")


@contextmanager
def writing(path: Path) -> Iterator[sqlite3.Connection]:
    """Opens a transaction that holds the write lock from its start and is on disk when it ends."""
    with opened(path) as connection:
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute("BEGIN IMMEDIATE")
        with connection:
            yield connection


def create(path: Path) -> None:
    """Makes the file in WAL mode, so that readers and a writer never wait for each other."""
    from filelock import FileLock

    # Switching mode does not wait for SQLite's own lock, so processes that create the file together queue here.
    with FileLock(path.with_suffix(".lock")), opened(path) as connection:
        connection.execute("PRAGMA journal_mode = WAL")


def check(path: Path) -> None:
    with reading(path) as connection:
        finding = connection.execute("PRAGMA quick_check(1)").fetchone()[0]
        if finding != "ok":
            raise sqlite3.DatabaseError(finding)


def copy(source: Path, target: Path) -> None:
    """Makes a consistent copy of a database, even while it is being written to."""
    with reading(source) as original, opened(target) as duplicate:
        original.backup(duplicate)


@dataclass(frozen=True)
class SqliteFile:
    path: Path

    def __str__(self) -> str:
        return str(self.path)

    def reading(self) -> AbstractContextManager[Connection]:
        return reading(self.path)

    def writing(self) -> AbstractContextManager[Connection]:
        return writing(self.path)

    def create(self) -> None:
        create(self.path)

    def define(self, connection: Connection, script: str) -> None:
        # executescript would commit, and a migration must be all or nothing.
        for statement in script.split(";\n"):
            connection.execute(statement)

    def format(self, connection: Connection) -> int:
        return int(connection.execute("PRAGMA user_version").fetchone()[0])

    def set_format(self, connection: Connection, number: int) -> None:
        connection.execute(f"PRAGMA user_version = {number}")

    def copy_to(self, path: Path) -> None:
        copy(self.path, path)
