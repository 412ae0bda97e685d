"""What the agents hand to one another. It is a package so that dataset discovery does not load Arrow."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import date

import pyarrow as pa


@dataclass(frozen=True)
class Field:
    """A column's origin: the first of `names` that the source sent, times `scale`."""

    names: str | tuple[str, ...]
    scale: float = 1
    # Rounds away the binary noise of scaling.
    decimals: int | None = None


# Maps a dataset's columns, and the hints that rules read, to a source's fields. A function is handed the raw table.
Layout = Mapping[str, Field | Callable[[pa.Table], pa.Array]]


@dataclass(frozen=True)
class Piece:
    """Raw rows in one layout: the source's own fields, with `_symbol` and `_day` added."""

    layout: str
    table: pa.Table

    @property
    def source(self) -> str:
        return self.layout.partition(".")[0]


@dataclass
class Coverage:
    """Whom a collection should have brought on one day, and who did not come."""

    expected: int = 0
    missing: list[str] = field(default_factory=list)
    # The reason, for those whose absence is a failure rather than the source's answer.
    failures: dict[str, str] = field(default_factory=dict)


@dataclass
class DayTally:
    """What the rules did on one day. `rows == kept + rejected`, and `faulty` of the rejected count against it."""

    rows: int = 0
    kept: int = 0
    faulty: int = 0
    fired: dict[str, int] = field(default_factory=dict)

    @property
    def rejected(self) -> int:
        return self.rows - self.kept


Tallies = dict[date, DayTally]
