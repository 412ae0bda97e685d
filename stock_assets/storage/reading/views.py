"""`stock.duckdb`: views on the current version, for any DuckDB client."""

import logging
from pathlib import Path

import duckdb
from filelock import FileLock

from stock_assets.datasets import in_layer
from stock_assets.storage.catalog.database import DatabaseError
from stock_assets.storage.files import replacing
from stock_assets.storage.reading.snapshot import Snapshot, table_names
from stock_assets.storage.sqltext import identifier, literal, parquet_rows
from stock_assets.storage.store import Store
from stock_assets.text.errors import StockAssetsError

log = logging.getLogger(__name__)


def publish_views(store: Store) -> None:
    """Replaces `stock.duckdb` in one step.

    A failure is only logged: Windows refuses while a client has the file open, and that must not fail a run.
    """
    try:
        # The version is read under the lock, so that an older one never replaces a newer.
        with FileLock(store.home.path / "views.lock"), replacing(store.home.path / "stock.duckdb") as temporary:
            _write_views(store, temporary)
    except (OSError, duckdb.Error, DatabaseError, StockAssetsError) as error:
        log.warning("stock.duckdb still shows an earlier version, as it could not be replaced: %s", error)


def _write_views(store: Store, path: Path) -> None:
    with store.connect() as duck:
        snapshot = Snapshot(store, duck)
        # The file has the oldest storage format, so that clients of any recent release can open it.
        duck.execute(f"ATTACH {literal(path)} AS published (STORAGE_VERSION 'v1.0.0')")
        views = in_layer("view")
        for table in [name for name in table_names(store) if name not in {view.name for view in views}]:
            rows = snapshot.select(table)
            if " FROM loaded." in rows:
                rows = _mirror(store, duck, table, rows)
            duck.execute(f"CREATE VIEW published.{identifier(table)} AS {rows}")
        duck.execute("USE published")
        for view in views:
            duck.execute(f"CREATE VIEW {identifier(view.name)} AS {view.query}")
        duck.execute("USE memory; DETACH published")


def _mirror(store: Store, duck: duckdb.DuckDBPyConnection, table: str, rows: str) -> str:
    """Copies the rows to a Parquet file, and returns a query for it.

    A client cannot read SQLite without downloading an extension.
    """
    path = store.home.path / "views" / f"{table}.parquet"
    path.parent.mkdir(exist_ok=True)
    with replacing(path) as temporary:
        duck.execute(f"COPY ({rows}) TO {literal(temporary)} (FORMAT parquet)")
    return parquet_rows([path])
