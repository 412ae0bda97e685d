"""What the catalog and the journal need from SQLite or PostgreSQL. They use only SQL that both understand.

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
        """Runs a statement, and returns a DB-API cursor. Placeholders are written `?` or `:name`."""

    def executemany(self, statement: str, rows: Iterable[Any], /) -> Any: ...


class Database(Protocol):
    def reading(self) -> AbstractContextManager[Connection]: ...

    def writing(self) -> AbstractContextManager[Connection]:
        """Opens a transaction that holds the write lock from its start and is durable when it ends."""

    def create(self) -> None:
        """Makes the database ready for its first table."""

    def define(self, connection: Connection, script: str) -> None:
        """Runs statements that are written for SQLite, as a part of the connection's transaction."""

    def format(self, connection: Connection) -> int: ...

    def set_format(self, connection: Connection, number: int) -> None: ...

    def copy_to(self, path: Path) -> None:
        """Writes a consistent copy of the catalog to a SQLite file."""


def insert(connection: Connection, table: str, row: Mapping[str, object]) -> None:
    connection.execute(f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})", [*row.values()])


def append(connection: Connection, table: str, counter: str, row: Mapping[str, object]) -> int:
    """Inserts the row with the next number in the column `counter`, and returns that number.

    A database sequence would leave gaps, and would have to be set again after a copy.
    """
    (number,) = connection.execute(f"SELECT coalesce(max({counter}), 0) + 1 FROM {table}").fetchone()
    insert(connection, table, {counter: number, **row})
    return int(number)


def add_rows(source: Connection, target: Connection, table: str) -> None:
    """Copies the rows of a table whose key the target lacks."""
    rows = source.execute(f"SELECT * FROM {table}")
    # A read-only source can be of an earlier format, with fewer columns.
    names = [f'"{column[0]}"' for column in rows.description]
    slots = ", ".join("?" * len(names))
    target.executemany(f"INSERT INTO {table} ({', '.join(names)}) VALUES ({slots}) ON CONFLICT DO NOTHING", rows)


def copy_rows(source: Connection, target: Connection, tables: Iterable[str]) -> None:
    """Replaces the target's rows in these tables with the source's."""
    for table in tables:
        target.execute(f"DELETE FROM {table}")
        add_rows(source, target, table)
