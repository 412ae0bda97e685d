"""Column operations that the agents share."""

from collections.abc import Callable, Iterable, Sequence
from datetime import date
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.datasets.declaration import UNDATED, Dataset
from stock_assets.market.dates import parse_day
from stock_assets.market.symbols import BOARDS, board_of, is_of_another_market, kind_of, parse_symbol

OTHER_MARKET = "other market"
# Below this size, a number of millionths is exact as a float. Files with fewer decimals are read beside those with six.
_LARGEST_EXACT = 9e9
ARROW_TYPES = {
    "VARCHAR": pa.string(),
    "DATE": pa.date32(),
    "TIME": pa.time64("us"),
    "TIMESTAMP": pa.timestamp("us"),
    "DOUBLE": pa.float64(),
    "BIGINT": pa.int64(),
    "BOOLEAN": pa.bool_(),
}


def one_array(column: Any) -> pa.Array:
    if isinstance(column, pa.ChunkedArray):
        return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    return column


def nullable(values: np.ndarray) -> pa.Array:
    """Returns the values as an Arrow array in which NaN is null. The values are not copied."""
    is_valid = pa.py_buffer(np.packbits(values == values, bitorder="little"))
    buffers = [is_valid, pa.py_buffer(np.ascontiguousarray(values))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def rounded(values: np.ndarray, decimals: int) -> pa.Array:
    """Returns decimals that read back as `np.round` gives them. NaN is null. Huge values stay floats."""
    whole = values * 10.0**decimals
    np.rint(whole, whole)
    if np.fmax.reduce(np.abs(whole), initial=0) >= _LARGEST_EXACT * 10**decimals:
        # Adding zero turns -0 into 0.
        return nullable(np.round(values, decimals) + 0)
    with np.errstate(invalid="ignore"):
        buffers = [nullable(values).buffers()[0], pa.py_buffer(whole.astype(np.int64))]
    return pa.Array.from_buffers(pa.decimal64(18, decimals), len(values), buffers)


def floats(column: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """Returns the column as floats, with NaN for null."""
    return np.asarray(pc.cast(column, pa.float64(), safe=False))


def encoded(column: Any) -> pa.DictionaryArray:
    array = one_array(column)
    return array if pa.types.is_dictionary(array.type) else array.dictionary_encode()


def decoded(table: pa.Table) -> pa.Table:
    """Returns the table with its dictionary columns spelt out."""
    types = (field.type.value_type if pa.types.is_dictionary(field.type) else field.type for field in table.schema)
    return pa.table([column.cast(kind) for column, kind in zip(table.columns, types, strict=True)], table.column_names)


def codes_of(column: Any) -> np.ndarray:
    """Returns a number for each value. Equal values get equal numbers, and nulls get -1."""
    return np.asarray(encoded(column).indices.fill_null(-1))


def map_distinct(column: Any, function: Callable[[Any], Any], result: pa.DataType) -> pa.Array:
    """Applies a Python function once to each distinct value. Nulls stay null, and text stays encoded."""
    array = encoded(column)
    mapped = pa.array([None if value is None else function(value) for value in array.dictionary.to_pylist()], result)
    return (mapped.dictionary_encode() if result == pa.string() else mapped).take(array.indices)


class CachedMapping:
    """Applies a function to columns of text, and remembers its results.

    Every file of a folder has the same symbols, so each symbol is worked out only once.
    """

    MOST = 100_000

    def __init__(self, function: Callable[[str], str | None]) -> None:
        self._function = function
        # Making even an empty array imports pandas, so that waits until there is work.
        self._known: tuple[pa.Array, pa.DictionaryArray] | None = None

    @staticmethod
    def _nothing() -> tuple[pa.Array, pa.DictionaryArray]:
        return pa.array([], pa.string()), pa.array([], pa.string()).dictionary_encode()

    def __call__(self, column: Any) -> pa.DictionaryArray:
        column = one_array(column)
        if pa.types.is_dictionary(column.type):
            return self(column.dictionary).take(column.indices)
        texts, results = self._known if self._known and len(self._known[0]) < self.MOST else self._nothing()
        places = pc.index_in(column, texts)
        if places.null_count > column.null_count:
            new = column.filter(places.is_null()).drop_null().unique()
            added = pa.array(map(self._function, new.to_pylist()), pa.string())
            self._known = texts, results = (
                pa.concat_arrays([texts, new]),
                pa.concat_arrays([results.cast(pa.string()), added]).dictionary_encode(),
            )
            places = pc.index_in(column, texts)
        return results.take(places)


def constant_text(text: str, rows: int) -> pa.DictionaryArray:
    return pa.DictionaryArray.from_arrays(np.zeros(rows, np.int32), [text])


def texts_of(places: np.ndarray, texts: Sequence[str], is_known: np.ndarray | None = None) -> pa.DictionaryArray:
    """Returns the texts at these places, without spelling them out."""
    is_null = None if is_known is None else ~is_known
    indices = places if is_known is None else np.where(is_known, places, 0)
    return pa.DictionaryArray.from_arrays(
        pa.array(indices.astype(np.int32), mask=is_null), pa.array(texts, pa.string())
    )


def symbols_of(column: Any) -> pa.Array:
    """Returns the symbols in their standard spelling. Text that is not a symbol stays, for a rule to reject."""
    return map_distinct(column, lambda text: parse_symbol(str(text)) or str(text), pa.string())


_kinds = CachedMapping(lambda text: kind_of(text) or (OTHER_MARKET if is_of_another_market(text) else None))


def kinds_of(symbols: Any) -> pa.Array:
    """Returns each symbol's kind of security, or `OTHER_MARKET`, or empty text where the value is no code at all."""
    return pc.fill_null(_kinds(symbols).cast(pa.string()), "")


def board_numbers(symbols: Any) -> np.ndarray:
    """Returns each symbol's place in `BOARDS`, as the rulebook takes it. Text that is no stock's symbol gets 0."""
    numbers = map_distinct(symbols, lambda symbol: BOARDS.index(board_of(symbol) or BOARDS[0]), pa.int8())
    return np.asarray(numbers.fill_null(0))


def days_of(column: Any) -> pa.Array:
    return map_distinct(column, lambda text: parse_day(str(text)), pa.date32())


def filed_days(column: Any) -> pa.Array:
    days = one_array(column)
    return pc.fill_null(days, pa.scalar(UNDATED)) if days.null_count else days


def day_numbers(column: Any) -> np.ndarray:
    return np.asarray(filed_days(column).view(pa.int32()))


def count_by_day(table: pa.Table, day_column: str | None) -> dict[date, int]:
    if day_column is None or not table.num_rows:
        return {UNDATED: table.num_rows} if table.num_rows else {}
    return count_days(day_numbers(table[day_column]))


def count_days(numbers: np.ndarray) -> dict[date, int]:
    if not len(numbers):
        return {}
    first = numbers.min()
    counts = np.bincount(np.subtract(numbers, first, dtype=np.intp))
    present = np.flatnonzero(counts)
    return dict(zip((present + first).astype("datetime64[D]").tolist(), counts[present].tolist(), strict=True))


def on_days(table: pa.Table, day_column: str, days: Iterable[date]) -> pa.Table:
    return where(table, pc.is_in(filed_days(table[day_column]), pa.array(list(days), pa.date32())))


def where(table: pa.Table, mask: Any) -> pa.Table:
    """Filters the table, without copying it if every row stays."""
    mask = pa.array(mask) if isinstance(mask, np.ndarray) else mask
    return table if pc.all(mask, skip_nulls=False).as_py() else table.filter(mask)


def with_index_as_columns(dataset: Dataset, frame: Any) -> Any:
    """A user's pandas frame may have some of the table's columns, usually its key, in its index."""
    is_indexed = any(name in dataset.names and name not in frame.columns for name in frame.index.names)
    return frame.reset_index() if is_indexed else frame


def split_by_span(dataset: Dataset, table: pa.Table) -> Iterable[tuple[dict[date, int], pa.Table]]:
    """Yields the parts of the table that each go into one file, with their row counts by day."""
    counts = count_by_day(table, dataset.day_column)
    spans = dataset.by_span(list(counts))
    numbers = day_numbers(table[dataset.day_column]) if len(spans) > 1 else None
    for days in spans:
        first, last = np.array([days[0], days[-1]], "datetime64[D]").astype(np.int32)
        part = table if numbers is None else table.filter((numbers >= first) & (numbers <= last))
        yield {day: counts[day] for day in days}, part


def exchanges_of(symbols: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Returns `SH` for `600000.SH`."""
    return pc.utf8_slice_codeunits(symbols.cast(pa.string()), 7)
