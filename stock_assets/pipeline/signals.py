"""Storing a signal."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.collector.files.signals import signal_in_file, signal_in_frame
from stock_assets.config.settings import Settings
from stock_assets.datasets.batches.columns import count_by_day, map_distinct
from stock_assets.datasets.from_extensions import signal_dataset
from stock_assets.market.calendar import FIRST_TRADING_DAY, describe_days
from stock_assets.market.dates import day_in_name
from stock_assets.pipeline.extensions import put_in_force
from stock_assets.pipeline.market_clock import MarketClock
from stock_assets.pipeline.signal_names import require_free
from stock_assets.pipeline.writer import Batch, Writer
from stock_assets.storage.catalog.records import Verdict
from stock_assets.storage.failures import READ_ONLY
from stock_assets.storage.store import Store
from stock_assets.storage.writing.merge import Change
from stock_assets.text.errors import StockAssetsError
from stock_assets.text.messages import Message

Maker = Literal["import", "train"]
_KEY = ["symbol", "trade_date"]
_LAST_MAKER = "SELECT source FROM versions WHERE dataset = ? AND source IN ('import', 'train') ORDER BY version DESC"


def rows_of_files(paths: Sequence[Path], name: str, day: date | None, clock: MarketClock) -> tuple[pa.Table, list[str]]:
    """Returns the rows of the files, or of those in the folders, with any cautions."""
    files = [
        file
        for path in paths
        for file in (sorted(path.rglob("[!.~]*.*")) if path.is_dir() else [path])
        if file.is_file()
    ]
    if not files:
        raise StockAssetsError(Message("{paths} has no files.", paths=paths[0]))
    rows = pa.concat_tables(signal_in_file(file, name, day or day_in_name(file.stem)) for file in files)
    return _by_trading_day(rows, clock)


def rows_of_frame(frame: Any, name: str, clock: MarketClock) -> tuple[pa.Table, list[str]]:
    return _by_trading_day(signal_in_frame(frame, name), clock)


def _by_trading_day(rows: pa.Table, clock: MarketClock) -> tuple[pa.Table, list[str]]:
    """A value of a closed day was not known at the close before, so it counts from the next trading day."""
    calendar = clock.calendar
    days = rows["trade_date"].unique().to_pylist()
    if not FIRST_TRADING_DAY <= min(days) <= max(days) <= clock.today:
        wrong = max(days) if max(days) > clock.today else min(days)
        raise StockAssetsError(
            Message(
                "The signal has values for {wrong}, which is not from {first_trading_day} to today. Date each value "
                "by the day after whose close you knew it, and not by the day that it is about.",
                wrong=wrong,
                first_trading_day=FIRST_TRADING_DAY,
            )
        )
    rows = _without_repeats(rows)
    closed = {day for day in days if not calendar.is_open(day)}
    if not closed:
        return rows, []
    moved = map_distinct(rows["trade_date"], lambda day: calendar.shift(day, 1) if day in closed else day, pa.date32())
    rows = rows.set_column(1, "trade_date", moved)
    caution = Message(
        "The market was closed on {days}, so those values count for the next trading day.",
        days=describe_days(closed, 3),
    )
    return rows.filter(~_equals_next(rows, _KEY)), [caution]


def _equals_next(rows: pa.Table, columns: list[str]) -> np.ndarray:
    equal = [np.asarray(pc.equal(rows[name][:-1], rows[name][1:])) for name in columns]
    return np.append(np.logical_and.reduce(equal), False).astype(bool)


def _without_repeats(rows: pa.Table) -> pa.Table:
    rows = rows.sort_by([(name, "ascending") for name in _KEY])
    is_repeat = _equals_next(rows, _KEY)
    conflicts = np.flatnonzero(is_repeat & ~_equals_next(rows, ["value"]))
    if len(conflicts):
        symbol, day, _ = rows.slice(conflicts[0], 1).to_pylist()[0].values()
        raise StockAssetsError(
            Message(
                "The signal has different values for {symbol} on {day}, and takes one a day.", symbol=symbol, day=day
            )
        )
    return rows.filter(~is_repeat)


def require_writable(store: Store, settings: Settings, name: str, maker: Maker) -> None:
    """A model must not overwrite what the user imported, nor the other way round."""
    if store.home.is_read_only:
        raise StockAssetsError(READ_ONLY)
    if name not in store.tables or not store.tables[name].is_signal:
        require_free(name, store, settings)
    made_by = store.catalog.value(_LAST_MAKER, name) or ("train" if name in settings.models else maker)
    if made_by != maker:
        what = Message("was imported") if made_by == "import" else Message("holds a model's predictions")
        raise StockAssetsError(Message("The signal {name} {what}. Choose another name.", name=name, what=what))


def store_signal(
    writer: Writer, settings: Settings, name: str, rows: pa.Table, maker: Maker, replaces: bool
) -> tuple[int | None, list[str]]:
    """Stores rows that are sorted by their key. Returns the new version, if anything changed, and any cautions."""
    store = writer.store
    dataset = signal_dataset(name)
    arriving = count_by_day(rows, "trade_date")
    require_writable(store, settings, name, maker)
    put_in_force(store, settings, name)
    dropped = set(store.catalog.rows_by_day(name)).difference(arriving) if replaces else set()
    draft = writer.draft(dataset)
    draft.add(rows)
    change = Change(draft, sorted({*arriving, *dropped}), "replace" if replaces else "merge", source=maker)
    verdicts = [Verdict(name, day, "published" if day in arriving else "empty") for day in change.days]
    version = writer.commit(Batch(dataset, [change], verdicts)).versions.get(name)
    stored = store.catalog.rows_by_day(name)
    untouched = sum(stored[day] - count for day, count in arriving.items())
    if not untouched:
        return version, []
    return version, [
        Message(
            "{kept:,} earlier values of other stocks stay on these days. To drop them, use `replace`.", kept=untouched
        )
    ]
