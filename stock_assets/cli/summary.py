"""Telling the user what an import or a run did."""

import json
import re
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

from stock_assets.cli.output import print_rows, say
from stock_assets.datasets.common import NOT_REPEATED
from stock_assets.pipeline.coverage_notes import describe_unpublished, remarks
from stock_assets.storage.results.results import impact_headline
from stock_assets.text.language import counted, name_some

if TYPE_CHECKING:
    from stock_assets.collector.files.paths import FileReport
    from stock_assets.pipeline.run import Outcome
    from stock_assets.pipeline.writer import Batch

_TOTALS = ("rows_in", "kept", "rejected", "withheld", "held_days")
_NO_DATA = (NOT_REPEATED.name, "traded")
_MOST_LINES = 3


def print_outcome(outcome: "Outcome", style: str) -> None:
    """Prints the counts to standard output. What explains them goes to standard error, worst first."""
    by_name: dict[str, list[Batch]] = {}
    for batch in outcome.cleaned:
        by_name.setdefault(batch.dataset.name, []).append(batch)
    if by_name or style != "table":
        print_rows(["dataset", *_TOTALS, "new_version"], [_totals(*each) for each in by_name.items()], style)
    for line in (*outcome.errors, *describe_unpublished(outcome.unpublished)):
        say(line)
    if outcome.file_report:
        explain_files(outcome.file_report)
    for line in _broken_rules(by_name):
        say(line)
    for name, batches in by_name.items():
        for line in remarks(name, [verdict for batch in batches for verdict in batch.verdicts]):
            say(line)
    skipped: dict[str, list[str]] = {}
    for name, why in outcome.skipped.items():
        skipped.setdefault(why, []).append(name)
    for why, names in skipped.items():
        say(f"Left out {', '.join(names)}: {why}.")
    for saved in outcome.impacts:
        say(f"{impact_headline(saved.version, saved.summary)} See `stock-assets impact {saved.version}`.")


def _totals(name: str, batches: "list[Batch]") -> list[object]:
    reports = [batch.report for batch in batches if batch.report]
    version = max((batch.versions[name] for batch in batches if name in batch.versions), default=None)
    return [name, *(sum(report[total] for report in reports) for total in _TOTALS), version]


def _counts(batches: "list[Batch]", key: str) -> Counter[str]:
    return sum((Counter(json.loads(batch.report[key])) for batch in batches if batch.report), Counter())


def _broken_rules(by_name: "dict[str, list[Batch]]") -> list[str]:
    """A row can break several rules, so each table tells of its commonest."""
    rejected = []
    warned = []
    spare = []
    for name, batches in by_name.items():
        meanings = {rule.name: f" The rule is: {rule.description}." for rule in batches[0].dataset.rules}
        reasons = _counts(batches, "reasons")
        rows = sum(reasons.pop(rule, 0) for rule in _NO_DATA)
        if rows:
            spare.append(f"{name} {rows:,}")
        for rule, rows in reasons.most_common(1):
            rejected.append(
                f"{name} leaves out {counted(rows, 'row')} for breaking the rule `{rule}`.{meanings.get(rule, '')} "
                f"To see all that was rejected, run `stock-assets quarantine --dataset {name}`."
            )
        warned += [
            f"{name} stores {counted(rows, 'row')} in spite of the rule `{rule}`.{meanings.get(rule, '')}"
            for rule, rows in _counts(batches, "warnings").most_common()
        ]
    left_out = f"Rows that only repeat others, or stand for a day without trades, are left out: {', '.join(spare)}."
    return [*rejected, *warned, *([left_out] if spare else [])]


def _files(paths: list[Path]) -> str:
    return f"{paths[0]} and {len(paths) - 1:,} more" if len(paths) > 1 else str(paths[0])


def explain_files(file_report: "FileReport", in_full: bool = False) -> None:
    """Without `in_full`, many files of which nothing or only a part was read are told of in one line."""
    for path, reason in file_report.refused.items():
        say(f"Refused {path}: {reason}.")
    alike: dict[str, list[Path]] = {}
    for path in file_report.not_understood:
        alike.setdefault(re.sub(r"\d{4,}", "*", path.name), []).append(path)
    if len(alike) > _MOST_LINES and not in_full:
        say(f"{len(file_report.not_understood):,} files were not understood. `import --dry-run` says why.")
        alike.clear()
    for name, paths in alike.items():
        what = f"{len(paths):,} files named {name}, such as {paths[0]}" if len(paths) > 1 else paths[0]
        say(f"Not understood: {what}: {file_report.not_understood[paths[0]]}.")
    for caution, paths in file_report.cautions.items():
        say(f"In {_files(paths)}, {caution}.")
    if len(file_report.unread) > _MOST_LINES and not in_full:
        say("Some of the files' columns go into no table. `import --dry-run` names them.")
    else:
        for columns, paths in file_report.unread.items():
            say(f"In {_files(paths)}, these columns go into no table: {', '.join(name[:40] for name in columns)}.")
    for kind, rows in file_report.not_covered.items():
        codes = sorted(file_report.codes_not_covered[kind])
        named = ", ".join(codes) if in_full else name_some(codes)
        say(f"Left out {counted(rows, 'row')} of a kind that their table does not cover ({kind}): {named}.")
    say(
        f"Files: {file_report.files_read:,} read, {len(file_report.refused):,} refused, "
        f"{len(file_report.not_understood):,} not understood."
    )
