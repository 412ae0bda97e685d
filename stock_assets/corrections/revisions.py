"""Which versions rewrite history, as against adding to it."""

from datetime import date

from stock_assets.datasets import in_layer, of_market, stored_behind
from stock_assets.datasets.declaration import Dataset
from stock_assets.storage.catalog.catalog import NEWEST
from stock_assets.storage.reading.reader import Reader
from stock_assets.storage.writing.comparison import sides


def revisions_after(reader: Reader, version: int, last: int = NEWEST) -> list[int]:
    """Returns the versions that change what the analyses read, or a signal, of a day that was stored already."""
    catalog = reader.store.catalog
    upstream = stored_behind(name for dataset in of_market("analysis") for name in dataset.upstream)
    read = {table.name: table for table in upstream if table.layer == "clean" and not table.written_with}
    read |= {dataset.name: dataset for dataset in in_layer("clean") if dataset.is_signal}
    with catalog.reading() as connection:
        query = "SELECT version, dataset FROM versions WHERE version > ? AND version <= ? AND days > 0 ORDER BY version"
        made = connection.execute(query, [max(version, catalog.oldest_version()), last]).fetchall()
    return [number for number, name in made if name in read and _rewrites(reader, read[name], number)]


def _rewrites(reader: Reader, dataset: Dataset, version: int) -> bool:
    store = reader.store
    before = version - 1
    is_in_use = dataset.is_signal or store.catalog.is_written("technical", before)
    if not store.catalog.is_written(dataset.name, before) or not is_in_use:
        return False
    if dataset.is_by_day:
        changed = {part.day for part in store.catalog.parts(dataset.name, version=version) if part.version == version}
        return not changed.isdisjoint(store.catalog.rows_by_day(dataset.name, version=before))
    newest = max(store.catalog.rows_by_day("kline", version=version), default=date.min)
    _, old, new = sides(store, reader.duck, dataset, before, version)
    bears_from = "visible_date" if "visible_date" in dataset.names else dataset.day_column
    either = f"(({new}) EXCEPT ({old})) UNION ALL (({old}) EXCEPT ({new}))"
    return bool(reader.duck.execute(f"FROM ({either}) WHERE {bears_from} <= ? LIMIT 1", [newest]).fetchall())
