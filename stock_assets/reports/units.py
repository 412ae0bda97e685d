"""How the numbers of a column are written."""

from typing import Literal, NamedTuple


class Unit(NamedTuple):
    # With None, the decimals follow from the column's values.
    decimals: int | None = None
    suffix: str = ""
    # It is written in 万 and 亿, or in thousands and millions.
    is_abbreviated: bool = False
    # It has its sign, and is red if it is above 0.
    is_signed: bool = False
    # It has this colour whatever its value is.
    tone: Literal["up", "down", ""] = ""
    # It has decimals even where it is whole.
    is_price: bool = False
    # It is no quantity, so its thousands are not parted.
    is_bare: bool = False


NUMBER = Unit()
BARE = Unit(is_bare=True)
SIGNED = Unit(is_signed=True)
RISES = Unit(tone="up")
FALLS = Unit(tone="down")
PERCENT = Unit(2, "%")
CHANGE = Unit(2, "%", is_signed=True)
PRICE = Unit(is_price=True)
MONEY = Unit(2)
PROFIT = Unit(2, is_signed=True)
LARGE = Unit(is_abbreviated=True)
LARGE_CHANGE = Unit(is_abbreviated=True, is_signed=True)
