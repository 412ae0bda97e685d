"""Moving a home's catalog from SQLite to PostgreSQL, with all its versions."""

from contextlib import suppress

from stock_assets.storage.catalog.catalog import TABLES, Catalog
from stock_assets.storage.catalog.database import Connection, Database, copy_rows
from stock_assets.storage.catalog.journal import Journal
from stock_assets.storage.catalog.location import claim, configured_postgres, mark_shared, postgres_of
from stock_assets.storage.maintenance.copying import as_parquet, note_places
from stock_assets.storage.maintenance.integrity import move_back, segments_in_use
from stock_assets.storage.store import Store
from stock_assets.text.bundled import sql_text
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message


def move_catalog(store: Store) -> int:
    """Moves the catalog to PostgreSQL, and returns its newest version.

    Until the marker file is written, the home is unchanged and this can be run again.
    """
    home = store.home
    if store.is_shared:
        raise StockAssetsError(Message("The catalog is in PostgreSQL already."))
    postgres = configured_postgres(home)
    if not postgres:
        raise StockAssetsError(Message("Name the database first, as postgres.url in {config}.", config=home.config))
    claim(postgres, home)
    target = Catalog(postgres)
    if not store.catalog.extends(target):
        raise StockAssetsError(Message("The database has versions that this home lacks. Name an empty one."))
    store.require_folder()
    move_back(store)
    with store.connect() as duck, store.catalog.writing() as old:
        segments = segments_in_use(store)
        if any(segment.damage for segment in segments):
            raise StockAssetsError(Message("Some files are damaged. Run `stock-assets verify --repair` first."))
        converted = [as_parquet(store, store, duck, segment) for segment in segments if segment.engine == "sqlite"]
        with target.writing() as new:
            copy_rows(old, new, TABLES)
            differing = [table for table in TABLES if _rows(old, table) != _rows(new, table)]
            if differing:
                raise StockAssetsError(
                    Message("The copy of {differing} differs from it, so nothing was moved.", differing=differing[0])
                )
            note_places(new, converted)
            new.execute("DELETE FROM segments WHERE engine = 'sqlite'")
        _copy_journal(store.journal, postgres_of(home, "journal"))
        # The marker is written under the lock, so that a command which waits for the lock finds it and commits nothing.
        mark_shared(home)
    for name in ("catalog", "stock", "standby", "journal", "live"):
        for path in home.path.glob(f"{name}.db*"):
            with suppress(OSError):
                path.unlink()
    return target.version()


def _copy_journal(journal: Journal, target: Database) -> None:
    """Copies the journal, so that requests are not forgotten and alerts are not sent again."""
    journal.write("DELETE FROM heartbeats", [()])
    with journal.database.reading() as old, target.writing() as new:
        target.define(new, sql_text("catalog/journal"))
        copy_rows(old, new, ("attempts", "requests", "alerts"))


def _rows(connection: Connection, table: str) -> set[tuple[object, ...]]:
    return set(connection.execute(f"SELECT * FROM {table}"))
