"""What is recorded about a day: which stocks were expected, what the rules did, and what an analysis read."""

from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any

# This many missing stocks are always allowed, whatever their share. On a watchlist of three, one suspended stock is
# already a third of those expected.
FEW_STOCKS = 1


@dataclass
class Coverage:
    """Coverage says how many stocks a collection should have brought on one day, and which are missing."""

    expected: int = 0
    missing: list[str] = field(default_factory=list)
    # This gives the reason for each stock that is missing because of a failure, and not by the source's own answer.
    failures: dict[str, str] = field(default_factory=dict)
    # No remote source answered for these stocks. Asking again can mend that, so the day waits for them.
    unanswered: list[str] = field(default_factory=list)
    # No source has these delisted stocks, so research on the day will lack them.
    delisted_gap: list[str] = field(default_factory=list)
    # This counts the stocks that each source served after an earlier source had failed to.
    failovers: dict[str, int] = field(default_factory=dict)
    failover_cause: str = ""
    # These say how many stocks' rows were compared with a second source's, and how they differed.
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
    """A tally counts what the rules did on one day.

    `rows == kept + rejected`, and `faulty` is the number of rejected rows that count against the day.
    """

    rows: int = 0
    kept: int = 0
    faulty: int = 0
    fired: dict[str, int] = field(default_factory=dict)
    # For each rule that fired, this lists the first few securities on which it did.
    examples: dict[str, list[str]] = field(default_factory=dict)

    @property
    def rejected(self) -> int:
        return self.rows - self.kept


Tallies = dict[date, DayTally]


@dataclass(frozen=True)
class Detail:
    """The figures behind a verdict. The catalog keeps them as JSON, without the fields that are None."""

    # A cleaned day has a tally. It has a coverage only if it was collected, because an import expects no particular
    # stocks.
    tally: DayTally | None = None
    coverage: Coverage | None = None
    # For the securities in the tally's examples, this names the file that their rows came from.
    files: dict[str, str] | None = None
    # This is why the gate would have held a day that the user published.
    waived: str | None = None
    # An analysis records its formula's revision, digests of its settings and facts, and its rules' counts.
    revision: int | None = None
    settings: str | None = None
    facts: int | None = None
    warnings: dict[str, int] | None = None

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "Detail":
        if "tally" in values:
            values = values | {"tally": DayTally(**values["tally"])}
        if "coverage" in values:
            values = values | {"coverage": Coverage(**values["coverage"])}
        return cls(**values)

    def to_json(self) -> dict[str, Any]:
        values = vars(self) | {
            "tally": self.tally and vars(self.tally),
            "coverage": self.coverage and vars(self.coverage),
        }
        return {name: value for name, value in values.items() if value is not None}

    def rows_warned(self, rule: str) -> int:
        return (self.warnings or {}).get(rule, 0)
