"""What the collector and the cleaner tell each other about a source."""

from typing import NamedTuple

# Older experience is forgotten.
MEMORY_DAYS = 30


class Experience(NamedTuple):
    source: str
    dataset: str
    kind: str
    noted_at: str
    rows: int = 0
    # Those that count against their day.
    rejected: int = 0
    compared: int = 0
    disagreed: int = 0
    requests: int = 0
    failed: int = 0
    # The failures that look like throttling, and the share of its rate to which they slowed the collection.
    blocks: int = 0
    slowed_to: float | None = None
    # How long after the close it answered without having the day.
    late_at_minutes: int | None = None

    @property
    def day(self) -> str:
        return self.noted_at[:10]
