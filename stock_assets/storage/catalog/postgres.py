"""The catalog and the journal in PostgreSQL, for a home that several machines share."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import psycopg2
from psycopg2 import errors, extensions, extras

from stock_assets.config.machine import machine_number
from stock_assets.storage.catalog.catalog import TABLES, Catalog
from stock_assets.storage.catalog.database import Connection, DatabaseError, copy_rows
from stock_assets.storage.catalog.sqlite import LOCK_WAIT_SECONDS, SqliteFile
from stock_assets.text.bundled import sql_text
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

# The server drops the connections of a machine that has lost power within a minute, and with them its locks.
_SESSION = f"""SET search_path = stock_assets; SET lock_timeout = '{LOCK_WAIT_SECONDS}s';
    SET default_transaction_isolation = 'read committed';
    SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10; SET tcp_keepalives_count = 3"""
_CLIENT = {"connect_timeout": 10, "keepalives_idle": 30, "keepalives_interval": 10, "client_encoding": "UTF8"}
_TYPES = {"INTEGER": "BIGINT", "REAL": "DOUBLE PRECISION", "TEXT": 'TEXT COLLATE "C"', "WITHOUT ROWID": ""}
# PostgreSQL returns a sum of whole numbers as a decimal, so this converts it to an int.
_SUMS = extensions.new_type(extensions.DECIMAL.values, "SUM", lambda text, _: text and int(text))
# Idle connections are kept by process and URL. They are never closed, so a process that has one is known to be alive.
_idle: dict[tuple[int, str], list[Any]] = {}


class PostgresError(StockAssetsError, DatabaseError):
    pass


def _client_name(pid: int, machine: int) -> str:
    return f"stock-assets {pid} {machine}"


@cache
def _marked(statement: str) -> str:
    def mark(match: re.Match[str]) -> str:
        if match[0] == "?":
            return "%s"
        return f"%({match[1]})s" if match[1] else match[0]

    return re.sub(r"--.*|'[^']*'|\?|(?<!:):(\w+)", mark, statement.replace("%", "%%"))


def _storable(values: Any) -> Any:
    """Replaces NUL characters in the values. A vendor's text can contain them, and PostgreSQL refuses them."""
    if isinstance(values, Mapping):
        return dict(zip(values, _storable(values.values()), strict=True))
    return [value.replace("\0", "\ufffd") if isinstance(value, str) else value for value in values]


@dataclass(frozen=True)
class _Connection:
    own: Any

    def execute(self, statement: str, values: Any = (), /) -> Any:
        cursor = self.own.cursor()
        cursor.execute(_marked(statement), _storable(values))
        return cursor

    def executemany(self, statement: str, rows: Iterable[Any], /) -> None:
        extras.execute_batch(self.own.cursor(), _marked(statement), map(_storable, rows), page_size=1000)


@dataclass(frozen=True)
class Postgres:
    url: str = field(repr=False)
    # Writers that use the same name wait for one another, as the writers of one SQLite file do.
    name: str = "catalog"

    def __str__(self) -> str:
        return "in PostgreSQL"

    def _take(self, idle: list[Any]) -> Any:
        with suppress(IndexError):
            while True:
                # The server may have restarted.
                with suppress(psycopg2.Error):
                    connection = idle.pop()
                    connection.cursor().execute("SELECT")
                    return connection
        connection = psycopg2.connect(self.url, application_name=_client_name(os.getpid(), machine_number()), **_CLIENT)
        connection.autocommit = True
        connection.cursor().execute(_SESSION)
        extensions.register_type(_SUMS, connection)
        return connection

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        idle = _idle.setdefault((os.getpid(), self.url), [])
        try:
            connection = self._take(idle)
            try:
                yield _Connection(connection)
            finally:
                if not connection.closed:
                    if connection.info.transaction_status != extensions.TRANSACTION_STATUS_IDLE:
                        connection.cursor().execute("ROLLBACK")
                    idle.append(connection)
        except errors.UndefinedTable as error:
            raise PostgresError(
                Message("PostgreSQL has no such table: {cause}.", cause=error.diag.message_primary)
            ) from None
        except psycopg2.Error as error:
            cause = str(error).strip().partition("\n")[0]
            raise PostgresError(
                Message("The catalog in PostgreSQL could not be read or written: {cause}", cause=cause)
            ) from None

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        with self.reading() as connection:
            connection.execute("BEGIN; SELECT pg_advisory_xact_lock(hashtext(?))", [f"stock_assets {self.name}"])
            yield connection
            connection.execute("COMMIT")

    def create(self) -> None:
        with Postgres(self.url, "schema").writing() as connection:
            if not _has_schema(connection):
                connection.execute(sql_text("catalog/postgres"))

    def define(self, connection: Connection, script: str) -> None:
        connection.execute(re.sub(rf"\b({'|'.join(_TYPES)})\b", lambda word: _TYPES[word[0]], script))

    def format(self, connection: Connection) -> int:
        return int(connection.execute("SELECT format FROM home").fetchone()[0]) if _has_schema(connection) else 0

    def set_format(self, connection: Connection, number: int) -> None:
        connection.execute("UPDATE home SET format = ?", [number])

    def copy_to(self, path: Path) -> None:
        with self.reading() as source, Catalog(SqliteFile(path)).writing() as target:
            source.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
            copy_rows(source, target, TABLES)

    def owner(self) -> str | None:
        """Returns the path of the home that owns this catalog, or None if no home does."""
        with self.reading() as connection:
            return connection.execute("SELECT path FROM home").fetchone()[0] if _has_schema(connection) else None

    def is_connected(self, pid: int, machine: int) -> bool:
        with self.reading() as connection:
            query = "SELECT 1 FROM pg_stat_activity WHERE application_name = ?"
            return bool(connection.execute(query, [_client_name(pid, machine)]).fetchone())


def _has_schema(connection: Connection) -> bool:
    # A query on `pg_tables` sees another session's new table, whereas the cache behind `to_regclass` may not.
    query = "SELECT 1 FROM pg_tables WHERE schemaname = 'stock_assets' AND tablename = 'home'"
    return bool(connection.execute(query).fetchone())
