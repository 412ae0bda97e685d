"""`journal.db`: who is alive, what was tried, what is asked for, and which alerts went out. None of it is data."""

import sqlite3
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from stock_assets.bundled import sql_text
from stock_assets.storage import sqlite


class Journal:
    def __init__(self, path: Path) -> None:
        self.path = path

    def rows(self, query: str, *parameters: object) -> list[tuple[Any, ...]]:
        with suppress(_NoTables):
            return self._run(query, [parameters])
        return []

    def write(self, statement: str, rows: Iterable[Any]) -> None:
        rows = list(rows)
        with suppress(_NoTables):
            self._run(statement, rows)
            return
        sqlite.create(self.path)
        with sqlite.opened(self.path) as connection:
            connection.executescript(sql_text("catalog/journal"))
        self._run(statement, rows)

    def _run(self, statement: str, rows: list[Any]) -> list[tuple[Any, ...]]:
        with sqlite.opened(self.path) as connection, connection:
            try:
                connection.execute("BEGIN" if statement.startswith("SELECT") else "BEGIN IMMEDIATE")
                return [found for row in rows for found in connection.execute(statement, row)]
            except sqlite3.OperationalError as error:
                raise _NoTables if "no such table" in str(error) else error from None


class _NoTables(Exception):
    """The journal is made by its first write."""
