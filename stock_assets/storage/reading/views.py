"""`stock.duckdb`: views on the current version, for any DuckDB client."""

import logging
import shutil
from hashlib import sha256
from pathlib import Path

import duckdb
from filelock import FileLock

from stock_assets.datasets import in_layer
from stock_assets.storage.cache import program_digest
from stock_assets.storage.catalog.database import DatabaseError
from stock_assets.storage.catalog.ledger import LEDGER_TABLES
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
    """Starts from a copy of the last file, and replaces only the views whose tables have changed."""
    with store.connect() as duck:
        snapshot = Snapshot(store, duck)
        # Each view's comment has a digest of the state that it shows.
        shown = _attach(duck, store.home.path / "stock.duckdb", path)
        segments = _segments(store)
        views = {view.name: view.query for view in in_layer("view")}
        # The views on other views go last.
        names = [*(name for name in table_names(store) if name not in views), *views]
        for name in shown.keys() - set(names):
            duck.execute(f"DROP VIEW published.{identifier(name)}")
        for name in names:
            state = _state(store, name, snapshot.version, segments.get(name, []))
            if shown.get(name) == _digest(store, name, state) and name not in LEDGER_TABLES:
                continue
            rows = views.get(name) or snapshot.select(name)
            if " FROM loaded." in rows:
                rows = _mirror(store, duck, name, rows)
            if name in LEDGER_TABLES and shown.get(name) == _digest(store, name, state):
                continue
            view = identifier(name)
            duck.execute(f"USE published; CREATE OR REPLACE VIEW {view} AS {rows}")
            # Rows that cannot be reached now stand as an error, which must not outlast the cause.
            if "error(" not in rows:
                duck.execute(f"COMMENT ON VIEW {view} IS {literal(_digest(store, name, state))}")
            duck.execute("USE memory")
        duck.execute("DETACH published")


def _attach(duck: duckdb.DuckDBPyConnection, last: Path, path: Path) -> dict[str, str | None]:
    # The file has the oldest storage format, so that clients of any recent release can open it.
    attach = f"ATTACH {literal(path)} AS published (STORAGE_VERSION 'v1.0.0')"
    try:
        shutil.copyfile(last, path)
        duck.execute(attach)
    except (OSError, duckdb.Error):
        path.unlink(missing_ok=True)
        duck.execute(attach)
    comments = "SELECT view_name, comment FROM duckdb_views() WHERE database_name = 'published' AND NOT internal"
    return dict(duck.execute(comments).fetchall())


def _segments(store: Store) -> dict[str, list[object]]:
    """Compaction and repairs change a table's files, and make no version."""
    segments: dict[str, list[object]] = {}
    with store.catalog.reading() as connection:
        query = "SELECT dataset, name, engine, damage, retired_at FROM segments WHERE dataset NOT LIKE ? ORDER BY name"
        for dataset, *about in connection.execute(query, ["raw/%"]):
            segments.setdefault(dataset, []).append(about)
    return segments


def _state(store: Store, name: str, version: int, segments: list[object]) -> object:
    if name in LEDGER_TABLES:
        return LEDGER_TABLES[name]
    return store.tables[name], store.catalog.stamp([name], version), segments


def _digest(store: Store, name: str, state: object) -> str:
    """The views hold full paths, so a home that was moved needs new ones."""
    mirror = _mirror_path(store, name)
    return sha256(repr((state, program_digest(), mirror, mirror.exists())).encode()).hexdigest()[:20]


def _mirror_path(store: Store, table: str) -> Path:
    return store.home.path / "views" / f"{table}.parquet"


def _mirror(store: Store, duck: duckdb.DuckDBPyConnection, table: str, rows: str) -> str:
    """Copies the rows to a Parquet file, and returns a query for it.

    A client cannot read SQLite without downloading an extension.
    """
    path = _mirror_path(store, table)
    path.parent.mkdir(exist_ok=True)
    with replacing(path) as temporary:
        duck.execute(f"COPY ({rows}) TO {literal(temporary)} (FORMAT parquet)")
    return parquet_rows([path])
