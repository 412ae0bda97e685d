"""Tuning sources from how they have behaved: their order, their pace, and when to try them first."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from statistics import median
from typing import NamedTuple

from stock_assets.config.settings import GateSettings
from stock_assets.datasets.batches.experience import Experience
from stock_assets.text.messages import Message

FAILING_DAYS = 2
SOUND_DAYS = 2
LATE_DAYS = 3
QUIET_DAYS = 5
LATER_BY_MINUTES = 20


class TunedValue(NamedTuple):
    value: float
    # This says when and why the value was last changed.
    why: str


@dataclass
class SourceTuning:
    # For each source and dataset, the value is 1 while the source is demoted, and 0 when it has recovered.
    standing: dict[tuple[str, str], TunedValue] = field(default_factory=dict)
    # For each source, the value is the share of its configured rate that is used.
    pace: dict[str, TunedValue] = field(default_factory=dict)
    # For each source and dataset, the value is how many minutes after the close it is first asked.
    first_try: dict[tuple[str, str], TunedValue] = field(default_factory=dict)

    def demoted(self, dataset: str) -> set[str]:
        return {source for (source, name), tuned in self.standing.items() if name == dataset and tuned.value}


def learn(experience: Iterable[Experience], limits: GateSettings) -> SourceTuning:
    """Works out the tuning from the records of experience, which must be given oldest first."""
    of_feed = defaultdict(list)
    of_source = defaultdict(list)
    for entry in experience:
        of_feed[entry.source, entry.dataset].append(entry)
        of_source[entry.source].append(entry)
    return SourceTuning(
        {feed: tuned for feed, records in of_feed.items() if (tuned := _standing(records, limits))},
        {source: tuned for source, records in of_source.items() if (tuned := _pace(records))},
        {feed: tuned for feed, records in of_feed.items() if (tuned := _first_try(records))},
    )


def _standing(entries: list[Experience], limits: GateSettings) -> TunedValue | None:
    tuned = None
    sound: set[str] = set()
    failing: set[str] = set()
    for entry in entries:
        is_demoted = bool(tuned and tuned.value)
        fault = ""
        if 100 * entry.rejected > limits.max_rejected_pct * entry.rows:
            sound.clear()
            if entry.rejected >= min(limits.min_rejected_rows, entry.rows):
                fault = Message(
                    "{rejected:,} of its {rows:,} rows were rejected", rejected=entry.rejected, rows=entry.rows
                )
        elif 2 * entry.failed > entry.requests:
            sound.clear()
            failing.add(entry.day)
            if len(failing) >= FAILING_DAYS:
                fault = Message("most of its requests had failed on {count} days", count=len(failing))
        elif entry.rows:
            sound.add(entry.day)
            failing.clear()
        if fault and not is_demoted:
            tuned = TunedValue(1, Message("since {day}, when {fault}", day=entry.day, fault=fault))
        elif is_demoted and len(sound) >= SOUND_DAYS:
            tuned = TunedValue(
                0, Message("since {day}, after sound rows on {sound_days} days", day=entry.day, sound_days=SOUND_DAYS)
            )
    return tuned


def _pace(entries: list[Experience]) -> TunedValue | None:
    """Returns the pace of a source that has blocked requests.

    After some days without a block the pace rises by a quarter, but it stays under the pace at which the source
    blocked.
    """
    tuned = None
    ceiling = 1.0
    quiet: set[str] = set()
    cause = ""
    for entry in entries:
        if entry.slowed_to:
            cause = Message(
                "it blocked {blocks:,} of {requests:,} requests on {day}",
                blocks=entry.blocks,
                requests=entry.requests,
                day=entry.day,
            )
            tuned = TunedValue(entry.slowed_to, cause)
            ceiling = min(1, 1.6 * entry.slowed_to)
            quiet.clear()
        elif tuned and entry.requests and not entry.blocks:
            quiet.add(entry.day)
            if len(quiet) > QUIET_DAYS and tuned.value < ceiling:
                tuned = TunedValue(
                    min(ceiling, 1.25 * tuned.value),
                    Message("{cause}, and was sped up again on {day}", cause=cause, day=entry.day),
                )
                quiet.clear()
    return tuned


def _first_try(entries: list[Experience]) -> TunedValue | None:
    late = {entry.day: entry.late_at_minutes for entry in entries if entry.late_at_minutes is not None}
    if len(late) < LATE_DAYS:
        return None
    minutes = median(list(late.values())[-LATE_DAYS:])
    why = Message("it was late on {count} days, lately still at {minutes:g} minutes", count=len(late), minutes=minutes)
    return TunedValue(minutes + LATER_BY_MINUTES, why)
