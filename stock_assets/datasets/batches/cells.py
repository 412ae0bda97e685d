"""What a cell says, as people, terminals and spreadsheets write it. Every reader of numbers comes here."""

from typing import Literal, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from stock_assets.datasets.batches.columns import one_array

# "5%" is 5 in a column of percentages, 0.05 in a column of fractions, and no number in a column of prices.
Percent = Literal["points", "fraction", "refused"]

NOT_AVAILABLE = "#n/a"
_BLANKS = ["", "-", "--", "---", "—", "none", "null", "nan", "nat", "n/a", "na", "<na>", "\\n", NOT_AVAILABLE]
_POWERS_OF_TEN = {"千": 3, "万": 4, "百万": 6, "千万": 7, "亿": 8, "万亿": 12}
# These are replaced in order. Accountants put a negative number in brackets.
_RESPELLINGS = {
    "−": "-",
    r"^['↑↓]\s*|\s*[↑↓]$": "",
    r"^\((.+)\)$": r"-\1",
    r"^([+-]?)¥\s*": r"\1",
}
_NUMBER = (
    r"^(?P<digits>[+-]?(?:\d+\.?\d*|\.\d+|[1-9]\d{0,2}(?:[, ]\d{3})+(?:\.\d*)?))"
    r"(?:[eE]\+?(?P<exponent>-?\d{1,3}))?\s*"
    rf"(?:(?P<percent>%)|(?P<multiple>{'|'.join(_POWERS_OF_TEN)})?(?P<unit>[元股份张])?)$"
)
# The comma in 1320,55 or 0,305 can only be a decimal mark. The one in 11,205 could be either.
_DECIMAL_COMMA = r"^[+-]?(0,\d+|\d{4,},\d+|[\d.]+,(\d\d?|\d{4,}))%?$"


class Numbers(NamedTuple):
    # A cell that is blank or unreadable is null.
    values: pa.Array
    # This is None if every cell is a number or blank.
    is_unreadable: pa.Array | None


def unwrapped(text: pa.Array) -> pa.Array:
    """Reads ="000001" as 000001. Programs write that to keep a spreadsheet from dropping the zeros."""
    if not pc.any(pc.starts_with(text, "=")).as_py():
        return text
    return pc.replace_substring_regex(text, r'^="([^"]*)"\s*$', r"\1")


def present(text: pa.Array) -> pa.Array:
    """Returns the text trimmed, with null wherever it only marks that there is no value."""
    trimmed = pc.utf8_trim_whitespace(unwrapped(pc.utf8_rtrim(text, "\0")))
    is_blank = pc.is_in(pc.ascii_lower(trimmed), pa.array(_BLANKS))
    return pc.if_else(is_blank, None, trimmed)


def read_numbers(column: pa.Array, percent: Percent = "refused", header_power: int = 0) -> Numbers:
    """Reads each cell as a number.

    `header_power` is 4 if the header says 万. The values are then in ten thousands, even where a cell says 亿.
    """
    column = one_array(column)
    try:
        return Numbers(column.cast(pa.float64(), safe=False), None)
    except pa.ArrowInvalid:
        text = present(pc.utf8_normalize(column.cast(pa.string()), "NFKC"))
    # AKShare writes a blank as False.
    text = pc.if_else(pc.equal(text, "False"), None, text)
    values = _spelt_numbers(text, percent, header_power)
    if values.null_count > text.null_count and pc.any(pc.match_substring_regex(text, _DECIMAL_COMMA)).as_py():
        values = pc.if_else(pc.match_substring_regex(text, "^[^,.]*,[^,.]*$"), None, values)
    if values.null_count == text.null_count:
        return Numbers(values, None)
    return Numbers(values, pc.and_(text.is_valid(), values.is_null()))


def _spelt_numbers(text: pa.Array, percent: Percent, header_power: int) -> pa.Array:
    """Every multiple becomes a part of the exponent, so that no rounding enters."""
    for pattern, replacement in _RESPELLINGS.items():
        text = pc.replace_substring_regex(text, pattern, replacement)
    digits, exponent, percent_sign, multiple, unit = pc.extract_regex(text, _NUMBER).flatten()

    power = pc.if_else(pc.equal(exponent, ""), "0", exponent).cast(pa.int64())
    places = pc.index_in(multiple, pa.array(list(_POWERS_OF_TEN)))
    power = pc.add(power, pa.array(list(_POWERS_OF_TEN.values())).take(places).fill_null(0))
    has_own_unit = pc.or_(places.is_valid(), pc.not_equal(unit, ""))
    power = pc.if_else(has_own_unit, pc.subtract(power, header_power), power)

    is_percentage = pc.equal(percent_sign, "%")
    if percent == "fraction":
        power = pc.if_else(is_percentage, pc.subtract(power, 2), power)
    elif percent == "refused":
        power = pc.if_else(is_percentage, None, power)

    digits = pc.replace_substring_regex(digits, "[, ]", "")
    return pc.binary_join_element_wise(digits, power.cast(pa.string()), "e").cast(pa.float64())


def first_unreadable(column: pa.Array, numbers: Numbers) -> int | None:
    """Returns the row of the first cell that is no number, or that holds a spreadsheet's #N/A.

    In a vendor's table #N/A is a missing value. Where a missing value would lead to a trade, it is an error.
    """
    if not numbers.values.null_count or not pa.types.is_string(column.type):
        return None
    is_wrong = pc.match_substring(one_array(column), NOT_AVAILABLE, ignore_case=True).fill_null(False)
    if numbers.is_unreadable is not None:
        is_wrong = pc.or_(is_wrong, numbers.is_unreadable)
    row = pc.index(is_wrong, True).as_py()
    return row if row >= 0 else None
