"""`stock.duckdb`: views on the current version, for any DuckDB client."""

import logging
import shutil
from collections import defaultdict
from hashlib import sha256
from pathlib import Path

import duckdb

from stock_assets.datasets import in_layer
from stock_assets.storage.cache import program_digest
from stock_assets.storage.catalog.catalog import stamp_of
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
    from filelock import FileLock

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
        states = _states(store, snapshot.version)
        views = {view.name: view.query for view in in_layer("view")}
        # The views on other views go last.
        names = [*(name for name in table_names(store) if name not in views), *views]
        for name in shown.keys() - set(names):
            duck.execute(f"DROP VIEW published.{identifier(name)}")
        for name in names:
            is_shown = shown.get(name) == _digest(store, name, states[name])
            if name in LEDGER_TABLES:
                rows = _mirror_ledger(store, snapshot, name)
            elif not is_shown:
                rows = views.get(name) or snapshot.select(name)
                rows = _mirror(store, duck, name, rows) if " FROM loaded." in rows else rows
            if not is_shown:
                # Rows that cannot be reached now stand as an error, which must not outlast its cause.
                _replace_view(duck, name, rows, "" if "error(" in rows else _digest(store, name, states[name]))
        duck.execute("DETACH published")


def _replace_view(duck: duckdb.DuckDBPyConnection, name: str, rows: str, comment: str) -> None:
    view = identifier(name)
    duck.execute(f"USE published; CREATE OR REPLACE VIEW {view} AS {rows}")
    duck.execute(f"COMMENT ON VIEW {view} IS {literal(comment)}; USE memory")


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


def _states(store: Store, version: int) -> dict[str, list[object]]:
    """Returns what each table's view follows from. Compaction and repairs change its files, and make no version."""
    states = defaultdict[str, list[object]](list)
    for name, dataset in store.tables.items():
        states[name].append(dataset.columns)
    segments = "SELECT dataset, name, engine, damage, retired_at FROM segments WHERE dataset NOT LIKE ? ORDER BY name"
    with store.catalog.reading() as connection:
        for name, *about in connection.execute(segments, ["raw/%"]).fetchall():
            states[name].append(about)
        for name in store.tables:
            states[name].append(stamp_of(connection, [name], version))
    return states


def _digest(store: Store, name: str, state: object) -> str:
    """The views hold full paths, so a home that was moved needs new ones."""
    mirror = _mirror_path(store, name)
    return sha256(repr((state, program_digest(), mirror, mirror.exists())).encode()).hexdigest()[:20]


def _mirror_path(store: Store, table: str) -> Path:
    return store.home.path / "views" / f"{table}.parquet"


def _mirror_ledger(store: Store, snapshot: Snapshot, table: str) -> str:
    """These have no versions, so they are written each time. Arrow takes their rows quicker than DuckDB does."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    from stock_assets.datasets.batches.columns import ARROW_TYPES

    columns = LEDGER_TABLES[table].columns
    by_column = list(zip(*snapshot.ledger_rows(table), strict=True)) or [() for _ in columns]
    arrays = {c.name: pa.array(values).cast(ARROW_TYPES[c.type]) for c, values in zip(columns, by_column, strict=True)}
    path = _mirror_path(store, table)
    path.parent.mkdir(exist_ok=True)
    with replacing(path) as temporary:
        pq.write_table(pa.table(arrays), temporary)
    return parquet_rows([path])


def _mirror(store: Store, duck: duckdb.DuckDBPyConnection, table: str, rows: str) -> str:
    """Copies the rows to a Parquet file, and returns a query for it.

    A client cannot read SQLite without downloading an extension.
    """
    path = _mirror_path(store, table)
    path.parent.mkdir(exist_ok=True)
    with replacing(path) as temporary:
        duck.execute(f"COPY ({rows}) TO {literal(temporary)} (FORMAT parquet)")
    return parquet_rows([path])
