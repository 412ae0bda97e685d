"""Asset checks. The gate has acted before they run, so each repeats what the catalog's verdict says."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property, partial
from typing import Any

import dagster as dg

from stock_assets.cleaner.gate import lacks_too_many
from stock_assets.config.settings import Settings
from stock_assets.datasets.declaration import Dataset, Rule
from stock_assets.datasets.outcome import Coverage, DayTally
from stock_assets.orchestrator.check_details import rule_metadata
from stock_assets.orchestrator.lineage import asset_key
from stock_assets.pipeline.configuration import rules_of
from stock_assets.pipeline.sources import Sources
from stock_assets.storage.catalog.records import Verdict
from stock_assets.storage.reading.reader import Reader
from stock_assets.text.messages import count_rows, counted, name_some

GATE = "day_published"
COVERAGE = "all_stocks_present"
FAILOVER = "first_source_served"
AGREEMENT = "sources_agree"
FRESH = "up_to_date"
DAYS_DESCRIBED = 5
FAILURES_DESCRIBED = 5
ERROR = dg.AssetCheckSeverity.ERROR
WARN = dg.AssetCheckSeverity.WARN


@dataclass(frozen=True)
class Finding:
    passed: bool
    description: str
    rows: int = 0
    severity: dg.AssetCheckSeverity = WARN
    # For a failure, this reads what leads to its rows.
    details: Callable[[], dict[str, Any]] = dict
    # One correction makes years of days stale, until the refresh that follows it.
    is_transient: bool = False

    @property
    def is_shown_on_any_day(self) -> bool:
        return not self.passed and not self.is_transient

    def evaluation(self, dataset: Dataset, name: str, partition: str | None) -> dg.AssetCheckEvaluation:
        return dg.AssetCheckEvaluation(
            asset_key=asset_key(dataset),
            check_name=name,
            passed=self.passed,
            severity=self.severity,
            description=self.description,
            metadata={"rows": self.rows, **self.details()},
            partition=partition,
        )


def check_descriptions(dataset: Dataset, rules: Sequence[Rule]) -> dict[str, str]:
    if dataset.layer == "raw" or dataset.is_imported or dataset.is_users_asset:
        return {}
    of_rules = {rule.name: f"{rule.description}. It {rule.action}s where `{rule.when}`." for rule in rules}
    if dataset.layer == "analysis":
        return {FRESH: "Nothing that the day read has changed since."} | of_rules
    described = {GATE: "The day passed the gate, and readers see it. Nothing downstream runs for a day that did not."}
    if dataset.instrument:
        described[COVERAGE] = "No security is absent because the sources failed to give it."
    described[FAILOVER] = "No row came from a backup source."
    if dataset.is_cross_checked:
        described[AGREEMENT] = "A sample of the rows equals a second source's."
    return described | of_rules


def check_specs(
    dataset: Dataset, rules: Sequence[Rule], partitions: dg.PartitionsDefinition | None
) -> list[dg.AssetCheckSpec]:
    return [
        dg.AssetCheckSpec(
            name, asset=asset_key(dataset), description=description, blocking=name == GATE, partitions_def=partitions
        )
        for name, description in check_descriptions(dataset, rules).items()
    ]


@dataclass(frozen=True)
class DayChecks:
    """Reads the results of one dataset's checks from its verdicts."""

    reader: Reader
    sources: Sources
    settings: Settings
    dataset: Dataset
    # On these days of an analysis, what it read has changed since.
    stale: Collection[date] = ()

    @cached_property
    def rules(self) -> list[Rule]:
        return rules_of(self.dataset, self.settings)

    @cached_property
    def names(self) -> list[str]:
        return list(check_descriptions(self.dataset, self.rules)) if check_descriptions(self.dataset, ()) else []

    def findings(self, verdict: Verdict) -> dict[str, Finding]:
        """A day that has no rows to check has a finding only for the first check."""
        if not self.names:
            return {}
        if self.dataset.layer == "analysis":
            return self._of_analysis(verdict)
        reason = self._with_home(f"{verdict.state}: {verdict.reason}") if verdict.reason else verdict.state
        tally = verdict.detail.tally
        if not tally:
            return {GATE: Finding(verdict.is_usable, reason, severity=ERROR)}
        of_rules = {rule.name: self._of_rule(rule, verdict, tally) for rule in self.rules}
        worst = max(
            (finding for finding in of_rules.values() if finding.severity == ERROR), key=lambda f: f.rows, default=None
        )
        gate = Finding(verdict.is_usable, reason, tally.faulty, ERROR, worst.details if worst else dict)
        return {GATE: gate} | self._of_sources(verdict, verdict.detail.coverage or Coverage()) | of_rules

    def _with_home(self, text: str) -> str:
        return self.reader.store.home.named_in(text)

    def _details(self, rule: Rule, verdict: Verdict) -> Callable[[], dict[str, Any]]:
        return partial(rule_metadata, self.reader, self.sources, self.dataset, rule, verdict)

    def _of_analysis(self, verdict: Verdict) -> dict[str, Finding]:
        if not verdict.is_usable:
            return {FRESH: Finding(False, self._with_home(verdict.reason))}
        findings = {FRESH: Finding(True, "fresh")}
        if verdict.day in self.stale:
            findings[FRESH] = Finding(False, "stale: what it read has changed", is_transient=True)
        for rule in self.rules:
            rows = verdict.detail.rows_warned(rule.name)
            details = self._details(rule, verdict) if rows else dict
            findings[rule.name] = Finding(not rows, f"{count_rows(rows)} with a warning", rows, WARN, details)
        return findings

    def _of_rule(self, rule: Rule, verdict: Verdict, tally: DayTally) -> Finding:
        rows = tally.fired.get(rule.name, 0)
        text = f"{count_rows(rows)} {'rejected' if rule.action == 'reject' else 'kept with a warning'}"
        if not rows or (rule.action == "reject" and not rule.counts_against_day):
            return Finding(True, text, rows)
        examples = tally.examples.get(rule.name)
        if examples:
            text += f", {'such as' if rows > len(examples) else 'of'} {', '.join(examples)}"
        severity = ERROR if rule.action == "reject" and verdict.state == "held" else WARN
        return Finding(False, f"{text}. The rule: {rule.description}", rows, severity, self._details(rule, verdict))

    def _of_sources(self, verdict: Verdict, coverage: Coverage) -> dict[str, Finding]:
        backups = sum(coverage.failovers.values())
        findings = {FAILOVER: Finding(not coverage.failovers, coverage.describe_failovers() or "none did", backups)}
        if self.dataset.instrument:
            findings[COVERAGE] = self._of_coverage(verdict, coverage)
        if self.dataset.is_cross_checked:
            agreed = f"they agree on {counted('{count:,} stock', '{count:,} stocks', coverage.compared)}"
            summary = agreed if coverage.compared else "no second source was compared"
            disputes = coverage.disagreements
            findings[AGREEMENT] = Finding(not disputes, "; ".join(disputes) or summary, len(disputes))
        return findings

    def _of_coverage(self, verdict: Verdict, coverage: Coverage) -> Finding:
        holds_the_day = verdict.state == "held" and lacks_too_many(coverage, self.settings.gate)
        text = _describe_absences(coverage)
        absent = len(coverage.missing)
        if not coverage.failures and not holds_the_day:
            return Finding(True, text, absent)
        where = f"dataset = '{verdict.dataset}' AND day = '{verdict.day}'"
        query = f"SELECT detail -> 'coverage' AS coverage FROM verdicts WHERE {where}"
        command = self._with_home(f'stock-assets sql "{query}" --format json')
        return Finding(False, text, absent, ERROR if holds_the_day else WARN, lambda: {"all_rows": command})


