"""What the agents hand to one another. It is a package so that dataset discovery does not load Arrow."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import date

import pyarrow as pa

# On a watchlist of three, one suspended stock is a third of those expected. So this many never count as a share.
FEW_STOCKS = 1


@dataclass(frozen=True)
class Field:
    """A column's origin: the first of `names` that the source sent, times `scale`."""

    names: str | tuple[str, ...]
    # A function is handed the raw table, where the unit differs from row to row.
    scale: float | Callable[[pa.Table], pa.Array] = 1
    # Rounds away the binary noise of scaling.
    decimals: int | None = None
    # Translates the source's codes. One that is not here becomes null.
    codes: Mapping[str, str] | None = None

    @property
    def choices(self) -> tuple[str, ...]:
        return (self.names,) if isinstance(self.names, str) else self.names


@dataclass(frozen=True)
class Total:
    """The sum of some fields, in which a missing one counts as nothing. Null if the source sent none of them."""

    parts: tuple[Field, ...]
    decimals: int


# Maps a dataset's columns, and the hints that rules read, to a source's fields. A function is handed the raw table.
Layout = Mapping[str, Field | Total | Callable[[pa.Table], pa.Array]]
# A layout that depends on the raw table's column names.
LayoutFor = Callable[[list[str]], Layout]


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
    # Those that no remote source answered for. Asking again can mend that, so the day waits for it.
    unanswered: list[str] = field(default_factory=list)
    # Delisted stocks that no source has, which research on the day will lack.
    delisted_gap: list[str] = field(default_factory=list)
    # How many stocks each source served after an earlier one had failed to.
    failovers: dict[str, int] = field(default_factory=dict)
    failover_cause: str = ""
    # How many stocks' rows were compared with a second source's, and how they differed.
    compared: int = 0
    disagreements: list[str] = field(default_factory=list)

    def describe_failovers(self) -> str:
        served = " and ".join(f"{source} served {count:,}" for source, count in self.failovers.items())
        return f"{served} as a backup ({self.failover_cause})" if served else ""

    def without(self, arrived: set[str]) -> "Coverage":
        return replace(
            self,
            missing=[symbol for symbol in self.missing if symbol not in arrived],
            failures={symbol: why for symbol, why in self.failures.items() if symbol not in arrived},
            unanswered=[symbol for symbol in self.unanswered if symbol not in arrived],
            delisted_gap=[symbol for symbol in self.delisted_gap if symbol not in arrived],
        )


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
