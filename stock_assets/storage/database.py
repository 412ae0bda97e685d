"""What the catalog and the journal need of SQLite or PostgreSQL. Their SQL is what the two have in common.

SQLAlchemy would do this, but it takes longer to import than most commands take to run.
"""

import sqlite3
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Protocol

# PostgreSQL's errors are raised as this too, so that one handler serves both.
DatabaseError = sqlite3.Error


class Connection(Protocol):
    def execute(self, statement: str, values: Any = (), /) -> Any:
        """Returns a DB-API cursor. Values are marked `?` or `:name`."""

    def executemany(self, statement: str, rows: Iterable[Any], /) -> Any: ...


class Database(Protocol):
    def reading(self) -> AbstractContextManager[Connection]: ...

    def writing(self) -> AbstractContextManager[Connection]:
        """One transaction, which holds the write lock from its start and is durable when it ends."""

    def create(self) -> None:
        """Makes it ready for its first table."""

    def define(self, connection: Connection, script: str) -> None:
        """Runs statements that are written for SQLite, as a part of the connection's transaction."""

    def format(self, connection: Connection) -> int: ...

    def set_format(self, connection: Connection, number: int) -> None: ...

    def copy_to(self, path: Path) -> None:
        """The catalog as it is at one moment, as a SQLite file."""


def insert(connection: Connection, table: str, row: Mapping[str, object]) -> None:
    connection.execute(f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})", [*row.values()])


def append(connection: Connection, table: str, counter: str, row: Mapping[str, object]) -> int:
    """Inserts the row under the next number. A sequence would leave gaps, and need setting after a copy."""
    (number,) = connection.execute(f"SELECT coalesce(max({counter}), 0) + 1 FROM {table}").fetchone()
    insert(connection, table, {counter: number, **row})
    return int(number)


def add_rows(source: Connection, target: Connection, table: str) -> None:
    """Those whose key the target lacks."""
    rows = source.execute(f"SELECT * FROM {table}")
    slots = ", ".join("?" * len(rows.description))
    target.executemany(f"INSERT INTO {table} VALUES ({slots}) ON CONFLICT DO NOTHING", rows)


def copy_rows(source: Connection, target: Connection, tables: Iterable[str]) -> None:
    """They take the place of the target's."""
    for table in tables:
        target.execute(f"DELETE FROM {table}")
        add_rows(source, target, table)
