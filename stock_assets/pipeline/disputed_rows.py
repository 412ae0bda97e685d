"""Telling of rows that disagreed with each other, for as long as no sound row has settled the matter."""

from datetime import date

from stock_assets.datasets.common import DISPUTED, KEY_UNIQUE
from stock_assets.datasets.declaration import Dataset
from stock_assets.storage.reading.cached_reader import CachedReader
from stock_assets.storage.reading.reader import Reader
from stock_assets.storage.sqltext import identifier
from stock_assets.text.messages import Message, name_some

_QUARANTINED = "quarantine WHERE dataset = $name AND list_contains(string_split(reasons, ','), $mark)"
_HAS_HAD_ANY = "SELECT 1 FROM cleaning_reports WHERE dataset = ? AND reasons LIKE ? LIMIT 1"


def dispute_notes(
    reader: Reader, dataset: Dataset, first: date = date.min, last: date = date.max, symbols: list[str] | None = None
) -> list[str]:
    """Returns a note if any of these stocks, or of all, has such rows. The days limit only a table that is by day."""
    if "symbol" not in dataset.key or not reader.store.catalog.value(
        _HAS_HAD_ANY, dataset.name, f"%{KEY_UNIQUE.name}%"
    ):
        return []
    if dataset.keeps_agreed:
        rows = f"{identifier(dataset.name)} WHERE source = $mark"
        values = {"mark": DISPUTED}
        outcome = Message("Only what they agree on was taken from them")
    elif dataset.is_by_day:
        rows = _QUARANTINED
        values = {"name": dataset.name, "mark": KEY_UNIQUE.name}
        outcome = Message("Those days have no row, or an earlier one that may be wrong")
    else:
        return []
    query = f"SELECT DISTINCT symbol FROM {rows} AND symbol IS NOT NULL ORDER BY 1"
    reads = (dataset.name if dataset.keeps_agreed else "quarantine",)
    cache = CachedReader(reader, reader.store.catalog.version(), last, first)
    every = cache.query(query, values, reads)["symbol"].to_pylist()
    disputed = every if symbols is None else sorted(set(every).intersection(symbols))
    if not disputed:
        return []
    return [
        Message(
            "{dataset} got rows that disagree for {symbols}. {outcome}. See `stock-assets quarantine --dataset "
            "{dataset}`.",
            dataset=dataset.name,
            symbols=name_some(disputed),
            outcome=outcome,
        )
    ]
