"""Copying a segment to another store, or from SQLite to Parquet."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from duckdb import DuckDBPyConnection

from stock_assets.storage.catalog.database import Connection
from stock_assets.storage.files import checksum
from stock_assets.storage.maintenance.integrity import RegisteredSegment, file_damage, is_whole_in_sqlite
from stock_assets.storage.store import Store
from stock_assets.storage.writing.draft import Draft
from stock_assets.storage.writing.merge import stage_query
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message


def copy_segment(
    source: Store, target: Store, duck: DuckDBPyConnection, segment: RegisteredSegment
) -> RegisteredSegment:
    """Copies a segment unless the target already has it whole, and returns the segment as the target holds it."""
    dataset = source.dataset_of(segment.dataset)
    if segment.engine != "sqlite":
        if file_damage(target.parquet.path(segment.name), segment.checksum):
            path = source.file_of(segment.name, segment.engine)
            damage = file_damage(path, segment.checksum)
            if damage:
                raise StockAssetsError(
                    Message(
                        "{path} cannot be copied: {damage}. Run `stock-assets verify` on its home.",
                        path=path,
                        damage=damage,
                    )
                )
            target.parquet.put(dataset, segment.name, path)
    elif target.is_shared:
        return as_parquet(source, target, duck, segment)
    elif not is_whole_in_sqlite(target, segment):
        with _staged(source, target, duck, segment) as path:
            target.sqlite.delete(segment.name)
            target.sqlite.put(dataset, segment.name, path)
    return segment


def as_parquet(source: Store, target: Store, duck: DuckDBPyConnection, segment: RegisteredSegment) -> RegisteredSegment:
    with _staged(source, target, duck, segment) as path:
        target.parquet.put(source.dataset_of(segment.dataset), segment.name, path)
        return segment._replace(engine="duckdb", checksum=checksum(path), damage=None)


@contextmanager
def _staged(source: Store, target: Store, duck: DuckDBPyConnection, segment: RegisteredSegment) -> Iterator[Path]:
    if not is_whole_in_sqlite(source, segment):
        raise StockAssetsError(
            Message("{path} lacks rows. Run `stock-assets verify` on its home.", path=source.sqlite.path)
        )
    dataset = source.dataset_of(segment.dataset)
    with Draft(dataset, target.staging) as draft:
        (staged,) = stage_query(duck, draft, source.sqlite.select(duck, dataset, [segment.name]))
        yield staged.path


def note_places(connection: Connection, segments: Iterable[RegisteredSegment]) -> None:
    rows = [(segment.engine, segment.checksum, segment.name) for segment in segments]
    connection.executemany("UPDATE segments SET engine = ?, checksum = ? WHERE name = ?", rows)
