"""Asset checks. Each only repeats what the catalog's verdict says, since the gate has acted by then."""

from collections.abc import Sequence
from dataclasses import dataclass

import dagster as dg

from stock_assets.cleaner.gate import name_some
from stock_assets.datasets.batches import Coverage
from stock_assets.datasets.declaration import Dataset, Rule
from stock_assets.orchestrator.partitions import asset_key
from stock_assets.orchestrator.steps.crosschecking import CROSS_CHECKED
from stock_assets.storage.records import Verdict

GATE, COVERAGE, FAILOVER, AGREEMENT = "day_published", "all_stocks_present", "first_source_served", "sources_agree"
FRESH = "up_to_date"
DAYS_DESCRIBED = 5


@dataclass(frozen=True)
class Finding:
    passed: bool
    description: str
    rows: int = 0
    severity: dg.AssetCheckSeverity = dg.AssetCheckSeverity.WARN


def check_descriptions(dataset: Dataset, rules: Sequence[Rule]) -> dict[str, str]:
    if dataset.layer == "raw" or dataset.is_imported:
        return {}
    of_rules = {rule.name: f"{rule.description}. It {rule.action}s where `{rule.when}`." for rule in rules}
    if dataset.layer == "analysis":
        return {FRESH: "Nothing that the day read has changed since."} | of_rules
    described = {GATE: "The day passed the gate, and readers see it."}
    if dataset.instrument:
        described[COVERAGE] = "No security is absent because the sources failed to give it."
    described[FAILOVER] = "No row came from a backup source."
    if dataset.name in CROSS_CHECKED:
        described[AGREEMENT] = "A sample of the rows equals a second source's."
    return described | of_rules


def check_specs(
    dataset: Dataset, rules: Sequence[Rule], partitions: dg.PartitionsDefinition | None
) -> list[dg.AssetCheckSpec]:
    return [
        dg.AssetCheckSpec(name, asset=asset_key(dataset), description=description, partitions_def=partitions)
        for name, description in check_descriptions(dataset, rules).items()
    ]


def findings(dataset: Dataset, rules: Sequence[Rule], verdict: Verdict) -> dict[str, Finding]:
    if not check_descriptions(dataset, rules):
        return {}
    if dataset.layer == "analysis":
        counts = {rule.name: verdict.detail.get("warnings", {}).get(rule.name, 0) for rule in rules}
        return {FRESH: Finding(verdict.is_usable, "fresh" if verdict.is_usable else verdict.reason)} | {
            name: Finding(not rows, f"{rows:,} rows warn", rows)
            if verdict.is_usable
            else Finding(False, f"not checked, as it is {verdict.state}")
            for name, rows in counts.items()
        }
    error, warn = dg.AssetCheckSeverity.ERROR, dg.AssetCheckSeverity.WARN
    reason = f"{verdict.state}: {verdict.reason}" if verdict.reason else verdict.state
    found = {GATE: Finding(verdict.is_usable, reason, severity=error)}
    if "tally" not in verdict.detail:
        return {
            name: Finding(False, f"not checked, as it is {verdict.state}")
            for name in check_descriptions(dataset, rules)
        } | found
    coverage = Coverage(**verdict.detail.get("coverage", {}))
    if dataset.instrument:
        found[COVERAGE] = _coverage(verdict, coverage)
    found[FAILOVER] = Finding(
        not coverage.failovers, coverage.describe_failovers() or "none did", sum(coverage.failovers.values())
    )
    if dataset.name in CROSS_CHECKED:
        agreed = f"{coverage.compared} stocks agree" if coverage.compared else "no second source was compared"
        found[AGREEMENT] = Finding(
            not coverage.disagreements, "; ".join(coverage.disagreements) or agreed, len(coverage.disagreements)
        )
    for rule in rules:
        rows = verdict.detail["tally"]["fired"].get(rule.name, 0)
        is_fault = rule.action == "warn" or rule.counts_against_day
        severity = error if rule.action == "reject" and verdict.state == "held" else warn
        what = "rejected" if rule.action == "reject" else "kept with a warning"
        found[rule.name] = Finding(not (rows and is_fault), f"{rows:,} rows {what}", rows, severity)
    return found


def _coverage(verdict: Verdict, coverage: Coverage) -> Finding:
    missing, failures = coverage.missing, coverage.failures
    text = (
        f"{len(missing):,} of {coverage.expected:,} expected have no row" if coverage.expected else "none were expected"
    )
    text += f": {name_some(missing)}" if missing else ""
    text += "".join(f". {symbol}, {why}" for symbol, why in list(failures.items())[:5])
    if gap := coverage.delisted_gap:
        text += f". No source has the history of {len(gap):,} delisted stocks: {name_some(gap)}"
    held = verdict.state == "held" and "missing" in verdict.reason
    return Finding(not failures and not held, text, len(missing), dg.AssetCheckSeverity("ERROR" if held else "WARN"))


def results_over(dataset: Dataset, rules: Sequence[Rule], verdicts: Sequence[Verdict]) -> list[dg.AssetCheckResult]:
    """One result for each check over a whole run, which is all that Dagster lets a run of several days record."""
    by_day = {verdict.day: findings(dataset, rules, verdict) for verdict in verdicts}
    results = []
    for name in check_descriptions(dataset, rules):
        own = {day: found[name] for day, found in by_day.items()}
        failed = {day: finding for day, finding in own.items() if not finding.passed}
        shown = list((failed or own).items())[-DAYS_DESCRIBED if failed else -1 :]
        is_error = any(finding.severity == dg.AssetCheckSeverity.ERROR for finding in failed.values())
        results.append(
            dg.AssetCheckResult(
                check_name=name,
                passed=not failed,
                severity=dg.AssetCheckSeverity("ERROR" if is_error else "WARN"),
                description="; ".join(f"{day}: {finding.description}" for day, finding in shown),
                metadata={"rows": sum(finding.rows for finding in own.values()), "days_failed": len(failed)},
            )
        )
    return results
