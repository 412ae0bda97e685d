"""Collecting one dataset over some days."""

import time
from collections.abc import Callable, Mapping, Sequence
from datetime import date

import pyarrow as pa

from stock_assets.collector.buffer import PieceBuffer
from stock_assets.collector.coverage import Attendance
from stock_assets.collector.source import Ask, FetchError, NotThere, Source
from stock_assets.datasets.batches import Coverage, Piece
from stock_assets.datasets.batches.columns import on_days
from stock_assets.datasets.declaration import Dataset
from stock_assets.market.calendar import every_day

# A half-written file is whole a moment later. Everything that failed waits together, not one stock at a time.
RETRY_PAUSES = (0.5, 2.0)


def collect(
    dataset: Dataset,
    days: Sequence[date],
    listed: Mapping[str, date | None],
    source: Source,
    keep: Callable[[Piece], None],
    progress: Callable[[int, int], None],
) -> dict[date, Coverage]:
    """Hands the days' raw rows to `keep`. Raises FetchError if the source answered nothing at all."""
    feed = source.feed(dataset.name)
    assert feed
    attendance = Attendance(days, listed)

    def note_and_keep(piece: Piece) -> None:
        attendance.note(piece.table)
        keep(piece)

    buffer = PieceBuffer(note_and_keep)
    symbols: list[str | None] = [*sorted({*listed, *source.symbols(dataset.name)})] if feed.per_stock else [None]
    # Rows on a closed day in the range, or with an unreadable date, go on to the cleaner to be quarantined.
    wanted = [date.min, *every_day(days[0], days[-1])]
    errors: dict[str | None, FetchError] = {}

    def fetch(symbol: str | None) -> pa.Table | None:
        try:
            rows = feed.fetch(source, Ask(symbol, days[0], days[-1]))
        except FetchError as error:
            errors[symbol] = error
            return None
        errors.pop(symbol, None)
        return rows

    pending = symbols
    for pause in (0, *RETRY_PAUSES):
        time.sleep(pause if pending else 0)
        for done, symbol in enumerate(pending, start=1):
            if (rows := fetch(symbol)) is not None:
                if symbol:
                    attendance.note_history(symbol, rows)
                buffer.add(source.name, on_days(rows, "_day", wanted))
            if not pause:
                progress(done, len(symbols))
        pending = [symbol for symbol, error in errors.items() if not isinstance(error, NotThere)]
    if symbols and len(errors) == len(symbols):
        raise FetchError(f"{source.name}: {next(iter(errors.values()))}")
    buffer.flush()
    attendance.failures = {symbol: f"{source.name}: {error}" for symbol, error in errors.items() if symbol}
    return attendance.coverage()