def _describe_absences(coverage: Coverage) -> str:
    if not coverage.expected:
        return "none were expected"
    text = f"no row came for {len(coverage.missing):,} of {coverage.expected:,} expected"
    if coverage.missing:
        text += f": {name_some(coverage.missing)}"
    text += "".join(f". {symbol}, {why}" for symbol, why in list(coverage.failures.items())[:FAILURES_DESCRIBED])
    gap = coverage.delisted_gap
    if gap:
        delisted = counted("{count:,} delisted stock", "{count:,} delisted stocks", len(gap))
        text += f". No source has the history of {delisted}: {name_some(gap)}"
    return text


def results_over(checks: DayChecks, verdicts: Sequence[Verdict], blocks: bool) -> Iterator[dg.AssetCheckResult]:
    """Yields one result for each check over all of a step's days, which is all that Dagster lets a step give.

    The gate's failure is an error, which stops what is downstream, only if `blocks` says so.
    """
    by_day = {verdict.day: checks.findings(verdict) for verdict in verdicts}
    for name in checks.names:
        of_check = {day: findings[name] for day, findings in by_day.items() if name in findings}
        if not of_check:
            continue
        failed = {day: finding for day, finding in of_check.items() if not finding.passed}
        shown = list(failed.items())[-DAYS_DESCRIBED:] or list(of_check.items())[-1:]
        is_error = blocks if name == GATE else any(finding.severity == ERROR for finding in failed.values())
        figures = {"rows": sum(finding.rows for finding in of_check.values()), "days_failed": len(failed)}
        yield dg.AssetCheckResult(
            check_name=name,
            passed=not failed,
            severity=ERROR if is_error else WARN,
            description="; ".join(f"{day}: {finding.description}" for day, finding in shown),
            metadata=figures | shown[-1][1].details(),
        )
