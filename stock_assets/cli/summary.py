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
from stock_assets.text.messages import Message, count_rows, name_some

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
        print_rows(["dataset", *_TOTALS, "new_version"], [_totals(*named) for named in by_name.items()], style)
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
        say(Message("Left out {names}: {why}.", names=", ".join(names), why=why))
    for saved in outcome.impacts:
        say(
            Message(
                "{headline} See `stock-assets impact {version}`.",
                headline=impact_headline(saved.version, saved.summary),
                version=saved.version,
            )
        )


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
        meanings = {
            rule.name: Message(" The rule is: {description}.", description=Message(rule.description))
            for rule in batches[0].dataset.rules
        }
        reasons = _counts(batches, "reasons")
        rows = sum(reasons.pop(rule, 0) for rule in _NO_DATA)
        if rows:
            spare.append(f"{name} {rows:,}")
        for rule, rows in reasons.most_common(1):
            rejected.append(
                Message(
                    "{name} leaves out {rows} for breaking the rule `{rule}`.{meanings} To see all that was rejected, "
                    "run `stock-assets quarantine --dataset {name}`.",
                    name=name,
                    rows=count_rows(rows),
                    rule=rule,
                    meanings=meanings.get(rule, ""),
                )
            )
        warned += [
            Message(
                "{name} stores {rows} in spite of the rule `{rule}`.{meanings}",
                name=name,
                rows=count_rows(rows),
                rule=rule,
                meanings=meanings.get(rule, ""),
            )
            for rule, rows in _counts(batches, "warnings").most_common()
        ]
    left_out = Message(
        "Rows that only repeat others, or stand for a day without trades, are left out: {spare}.",
        spare=", ".join(spare),
    )
    return [*rejected, *warned, *([left_out] if spare else [])]


def _files(paths: list[Path]) -> str:
    return (
        Message("{paths} and {count:,} more", paths=paths[0], count=len(paths) - 1) if len(paths) > 1 else str(paths[0])
    )


def explain_files(file_report: "FileReport", in_full: bool = False) -> None:
    """Without `in_full`, many files of which nothing or only a part was read are told of in one line."""
    for path, reason in file_report.refused.items():
        say(Message("Refused {path}: {reason}.", path=path, reason=reason))
    alike: dict[str, list[Path]] = {}
    for path in file_report.not_understood:
        alike.setdefault(re.sub(r"\d{4,}", "*", path.name), []).append(path)
    if len(alike) > _MOST_LINES and not in_full:
        say(
            Message(
                "{count:,} files were not understood. `import --dry-run` says why.",
                count=len(file_report.not_understood),
            )
        )
        alike.clear()
    for name, paths in alike.items():
        what = (
            Message("{count:,} files named {name}, such as {paths}", count=len(paths), name=name, paths=paths[0])
            if len(paths) > 1
            else paths[0]
        )
        say(
            Message(
                "Not understood: {what}: {not_understood}.",
                what=what,
                not_understood=file_report.not_understood[paths[0]],
            )
        )
    for caution, paths in file_report.cautions.items():
        say(Message("In {files}, {caution}.", files=_files(paths), caution=caution))
    if len(file_report.unread) > _MOST_LINES and not in_full:
        say(Message("Some of the files' columns go into no table. `import --dry-run` names them."))
    else:
        for columns, paths in file_report.unread.items():
            say(
                Message(
                    "In {files}, these columns go into no table: {columns}.",
                    files=_files(paths),
                    columns=", ".join(name[:40] for name in columns),
                )
            )
    for kind, rows in file_report.not_covered.items():
        codes = sorted(file_report.codes_not_covered[kind])
        named = ", ".join(codes) if in_full else name_some(codes)
        say(
            Message(
                "Left out {rows} of a kind that their table does not cover ({kind}): {named}.",
                rows=count_rows(rows),
                kind=Message(kind),
                named=named,
            )
        )
    say(
        Message(
            "Files: {files_read:,} read, {count:,} refused, {unknown:,} not understood.",
            files_read=file_report.files_read,
            count=len(file_report.refused),
            unknown=len(file_report.not_understood),
        )
    )
