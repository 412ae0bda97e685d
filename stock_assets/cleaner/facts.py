"""What a rule's condition can name: the dataset's columns, and facts worked out from them on demand."""

from collections.abc import Callable
from datetime import date
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.cleaner.context import Context
from stock_assets.cleaner.keys import shared_keys, told_again
from stock_assets.cleaner.limits import beyond_limits
from stock_assets.cleaner.reference_price import percent_change, previous_close
from stock_assets.cleaner.tentative import superseded
from stock_assets.cleaner.values import rounded
from stock_assets.datasets.batches.columns import map_distinct, one_array
from stock_assets.datasets.declaration import Dataset
from stock_assets.market.clock import CLOSING_BELL
from stock_assets.market.disclosure import report_deadline
from stock_assets.market.sessions import can_end_bar
from stock_assets.market.symbols import board_of, kind_of
from stock_assets.text.bundled import sql_text

# These are the columns that each derived fact is worked out from.
COLUMNS_BEHIND = {
    "valid_symbol": ("symbol",),
    "board": ("symbol",),
    "trading_day": ("trade_date",),
    "written_before_close": ("trade_date",),
    "average_price": ("amount", "volume"),
    "change_pct": ("close", "pre_close"),
    "superseded": ("close", "pre_close"),
    "beyond_limits": ("high", "low", "pre_close"),
    "quarter_ended": ("report_date",),
    "revenue_fell": ("revenue",),
    "off_session": ("level", "bar_time"),
    "volume_unknown": ("volume",),
}


class Facts:
    """The value of each name that a condition can use, over mapped rows that are sorted by key."""

    def __init__(self, dataset: Dataset, table: pa.Table, keys: np.ndarray, context: Context) -> None:
        self.dataset = dataset
        self.table = table
        self.keys = keys
        self.context = context
        # This marks the rows found to be no data at all. Such a placeholder does not put the real bar of its day in
        # doubt.
        self.set_aside = np.zeros(table.num_rows, bool)
        self._known: dict[str, pa.Array] = {}

    @property
    def _derived(self) -> dict[str, Callable[[], pa.Array]]:
        # This is not kept on the object. That would make a reference cycle, which would hold each chunk's rows until
        # the garbage collector runs.
        dataset = self.dataset
        table = self.table
        derived: dict[str, Callable[[], pa.Array]] = {
            "unreadable": lambda: table["_unreadable"],
            "conflicting": lambda: pa.array(self._shared_keys[0]),
            "repeated": lambda: pa.array(self._shared_keys[1]),
        }
        if "symbol" in dataset.names:
            derived |= {"valid_symbol": self._valid_symbol, "board": self._board}
        if "trade_date" in dataset.names:
            derived |= {"trading_day": self._trading_day, "written_before_close": self._written_before_close}
        if {"amount", "volume"}.issubset(dataset.names):
            derived["average_price"] = lambda: pc.divide(self["amount"], self["volume"])
        if {"close", "pre_close"}.issubset(dataset.names):
            derived["change_pct"] = self._change_pct
            derived["superseded"] = lambda: pa.array(superseded(dataset.name, table, self.keys, self.context))
        if dataset.has_price_limits:
            derived["beyond_limits"] = lambda: pa.array(beyond_limits(table, self.keys, self.context))
        if {"level", "bar_time"}.issubset(dataset.names):
            derived["off_session"] = self._off_session
        if "report_date" in dataset.names:
            derived["quarter_ended"] = lambda: map_distinct(table["report_date"], self._has_quarter_ended, pa.bool_())
        if dataset.has_reports:
            derived["revenue_fell"] = self._revenue_fell
        if "volume" in dataset.names:
            derived["volume_unknown"] = lambda: pc.fill_null(table["_volume_unknown"], False)
        return derived

    @property
    def names(self) -> list[str]:
        return sorted({*self.dataset.names, *self._derived})

    def __getitem__(self, name: str) -> pa.Array:
        if name not in self._known:
            values = one_array(self.table[name] if name in self.dataset.names else self._derived[name]())
            if pa.types.is_dictionary(values.type):
                values = values.cast(pa.string())
            self._known[name] = values.cast(pa.float64(), safe=False) if pa.types.is_integer(values.type) else values
        return self._known[name]

    @cached_property
    def _shared_keys(self) -> tuple[np.ndarray, np.ndarray]:
        conflicting, repeated = shared_keys(self.dataset, self.table, self.keys, among=~self.set_aside)
        is_sound = ~(self.set_aside | conflicting | repeated | np.asarray(self["unreadable"]))
        return conflicting, repeated | told_again(self.dataset, self.table, is_sound)

    def _valid_symbol(self) -> pa.Array:
        is_valid = map_distinct(
            self.table["symbol"], lambda text: kind_of(text) in self.dataset.instruments, pa.bool_()
        )
        return pc.fill_null(is_valid, False)

    def _board(self) -> pa.Array:
        return map_distinct(self.table["symbol"], board_of, pa.string())

    def _trading_day(self) -> pa.Array:
        return pc.fill_null(map_distinct(self.table["trade_date"], self.context.is_trading_day, pa.bool_()), False)

    def _off_session(self) -> pa.Array:
        ends = self.table["bar_time"].to_numpy()
        levels = np.asarray(self["level"])
        minutes = (ends - ends.astype("datetime64[D]")) / np.timedelta64(1, "m")
        return pa.array(~can_end_bar(minutes, levels) & ~np.isnan(minutes))

    def _has_quarter_ended(self, day: date) -> bool:
        return day < self.context.today and day.year >= 1980 and report_deadline(day) is not None

    def _revenue_fell(self) -> pa.Array:
        has_fallen = np.zeros(self.table.num_rows, bool)
        if self.context.query and self.table["revenue"].null_count < self.table.num_rows:
            reports = self.table.select(["symbol", "report_date", "revenue"])
            reports = reports.append_column("row", pa.arange(0, reports.num_rows))
            fallen = self.context.query(sql_text("cleaning/revenue_fell"), date.min, date.max, {"arriving": reports})
            has_fallen[fallen["row"].to_numpy()] = True
        return pa.array(has_fallen)

    def _written_before_close(self) -> pa.Array:
        written = self.table["_written_at"]
        unfinished = pc.greater(self.table["trade_date"], pa.scalar(self.context.last_finished_day))
        if written.null_count == len(written):
            return unfinished
        same_day = pc.equal(written.cast(pa.date32()), self.table["trade_date"])
        early = pc.and_(same_day, pc.less(written.cast(pa.time64("us")), pa.scalar(CLOSING_BELL)))
        return pc.or_kleene(unfinished, early)

    def _change_pct(self) -> pa.Array:
        reference = self["pre_close"]
        if reference.null_count:
            previous = previous_close(self.table, self.keys)
            reference = previous if reference.null_count == len(reference) else pc.coalesce(reference, previous)
        return rounded(percent_change(self["close"], reference), 6)
