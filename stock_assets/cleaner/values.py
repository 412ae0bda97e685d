"""Reading a source's values as a declared type."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.datasets.batches.cells import Percent, present, read_numbers
from stock_assets.datasets.batches.columns import ARROW_TYPES, days_of, map_distinct, one_array
from stock_assets.market.dates import parse_moment, parse_time

_LARGEST = 9e18


def read_as(
    column: pa.Array,
    type_name: str,
    scale: float | pa.Array = 1,
    decimals: int | None = None,
    percent: Percent = "refused",
    header_power: int = 0,
) -> tuple[pa.Array, pa.Array | None]:
    """Returns the values, and a mask of those that were present but unreadable. The mask is None if there are none."""
    column = one_array(column)
    if type_name in ("DOUBLE", "BIGINT"):
        return _read_numbers(column, type_name, scale, decimals, percent, header_power)
    target = ARROW_TYPES[type_name]
    if type_name == "VARCHAR" and pa.types.is_dictionary(column.type):
        return column, None
    if type_name != "VARCHAR" and not _is_text(column):
        return column.cast(target), None
    text = present(column.cast(pa.string()))
    if type_name == "VARCHAR":
        return text.dictionary_encode(), None
    if type_name == "DATE":
        values = days_of(text)
    else:
        parse = {"TIMESTAMP": parse_moment, "TIME": parse_time, "BOOLEAN": _parse_flag}[type_name]
        values = map_distinct(text, parse, target)
    return values, _lost(text, values)


def _read_numbers(
    column: pa.Array, type_name: str, scale: float | pa.Array, decimals: int | None, percent: Percent, header_power: int
) -> tuple[pa.Array, pa.Array | None]:
    is_scaled = not isinstance(scale, int | float) or scale != 1
    if type_name == "BIGINT" and pa.types.is_integer(column.type) and not is_scaled:
        return column.cast(pa.int64()), None
    numbers, is_unreadable = read_numbers(column, percent, header_power)
    if is_scaled:
        numbers = one_array(pc.multiply(numbers, float(scale) if isinstance(scale, int) else scale))
    if is_unreadable is not None and isinstance(scale, pa.Array | pa.ChunkedArray):
        # A value in an unknown unit is left out anyway.
        is_unreadable = pc.and_(is_unreadable, one_array(scale).is_valid())
    in_range = pc.less(pc.abs(numbers), _LARGEST)
    if pc.all(in_range).as_py() is False:
        is_too_large = pc.greater_equal(pc.abs(numbers), _LARGEST).fill_null(False)
        is_unreadable = is_too_large if is_unreadable is None else pc.or_(is_unreadable, is_too_large)
        numbers = pc.if_else(in_range, numbers, None)
    if type_name == "BIGINT":
        numbers = pc.round(numbers).cast(pa.int64(), safe=False)
    elif decimals is not None:
        numbers = rounded(numbers, decimals)
    return numbers, is_unreadable


def rounded(numbers: pa.Array, decimals: int) -> pa.Array:
    """Rounds half up, to the same double that the decimal text would be read as.

    Dividing a whole number by a power of ten gives that double exactly.
    """
    numbers = one_array(numbers)
    values = numbers.to_numpy(zero_copy_only=False, writable=True)
    with np.errstate(all="ignore"):
        values *= 10.0**decimals
        values += 0.5
        np.floor(values, out=values)
        values /= 10.0**decimals
    return pa.array(values, from_pandas=numbers.null_count > 0)


def _is_text(column: pa.Array) -> bool:
    return bool(pa.types.is_string(column.type) or pa.types.is_dictionary(column.type))


def _lost(cells: pa.Array, values: pa.Array) -> pa.Array | None:
    return pc.and_(cells.is_valid(), values.is_null()) if values.null_count > cells.null_count else None


def _parse_flag(text: str) -> bool | None:
    return {"1": True, "true": True, "是": True, "否": False, "0": False, "false": False}.get(
        text.lower().removesuffix(".0")
    )
