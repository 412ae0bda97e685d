"""The records that the catalog keeps."""

from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Literal, NamedTuple

from stock_assets.datasets.outcome import Detail

State = Literal["published", "empty", "held", "missing", "failed", "lost"]


class Share(NamedTuple):
    """A share is what a version takes from one segment for one day: all rows but those of the masked symbols."""

    day: date
    segment: str
    rows: int
    masked: str = ""


class Part(NamedTuple):
    """A part describes one day's rows in one segment."""

    day: date
    version: int
    segment: str
    rows: int
    engine: str
    layout: str | None
    segment_rows: int
    damage: str | None
    masked: str

    @property
    def share(self) -> "Share":
        return Share(self.day, self.segment, self.rows, self.masked)


USABLE = ("published", "empty")


@dataclass(frozen=True)
class Verdict:
    """A verdict is the outcome of the newest attempt at one day of one dataset."""

    dataset: str
    day: date
    state: State
    reason: str = ""
    detail: Detail = field(default_factory=Detail)
    read_version: int | None = None
    sequence: int = 0
    correlation_id: str | None = None
    decided_at: str = ""

    @property
    def is_usable(self) -> bool:
        return self.state in USABLE

    @property
    def is_not_renewed(self) -> bool:
        """Tells whether a raw day's rows stand only because the newest attempt brought none. `reason` says why."""
        return self.is_usable and bool(self.reason)

    @property
    def is_collected(self) -> bool:
        """Tells whether the day was published by a collection rather than by an import."""
        return self.is_usable and self.detail.coverage is not None

    def outweighs(self, rows: int, max_missing_pct: float) -> bool:
        """Tells whether `rows` is more than `max_missing_pct` short of the rows that this day had or expected.

        So few rows can neither clear a held day nor stand for a whole one.
        """
        tally = self.detail.tally
        coverage = self.detail.coverage
        size = max(tally.rows if tally else 0, coverage.expected if coverage else 0)
        return bool(100 * rows < (100 - max_missing_pct) * size)


class Computed(NamedTuple):
    """What the verdict of an analysis's day says of how it was computed."""

    state: State
    sequence: int
    # This is 0 if it read none.
    read_version: int
    revision: int | None
    settings: str | None
    facts: int | None

    @property
    def is_usable(self) -> bool:
        return self.state in USABLE


@dataclass(frozen=True)
class Provenance:
    """Provenance says which run is committing, and when."""

    now: datetime
    run_id: str | None = None
    correlation_id: str | None = None

    @property
    def timestamp(self) -> str:
        return self.now.strftime("%Y-%m-%d %H:%M:%S")

    @property
    def columns(self) -> dict[str, object]:
        return {"run_id": self.run_id, "correlation_id": self.correlation_id, "created_at": self.timestamp}


class Stamp(NamedTuple):
    """Stands for what some tables hold. It is the one answer to whether they have changed."""

    # This is the newest version that changed any of them, or 0 if none did.
    version: int = 0
    # A restored home goes on to reuse numbers, so this tells that version from another of the same number.
    commit: str = ""
