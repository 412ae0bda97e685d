"""Finding the files of an import that disagree with many stored bars. One of the two sides is then wrong throughout."""

from pathlib import Path

import pyarrow as pa

from stock_assets.collector.files.provenance import FileIndex
from stock_assets.storage.reading.reader import Reader
from stock_assets.storage.reading.snapshot import Snapshot
from stock_assets.storage.sqltext import parquet_rows
from stock_assets.storage.writing.merge import Change
from stock_assets.text.bundled import sql_text
from stock_assets.text.messages import Message, counted

MANY_BARS = 10
# Vendors give an index to two, three or four decimals.
_SAME_INDEX_LEVEL = 0.00501
_SAME_PRICE = 1e-6


def contradicting_files(reader: Reader, changes: list[Change], files: FileIndex) -> dict[Path, str]:
    """Returns the files whose bars are not to be stored without the user's word, each with the reason."""
    tables = [table for change in changes if (table := _contradicted_bars(reader, change))]
    if not tables:
        return {}
    contradicted = pa.concat_tables(tables).sort_by([("symbol", "ascending"), ("trade_date", "ascending")])
    reasons = {}
    for path, bars in files.rows_by_file(changes[0].draft.dataset.name, contradicted):
        rescaled = bars.filter(bars["is_rescaled"])
        if rescaled:
            reasons[path] = _reason(
                rescaled, Message("The amounts are the same, so one of the two has adjusted prices")
            )
        elif bars.num_rows >= MANY_BARS:
            reasons[path] = _reason(bars, Message("One of the two may be adjusted, or of another security or day"))
    return reasons


def _contradicted_bars(reader: Reader, change: Change) -> pa.Table | None:
    dataset = change.draft.dataset
    days = set(change.days)
    if not days or not reader.store.catalog.rows_by_day(dataset.name, min(days), max(days)):
        return None
    query = sql_text("cleaning/contradicted").format(
        arriving=parquet_rows(staged.path for staged in change.draft.files),
        table=dataset.name,
        key=", ".join(dataset.key),
        least_difference=_SAME_INDEX_LEVEL if dataset.instrument == "index" else _SAME_PRICE,
    )
    snapshot = Snapshot(reader.store, reader.duck)
    snapshot.skips_damage = True
    return snapshot.arrow(query, {}, min(days), max(days))


def _reason(bars: pa.Table, cause: str) -> str:
    (first,) = bars[:1].to_pylist()
    return Message(
        "it is held, because it disagrees with {bars}. For instance, {symbol} closes at {new_close:g} on "
        "{trade_date}, and the store has {old_close:g}. {cause}. If the file is right, import it with --replace",
        bars=counted("{count:,} stored bar", "{count:,} stored bars", bars.num_rows),
        symbol=first["symbol"],
        new_close=first["new_close"],
        trade_date=first["trade_date"],
        old_close=first["old_close"],
        cause=cause,
    )
