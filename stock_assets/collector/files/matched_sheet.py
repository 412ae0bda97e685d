"""A table found in a file, and the symbols and days of its rows."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.collector.files import days
from stock_assets.collector.files.format import ImportOptions, Reading
from stock_assets.collector.files.matching import Match, vendor_of
from stock_assets.collector.files.symbols import decided, symbols_in
from stock_assets.datasets.batches.cells import present
from stock_assets.datasets.batches.columns import one_array
from stock_assets.text.messages import Message


@dataclass(frozen=True)
class MatchedSheet:
    match: Match
    path: Path
    title: str
    given: ImportOptions

    @property
    def table(self) -> pa.Table:
        return self.match.table

    @cached_property
    def vendor(self) -> str:
        codes = self.match.text("_symbol")
        code = next(iter(codes.drop_null()[:1].to_pylist()), "") if codes is not None else ""
        return vendor_of(self.table.column_names, self.title, code)

    def spelt_symbols(self, fallback: str | None = None) -> pa.Array:
        return symbols_in(self.match.text("_symbol"), self.table.num_rows, self.path, self.title, self.given, fallback)

    @cached_property
    def stocks(self) -> pa.Array:
        """Returns the symbols of a table that can only be about stocks, so that no bare code is taken for an index."""
        return decided(self.spelt_symbols(), "SZ")

    @cached_property
    def is_dated(self) -> bool:
        return days.has_days(self.match.text("_day"))

    @cached_property
    def _own_day(self) -> tuple[date, str]:
        return days.day_of_file(self.path, self.table.column_names, self.given)

    @cached_property
    def days(self) -> pa.Array:
        if self.is_dated:
            return days.days_in(self.match.text("_day"))
        return pa.repeat(self._own_day[0], self.table.num_rows)

    @cached_property
    def times(self) -> pa.Array | None:
        return days.times_in(self.match.text("_time"))

    def reading(self, kind: str, table: pa.Table, *settled: str, cautions: tuple[str, ...] = ()) -> Reading:
        if "_own_day" in vars(self):
            settled = (Message("dated by {own_day}", own_day=self._own_day[1]), *settled)
        match = Match(self.match.kind, table)
        for column in (name for name in match.origins if name.endswith("_date") and kind == self.match.kind):
            text = match.text(column)
            if text is not None:
                if match.header(column) == "f_ann_date" and "ann_date" in table.column_names:
                    text = pc.coalesce(present(text), one_array(table["ann_date"]))
                # Text that is not a date stays as it is, so that a rule rejects it.
                table = with_columns(table, **{column: pc.coalesce(days.days_in(text).cast(pa.string()), text)})
        return Reading(kind, f"{self.vendor}.table", table, settled, cautions)


def with_columns(table: pa.Table, **columns: object) -> pa.Table:
    """Adds what was worked out about the rows, so that a replay need not work it out again.

    Each new column's name gets a leading `_`.
    """
    for name, values in columns.items():
        is_array = isinstance(values, pa.Array | pa.ChunkedArray)
        table = table.append_column(f"_{name}", values if is_array else pa.repeat(values, table.num_rows))
    return table
