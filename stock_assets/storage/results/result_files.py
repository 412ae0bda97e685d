"""The files of saved results: a folder for each, with its tables and their checksums."""

import json
import os
import shutil
from collections.abc import Collection
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

from stock_assets.storage.catalog.database import DatabaseError
from stock_assets.storage.catalog.records import Provenance
from stock_assets.storage.failures import FULL_DISK, explanation
from stock_assets.storage.files import checksum, flush, replacing
from stock_assets.storage.maintenance.integrity import file_damage
from stock_assets.storage.store import Store
from stock_assets.text.messages import Message

CHECKSUMS = "checksums.json"
# A result of this kind is one day of a paper account's record. Those are deleted only all together.
PAPER_DAY = "paper_day"
RESERVE = ".reserve"
_RESERVE_BYTES = 2**18


def folder_of(store: Store, identity: str) -> Path:
    return store.home.path / "results" / identity


def table_path(store: Store, identity: str, table: str) -> Path:
    return folder_of(store, identity) / f"{table}.parquet"


def record_checksums(store: Store, identity: str, tables: Collection[str]) -> None:
    sums = {table: checksum(table_path(store, identity, table)) for table in tables}
    with replacing(folder_of(store, identity) / CHECKSUMS) as temporary:
        temporary.write_text(json.dumps(sums), encoding="utf-8")
    flush(folder_of(store, identity))


def damage_of(store: Store, identity: str, table: str) -> str | None:
    """Says how a table's file is damaged, if it is. A result that has no checksums can only be seen to be missing."""
    path = table_path(store, identity, table)
    try:
        return file_damage(path, json.loads((path.parent / CHECKSUMS).read_bytes())[table])
    except FileNotFoundError:
        return None if path.exists() else Message("its file is missing")
    except (ValueError, KeyError, TypeError):
        return Message("its checksum cannot be read")


def results_size(store: Store, identity: str = "*") -> int:
    """Returns the bytes that one result takes, or that all do."""
    size = 0
    for path in store.home.path.glob(f"results/{identity}/*"):
        with suppress(FileNotFoundError):  # Another process has just deleted it.
            size += path.stat().st_size
    return size


def older_than(store: Store, now: datetime, days: int) -> list[str]:
    """Returns the results that have not been saved in so many days. Running a study again saves its result again."""
    cut = now - timedelta(days)
    with store.catalog.reading() as connection:
        query = "SELECT id FROM results WHERE created_at < ? AND kind <> ?"
        rows = connection.execute(query, [Provenance(cut).timestamp, PAPER_DAY]).fetchall()
    folders = {identity: folder_of(store, identity) for (identity,) in rows}
    return [name for name, path in folders.items() if not (path.exists() and path.stat().st_mtime > cut.timestamp())]


def keep_reserve(store: Store) -> None:
    """Sets room aside, because even deleting a result writes to the catalog."""
    path = store.home.path / RESERVE
    if not path.exists():
        with suppress(OSError), replacing(path) as temporary:
            # A file system that compresses would store zeros in no room.
            temporary.write_bytes(os.urandom(_RESERVE_BYTES))


def delete(store: Store, identities: Collection[str]) -> None:
    """The rows go first, so that a crash leaves only files, which housekeeping clears. A full disk turns that round."""
    try:
        _delete_rows(store, identities)
    except DatabaseError as error:
        if explanation(error) != FULL_DISK:
            raise
        (store.home.path / RESERVE).unlink(missing_ok=True)
        _delete_files(store, identities)
        _delete_rows(store, identities)
    _delete_files(store, identities)


def _delete_rows(store: Store, identities: Collection[str]) -> None:
    with store.catalog.writing() as connection:
        connection.executemany("DELETE FROM results WHERE id = ?", [[identity] for identity in identities])


def _delete_files(store: Store, identities: Collection[str]) -> None:
    for identity in identities:
        shutil.rmtree(folder_of(store, identity), ignore_errors=True)
        (store.home.path / "reports" / f"{identity}.html").unlink(missing_ok=True)
