"""Which stocks a collection should have brought on each day, and which it did not."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.datasets.batches import Coverage
from stock_assets.datasets.batches.columns import one_array

# More first bars on one day than this is where the source's history starts, not a wave of listings.
MOST_LISTINGS_A_DAY, MOST_LISTINGS_SHARE = 3, 0.02
BENCHMARK_INDICES = ("000001.SH", "000300.SH", "399001.SZ")


def benchmark_days(index_bars: pa.Table) -> set[date]:
    """The days on which raw index bars show that the market traded."""
    is_benchmark = pc.is_in(index_bars["_symbol"].cast(pa.string()), pa.array(BENCHMARK_INDICES))
    return set(index_bars["_day"].filter(is_benchmark).drop_null().unique().to_pylist())


class Attendance:
    """`listed` gives each stock that is expected, with its listing date if that is known."""

    def __init__(self, days: Sequence[date], listed: Mapping[str, date | None]) -> None:
        self.days, self.listed = list(days), listed
        self._days = pa.array(self.days, pa.date32())
        self._symbols = pa.array(sorted(listed), pa.string())
        self._came = np.zeros((len(listed), len(days)), bool)
        self._first_bar: dict[str, date] = {}
        self.failures: dict[str, str] = {}

    def note(self, rows: pa.Table) -> None:
        stock = pc.index_in(one_array(rows["_symbol"]).cast(pa.string()), self._symbols)
        day = pc.index_in(one_array(rows["_day"]), self._days)
        both = pc.and_(stock.is_valid(), day.is_valid())
        self._came[stock.filter(both).to_numpy(), day.filter(both).to_numpy()] = True

    def note_history(self, symbol: str, rows: pa.Table) -> None:
        """A stock is not expected before the first row of its whole history."""
        if first := pc.min(rows["_day"]).as_py():
            self._first_bar[symbol] = first

    def coverage(self) -> dict[date, Coverage]:
        crowds = Counter(self._first_bar.values())
        most = max(MOST_LISTINGS_A_DAY, MOST_LISTINGS_SHARE * len(self._first_bar))
        first_bar = {symbol: day for symbol, day in self._first_bar.items() if crowds[day] <= most}
        symbols = np.array(self._symbols.to_pylist(), dtype=object)
        starts = np.array([self.listed[s] or first_bar.get(s, date.min) for s in symbols], dtype="datetime64[D]")
        result = {}
        for position, day in enumerate(self.days):
            expected = starts <= np.datetime64(day)
            missing = symbols[expected & ~self._came[:, position]].tolist()
            failures = {symbol: self.failures[symbol] for symbol in missing if symbol in self.failures}
            result[day] = Coverage(int(expected.sum()), missing, failures)
        return result
