"""Raw rows as a source delivers them, and the layouts that map their fields to a table's columns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import pyarrow as pa

# The `source` of collected rows ends in this where imported rows have the vendor's plain name.
LIVE = "_live"


@dataclass(frozen=True)
class Field:
    """A field says where a column comes from: it is the first of `names` that the source sent, times `scale`."""

    names: str | tuple[str, ...]
    # Where the unit differs from row to row, this is a function that takes the raw table.
    scale: float | Callable[[pa.Table], pa.Array] = 1
    # Rounding to this many decimals removes the floating-point noise of scaling.
    decimals: int | None = None
    # This translates the source's codes. A code that is not here becomes null.
    codes: Mapping[str, str] | None = None
    # This is 4 where the header says 万, which is a part of `scale`. A cell's own 万 or 亿 takes its place.
    header_power: int = 0

    @property
    def choices(self) -> tuple[str, ...]:
        return (self.names,) if isinstance(self.names, str) else self.names


@dataclass(frozen=True)
class Total:
    """A total sums some fields, and counts a missing one as zero. It is null if the source sent none of them."""

    parts: tuple[Field, ...]
    decimals: int


# A layout maps a dataset's columns, and the hints that rules read, to a source's fields. A function in it takes the raw
# table.
Layout = Mapping[str, Field | Total | Callable[[pa.Table], pa.Array]]
# Such a function chooses a layout from the raw table's column names.
LayoutFor = Callable[[list[str]], Layout]


@dataclass(frozen=True)
class Piece:
    """A piece holds raw rows in one layout: the source's own fields, with `_symbol` and `_day` added."""

    layout: str
    table: pa.Table

    @property
    def source(self) -> str:
        return self.layout.partition(".")[0]

    @property
    def vendor(self) -> str:
        """Returns the source's name in config.json."""
        return vendor_of(self.layout)


def vendor_of(layout: str) -> str:
    return layout.partition(".")[0].removesuffix(LIVE)
