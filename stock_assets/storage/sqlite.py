"""Connections to the store's SQLite files."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

LOCK_WAIT_SECONDS = 120


@contextmanager
def opened(path: Path) -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(path, timeout=LOCK_WAIT_SECONDS, isolation_level=None)) as connection:
        yield connection


@contextmanager
def writing(path: Path) -> Iterator[sqlite3.Connection]:
    """One transaction, which holds the write lock from its start and is on disk when it ends."""
    with opened(path) as connection:
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute("BEGIN IMMEDIATE")
        with connection:
            yield connection


def create(path: Path) -> None:
    """Makes the file in WAL mode, so that readers and a writer never wait for each other."""
    from filelock import FileLock

    # Switching mode does not wait on SQLite's own lock, so first users queue here.
    with FileLock(path.with_suffix(".lock")), opened(path) as connection:
        connection.execute("PRAGMA journal_mode = WAL")


def insert(connection: sqlite3.Connection, table: str, row: dict[str, object]) -> int:
    statement = f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
    return connection.execute(statement, list(row.values())).lastrowid or 0


def check(path: Path) -> None:
    with opened(path) as connection:
        if (finding := connection.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
            raise sqlite3.DatabaseError(finding)


def copy(source: Path, target: Path) -> None:
    """As it is at one moment, whatever is being written to it."""
    with opened(source) as original, opened(target) as duplicate:
        original.backup(duplicate)
