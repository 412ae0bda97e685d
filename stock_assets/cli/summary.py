"""Telling the user what an import or a run did."""

import json
import re
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

from stock_assets.cli.output import print_rows, say
from stock_assets.market.calendar import describe_days
from stock_assets.orchestrator.remarks import remarks
from stock_assets.storage.results import impact_headline

if TYPE_CHECKING:
    from stock_assets.collector.files.intake import Intake
    from stock_assets.orchestrator.steps.bulk import Outcome

_TOTALS = ("rows_in", "kept", "rejected", "withheld", "held_days")
LINES_SHOWN = 20


def print_outcome(outcome: "Outcome", style: str) -> None:
    """The counts go to standard output, and everything that explains them to standard error."""
    if outcome.intake:
        explain_files(outcome.intake)
    rows = []
    for name in dict.fromkeys(batch.dataset.name for batch in outcome.cleaned):
        batches = [batch for batch in outcome.cleaned if batch.dataset.name == name]
        reports = [batch.report for batch in batches if batch.report]
        version = max((batch.versions[name] for batch in batches if name in batch.versions), default=None)
        rows.append([name, *(sum(report[total] for report in reports) for total in _TOTALS), version])
        for key, label in (("reasons", "sent to quarantine"), ("warnings", "kept with a warning")):
            if counts := sum((Counter(json.loads(report[key])) for report in reports), Counter()):
                say(f"{name}, {label}: {', '.join(f'{rule} {count:,}' for rule, count in counts.items())}.")
        for line in remarks(name, [verdict for batch in batches for verdict in batch.verdicts]):
            say(line)
    skipped: dict[str, list[str]] = {}
    for name, why in outcome.skipped.items():
        skipped.setdefault(why, []).append(name)
    for why, names in skipped.items():
        say(f"Left out {', '.join(names)}: {why}.")
    by_reason: dict[tuple[str, str, str], list] = {}
    for verdict in outcome.unpublished:
        by_reason.setdefault((verdict.dataset, verdict.state, verdict.reason), []).append(verdict.day)
    _say_some([f"{name} is {state} on {describe_days(days)}: {why}." for (name, state, why), days in by_reason.items()])
    for error in outcome.errors:
        say(error)
    for saved in outcome.impacts:
        say(f"{impact_headline(saved.version, saved.summary)} See `stock-assets impact {saved.version}`.")
    if rows or style != "table":
        print_rows(["dataset", *_TOTALS, "new_version"], rows, style)


def explain_files(intake: "Intake") -> None:
    say(
        f"Files: {intake.files_read:,} read, {len(intake.refused):,} refused, "
        f"{len(intake.not_understood):,} not understood."
    )
    for path, reason in intake.refused.items():
        say(f"Refused {path}: {reason}.")
    alike: dict[str, list[Path]] = {}
    for path in intake.not_understood:
        alike.setdefault(re.sub(r"\d{4,}", "*", path.name), []).append(path)
    for name, paths in alike.items():
        what = f"{len(paths):,} files named {name}, such as {paths[0]}" if len(paths) > 1 else paths[0]
        say(f"Not understood: {what}: {intake.not_understood[paths[0]]}.")
    for caution, paths in intake.cautions.items():
        say(f"In {paths[0]}{f' and {len(paths) - 1:,} more' if len(paths) > 1 else ''}, {caution}.")
    if intake.not_covered:
        say(f"Rows not covered: {', '.join(f'{kind} {rows:,}' for kind, rows in intake.not_covered.items())}.")


def _say_some(lines: list[str]) -> None:
    for line in lines[:LINES_SHOWN]:
        say(line)
    if len(lines) > LINES_SHOWN:
        say(f"The table `verdicts` has {len(lines) - LINES_SHOWN:,} more.")
