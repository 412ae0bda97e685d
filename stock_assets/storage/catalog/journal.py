"""The tables that are not versioned: heartbeats, attempts, requests, sent alerts and live quotes."""

from collections.abc import Iterable
from typing import Any

from stock_assets.config.home import Home
from stock_assets.storage.catalog.database import DatabaseError
from stock_assets.storage.catalog.location import database_of
from stock_assets.text.bundled import sql_text


class Journal:
    """A journal creates its tables at its first write. Until then, every query returns no rows."""

    def __init__(self, home: Home, name: str = "journal") -> None:
        self.database = database_of(home, name)
        self._name = name

    def rows(self, query: str, *parameters: object) -> list[tuple[Any, ...]]:
        try:
            with self.database.reading() as connection:
                return list(connection.execute(query, parameters))
        except DatabaseError as error:
            _require_no_table(error)
        return []

    def write(self, statement: str, rows: Iterable[Any]) -> None:
        rows = list(rows)
        try:
            with self.database.writing() as connection:
                connection.executemany(statement, rows)
        except DatabaseError as error:
            _require_no_table(error)
            self.database.create()
            with self.database.writing() as connection:
                self.database.define(connection, sql_text(f"catalog/{self._name}"))
                connection.executemany(statement, rows)


def _require_no_table(error: DatabaseError) -> None:
    """Raises the error unless it is about a missing table. SQLite shows that only in the text of the message."""
    if "no such table" not in str(error):
        raise error
