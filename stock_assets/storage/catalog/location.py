"""Whether a home's catalog is in SQLite or in PostgreSQL. A wrong guess would show an empty store as the whole one."""

import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import TYPE_CHECKING

from stock_assets.config.home import Home
from stock_assets.storage.catalog.database import Connection, Database
from stock_assets.storage.catalog.sqlite import SqliteFile
from stock_assets.storage.files import flush, replacing
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

if TYPE_CHECKING:
    from stock_assets.storage.catalog.postgres import Postgres

MARKER = "POSTGRES.txt"
NEEDS_EXTRA = Message('PostgreSQL and workers need an extra: pip install "stock-assets[team]".')


def is_shared(home: Home) -> bool:
    return (home.path / MARKER).exists()


class _UntilMoved(SqliteFile):
    """A SQLite file that refuses to be used once the catalog has moved to PostgreSQL.

    A notebook or a command may have opened the home before the move.
    """

    def _require_in_use(self) -> None:
        if is_shared(Home(self.path.parent)):
            raise StockAssetsError(Message("The catalog has been moved to PostgreSQL meanwhile. Connect or run again."))

    def reading(self) -> AbstractContextManager[Connection]:
        self._require_in_use()
        return super().reading()

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        self._require_in_use()
        with super().writing() as connection:
            self._require_in_use()
            yield connection


def configured_postgres(home: Home, name: str = "catalog") -> "Postgres | None":
    from stock_assets.storage.engines.json import read_config

    # The section is checked by hand, because commands that only read do not load pydantic.
    section = read_config(home.config).get("postgres")
    if section in (None, {}, {"url": None}):
        return None
    url = section.get("url") if isinstance(section, dict) else None
    try:
        from psycopg2 import ProgrammingError
        from psycopg2.extensions import parse_dsn

        from stock_assets.storage.catalog.postgres import Postgres
    except ImportError:
        raise StockAssetsError(NEEDS_EXTRA) from None
    # A stray @ or / would make a part of the password look like the host or the port, which error messages show.
    if isinstance(url, str) and re.fullmatch(r"postgres(ql)?://([^@/]*@)?[^@/]*/[^@]+", url):
        with suppress(ProgrammingError):
            parse_dsn(url)
            return Postgres(url, name)
    raise StockAssetsError(
        Message(
            "config.json: postgres.url must look like postgresql://user:password@host:5432/database. In a password, "
            "write @ as %40, / as %2F and % as %25."
        )
    )


def postgres_of(home: Home, name: str = "catalog") -> "Postgres":
    postgres = configured_postgres(home, name)
    if not postgres:
        raise StockAssetsError(
            Message("The catalog of {path} is in PostgreSQL, but config.json has no postgres.url.", path=home.path)
        )
    return postgres


def database_of(home: Home, name: str) -> Database:
    """Returns the database that holds the catalog, the journal or the live quotes, as `name` says."""
    return postgres_of(home, name) if is_shared(home) else _UntilMoved(home.path / f"{name}.db")


def checked_catalog(home: Home) -> Database:
    """Returns the catalog's database, and checks that a shared one belongs to this home.

    A new home starts in PostgreSQL if its config names a database.
    """
    if is_shared(home):
        owner = postgres_of(home).owner()
        if owner != str(home.path):
            raise _not_ours(owner)
    elif not (home.path / "catalog.db").exists() and (postgres := configured_postgres(home)):
        claim(postgres, home)
        mark_shared(home)
    return database_of(home, "catalog")


def claim(postgres: "Postgres", home: Home) -> None:
    """Records this home as the database's owner, and raises if another home owns it.

    Two homes with one catalog would each lack the other's files.
    """
    postgres.create()
    with postgres.writing() as connection:
        connection.execute("UPDATE home SET path = coalesce(path, ?)", [str(home.path)])
    owner = postgres.owner()
    if owner != str(home.path):
        raise _not_ours(owner)


def _not_ours(owner: str | None) -> StockAssetsError:
    if not owner:
        return StockAssetsError(
            Message("The database in postgres.url does not have this home's catalog. Check its name.")
        )
    return StockAssetsError(
        Message(
            "The database in postgres.url has the catalog of {owner}. Mount that home at the same path on every "
            "machine, or give this one a database of its own.",
            owner=owner,
        )
    )


def mark_shared(home: Home) -> None:
    with replacing(home.path / MARKER) as temporary:
        temporary.write_text(
            Message("The catalog of this home is in the PostgreSQL database that config.json names.\n")
        )
    flush(home.path)
