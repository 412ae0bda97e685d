"""How the check results that Dagster shows for an asset differ from the catalog's."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

from stock_assets.orchestrator.checks import Finding
from stock_assets.orchestrator.compat import CheckRecord
from stock_assets.orchestrator.statuses import Partition


@dataclass
class CheckChanges:
    to_record: list[tuple[Partition, str, Finding]] = field(default_factory=list)
    to_delete: list[CheckRecord] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.to_record or self.to_delete)

    def compare(
        self,
        partition: Partition,
        findings: Mapping[str, Finding],
        records: list[CheckRecord],
        target: int | None,
        is_outdated: bool,
        is_recent: bool,
    ) -> None:
        """Adds the changes for one day. `target` is its last materialization, and `records` come oldest first.

        The UI slows down with each result that it holds, so an older day is given only its failures, unless a run
        of its asset has planned the check.
        """
        self.to_delete += [record for record in records if record.is_plan or record.name not in findings]
        known = {record.name for record in records}
        newest = {record.name: record for record in records if not record.is_plan}
        for name, finding in findings.items():
            record = newest.get(name)
            if record:
                is_wanted = is_outdated or record.passed != finding.passed or record.target != target
            elif name in known or finding.is_shown_on_any_day:
                is_wanted = True
            else:
                # A rule that is newer than the day's other results has not been run on it.
                is_wanted = is_recent and (is_outdated or not newest or not finding.passed)
            if is_wanted:
                self.to_record.append((partition, name, finding))


def misplaced_headlines(records: Iterable[CheckRecord], partitions: Collection[Partition]) -> list[CheckRecord]:
    """Returns, for each check that opens on another, the result that it should open on.

    The UI lists a check as failed if any day fails it, and opens on the result that was recorded last. So that must be
    the newest day that fails, or the newest day if none does.
    """
    by_check: dict[str, dict[Partition, CheckRecord]] = {}
    last_recorded: dict[str, CheckRecord] = {}
    for record in records:
        last_recorded[record.name] = record
        if record.partition in partitions:
            by_check.setdefault(record.name, {})[record.partition] = record
    misplaced = []
    for name, by_day in by_check.items():
        if any(record.is_plan for record in by_day.values()):
            continue
        headline = max(by_day.values(), key=lambda record: (not record.passed, record.partition or ""))
        if headline != last_recorded[name]:
            misplaced.append(headline)
    return misplaced
