"""Reading the whole store at one version."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import date
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import duckdb
from duckdb import DuckDBPyConnection, StatementType

from stock_assets.storage.catalog.ledger import LEDGER_TABLES
from stock_assets.storage.engines.sqlite import load_rows
from stock_assets.storage.failures import explanation
from stock_assets.storage.sqltext import column_list, identifier
from stock_assets.storage.store import Store
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

if TYPE_CHECKING:
    import pyarrow as pa

MAX_QUERY_CHARACTERS = 1_000_000
_LISTS_TABLES = re.compile(r"\b(show|information_schema|duckdb_\w+|sqlite_master|pg_\w+)\b|^\s*describe\s*;?\s*$", re.I)
_TEXTS_AND_COMMENTS = re.compile(r"--.*|'[^']*'")
_EXPLAIN = re.compile(r"\s*explain\s+(?:analy[sz]e\s+)?(.*)", re.I | re.S)
# DuckDB reports a PIVOT as several statements, because it first collects the new columns.
_PIVOT = re.compile(r"\s*(pivot|select|from|with)\b", re.I)
# This has the query behind each view of a connection. Segments never change, so the same query needs no new view.
_OPEN_VIEWS: WeakKeyDictionary[DuckDBPyConnection, dict[str, str]] = WeakKeyDictionary()


def table_names(store: Store) -> list[str]:
    return [*store.tables, *LEDGER_TABLES]


def _words_of(query: str) -> set[str]:
    return set(re.findall(r"\w+", query.lower()))


def require_declared(store: Store, query: str, declared: Iterable[str]) -> None:
    """Refuses one of our own queries that could open a table on which its cached result is not said to depend."""
    names = _words_of(_TEXTS_AND_COMMENTS.sub(" ", query))
    undeclared = store.tables_behind(names & store.tables.keys()) - store.tables_behind(declared)
    if undeclared:
        raise AssertionError(f"A cached query reads {sorted(undeclared)}, and does not declare it: {query}")


@contextmanager
def user_errors(store: Store) -> Iterator[None]:
    """Turns DuckDB's errors into ours.

    It should enclose both a user's query and the fetching of its rows, since DuckDB can fail in either.
    """
    try:
        yield
    except duckdb.Error as error:
        message = str(error)
        if isinstance(error, duckdb.CatalogException) and "Table with name" in message:
            message = Message(
                "{message} The tables are: {table_names}.",
                message=message.splitlines()[0],
                table_names=", ".join(sorted(table_names(store))),
            )
        # These come from the files or the machine, and not from what the query says.
        elif type(error) in (duckdb.Error, duckdb.OutOfMemoryException) or str(store.parquet.folder) in message:
            message = explanation(error) or message
        raise StockAssetsError(message) from None


class Snapshot:
    """A snapshot shows every table as it was at `version`, whichever engine holds it. Later commits do not show."""

    # Only the cleaner sets this, because it must be able to rebuild damaged days.
    skips_damage = False

    def __init__(self, store: Store, duck: DuckDBPyConnection, version: int | str | None = None) -> None:
        self.store = store
        self.duck = duck
        # Live quotes have no versions, so a reader who names a version sees no live quotes.
        self.is_pinned = version is not None
        self.version = store.catalog.checked_version(version)

    def ledger_rows(self, table: str) -> list[Any]:
        ledger = LEDGER_TABLES[table]
        with self.store.catalog.reading() as connection:
            query = f"SELECT {column_list(ledger.columns)} FROM {ledger.rows}"
            return list(connection.execute(query, {"version": self.version}))

    def select(self, table: str, first: date = date.min, last: date = date.max) -> str:
        if table in LEDGER_TABLES:
            return load_rows(self.duck, LEDGER_TABLES[table].columns, self.ledger_rows(table))
        dataset = self.store.tables[table]
        if not dataset.is_by_day:
            first = date.min
            last = date.max
        if dataset.query:
            # Each use of an input is planned on its own, so that a filter on it reaches the files.
            inputs = (
                f"{identifier(name)} AS NOT MATERIALIZED ({self.select(name, first, last)})" for name in dataset.inputs
            )
            return f"WITH {', '.join(inputs)} SELECT * FROM ({dataset.query})"
        parts = self.store.catalog.parts(table, first, last, self.version)
        return self.store.select(self.duck, dataset, [p for p in parts if not (self.skips_damage and p.damage)])

    def _open_tables(
        self, query: str, first: date = date.min, last: date = date.max, live: bool = False, lists_tables: bool = False
    ) -> None:
        words = _words_of(query)
        datasets = self.store.tables
        views = _OPEN_VIEWS.setdefault(self.duck, {})
        # Opening a table reads its files' footers, so only those that the query may mean are opened.
        for table in table_names(self.store):
            if table in words or lists_tables:
                rows = self.select(table, first, last)
                if live and table in words and table not in LEDGER_TABLES and datasets[table].is_live:
                    from stock_assets.storage.reading.live import with_live_rows

                    rows = with_live_rows(self.store.home, self.duck, datasets[table], rows)
                if views.get(table) != rows:
                    self.duck.execute(f"CREATE OR REPLACE VIEW {identifier(table)} AS {rows}")
                    views[table] = rows

    def arrow(self, query: str, parameters: Any, first: date, last: date) -> "pa.Table":
        """Runs one of our own queries, over tables cut to the days from `first` to `last`."""
        self._open_tables(_TEXTS_AND_COMMENTS.sub(" ", query), first, last)
        return self.duck.sql(query, params=parameters).to_arrow_table()

    def query(self, query: str, parameters: Any = None) -> DuckDBPyConnection:
        """Runs a user's query, which must be one statement that only reads."""
        self.prepare(query)
        return self.duck.execute(query, parameters)

    def prepare(self, query: str) -> None:
        if len(query) > MAX_QUERY_CHARACTERS:
            raise StockAssetsError(
                Message(
                    "The query is longer than the limit of {max_query_characters:,} characters.",
                    max_query_characters=MAX_QUERY_CHARACTERS,
                )
            )
        self._require_read_only(query)
        self._open_tables(query, live=not self.is_pinned, lists_tables=bool(_LISTS_TABLES.search(query)))

    def _require_read_only(self, query: str) -> None:
        statements = self.duck.extract_statements(query)
        if len(statements) != 1:
            raise StockAssetsError(Message("Give one SQL statement. This has {count}.", count=len(statements)))
        kind = statements[0].type
        # DuckDB calls `WITH x AS (COPY ...) SELECT` a SELECT, and it writes a file.
        text = query.encode()
        keywords = (at for at, token in duckdb.tokenize(query) if token == duckdb.token_type.keyword)
        if any(text[at : at + 4].lower() == b"copy" for at in keywords):
            kind = StatementType.COPY
        if kind == StatementType.EXPLAIN and (explained := _EXPLAIN.match(query)):
            self._require_read_only(explained[1])
        elif kind != StatementType.SELECT and not (kind == StatementType.MULTI and _PIVOT.match(query)):
            raise StockAssetsError(Message("SQL here is read-only, and this is a {kind} statement.", kind=kind.name))
